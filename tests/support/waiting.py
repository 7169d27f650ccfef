"""Waiting for a condition, in place of sleeping."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_until(probe: Callable[[], T], what: str = "the condition", timeout: float = 30) -> T:
    """Returns the first true value of `probe`."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.02)
    return value


def wait_for_value(probe: Callable[[], object], expected: object, timeout: float = 30) -> None:
    """Waits until `probe` returns `expected`, and on failure shows what it returned last."""
    deadline = time.monotonic() + timeout
    while (value := probe()) != expected:
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for\n{expected!r}\nbut have\n{value!r}")
        time.sleep(0.02)
