"""Child processes, ports and folders that never outlive the program that made them."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from support.waiting import wait_until

Command = Sequence[str | Path]
AnyServer = TypeVar("AnyServer", bound="Server")

# The kernel sends the parent-death signal when the forking *thread* ends, so one thread forks all.
_forker = ThreadPoolExecutor(max_workers=1)


def as_user(user: str | None) -> list[str]:
    return ["setpriv", *([f"--reuid={user}", f"--regid={user}", "--init-groups"] if user else [])]


def spawn(
    command: Command, user: str | None = None, death_signal: str = "KILL", **options: Any
) -> subprocess.Popen[Any]:
    """Starts a child that gets `death_signal` when this process ends, even by SIGKILL."""
    guarded = [*as_user(user), f"--pdeathsig={death_signal}", *map(str, command)]
    options.setdefault("stdin", subprocess.DEVNULL)
    # A session of its own keeps Ctrl-C from it, so that its owner stops things in order.
    return _forker.submit(subprocess.Popen, guarded, start_new_session=True, **options).result()


def interrupt_on_termination() -> None:
    """Makes SIGTERM and SIGHUP unwind the stack, as Ctrl-C does."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def run_interruptibly(main: Callable[[], None]) -> None:
    interrupt_on_termination()
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tenon-", dir=parent) as name:
        os.chmod(name, 0o711)  # PostgreSQL may run as another user
        yield Path(name)


def reserve_port() -> socket.socket:
    """Binds a loopback port without listening: a server can share it, and nothing else gets it."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    return reservation


class Server:
    """A server on a loopback port that stays the same across restarts. A context manager."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.log = folder / "server.log"
        self._reservation = reserve_port()
        self.port: int = self._reservation.getsockname()[1]
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        self._end(signal.SIGTERM)

    def crash(self) -> None:
        self._end(signal.SIGKILL)

    def restart(self) -> None:
        self.stop()
        self.start()

    def __enter__(self: AnyServer) -> AnyServer:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        self._reservation.close()

    def _launch(self, command: Command, is_ready: Callable[[], bool], **options: Any) -> None:
        with self.log.open("ab") as log:
            self.process = process = spawn(
                command, stdout=log, stderr=log, cwd=self.folder, **options
            )
        wait_until(lambda: process.poll() is not None or is_ready(), f"{command[0]} to start", 60)
        if process.returncode is not None:
            raise RuntimeError(f"{command[0]} did not start:\n{self.log.read_text()[-2000:]}")

    def _end(self, number: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(number)
            self.process.send_signal(signal.SIGCONT)  # a test may have frozen it
            self.process.wait()
            self.process = None
