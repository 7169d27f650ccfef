"""Runs the tenon binary as a user would, in a folder and with a store of its own."""

import itertools
import os
import re
import select
import signal
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from support import exact_json
from support.processes import spawn

REPOSITORY = Path(__file__).resolve().parents[2]
KILLED = -signal.SIGKILL

SANITIZER_SETTINGS = {
    "ASAN_OPTIONS": "exitcode=99:handle_abort=1:detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
    "G_SLICE": "always-malloc",
    "G_DEBUG": "fatal-warnings",
}
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+: runtime error: ")
CRASHES = {99, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGSEGV, -signal.SIGTRAP}


class Process:
    """One run of tenon. Its output can be read while it runs."""

    def __init__(self, command: list[str], output: Path, stdin: str, **options: Any) -> None:
        self.command = command
        self._stdout, self._stderr = output.with_suffix(".out"), output.with_suffix(".err")
        output.write_text(stdin)
        with output.open() as given, self._stdout.open("w") as out, self._stderr.open("w") as err:
            self._child = spawn(command, stdin=given, stdout=out, stderr=err, **options)
        self.pid = self._child.pid

    @property
    def status(self) -> int | None:
        """The exit status, minus the signal that ended it, or None while it runs."""
        return self._child.poll()

    @property
    def running(self) -> bool:
        return self.status is None

    @property
    def stdout(self) -> str:
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    @property
    def rows(self) -> list[Any]:
        """The lines that `--json` printed."""
        return [exact_json.loads(line) for line in self._stdout.read_bytes().splitlines()]

    def wait(self, expect: int | None = 0, timeout: float = 60) -> "Process":
        """Waits for the exit status `expect`; None accepts any. A sanitizer's report fails."""
        if self.running:
            # Popen.wait() would notice the end up to 50 ms late.
            with open(os.pidfd_open(self.pid), "rb", buffering=0) as ending:
                if select.select([ending], [], [], timeout)[0]:
                    self._child.wait()  # under a tracer, its status comes a moment later
        if (status := self.status) is None:
            self.kill()
            raise AssertionError(f"still running after {timeout} s: {self}")
        if status in CRASHES or SANITIZER_REPORT.search(self.stderr):
            raise AssertionError(f"crash or sanitizer report: {self}")
        if expect is not None and status != expect:
            raise AssertionError(f"expected exit status {expect}: {self}")
        return self

    def send_signal(self, number: int) -> None:
        self._child.send_signal(number)

    def stop(self, expect: int | None = 0, timeout: float = 30) -> "Process":
        # In this order: a SIGCONT during the exit would hang the leak checker.
        self.send_signal(signal.SIGCONT)
        self.send_signal(signal.SIGTERM)
        return self.wait(expect, timeout)

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def __repr__(self) -> str:
        call = " ".join(self.command)
        return f"{call} (status {self.status})\n{self.stdout[-2000:]}{self.stderr[-8000:]}"


class Tenon:
    """A context manager, which on leaving stops what still runs and checks every process."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = binary.resolve()
        self.folder = folder
        self.store = folder / "tenon-data"
        # Nothing is inherited that could point tenon at a proxy, database or store of the user's.
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
        self.env |= {"TZ": "UTC", **SANITIZER_SETTINGS}
        self.wrapper: list[str] = []  # a command that runs tenon, such as a profiler
        self.processes: list[Process] = []
        self._serial = itertools.count(1)
        self._output = folder / ".output"
        self._output.mkdir(parents=True)

    def write(self, name: str, content: str | bytes | Mapping[str, Any]) -> Path:
        """Writes a file into the folder: bytes as they are, text dedented, a mapping as YAML."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif isinstance(content, str):
            path.write_text(textwrap.dedent(content).removeprefix("\n"))
        else:
            path.write_text(yaml.safe_dump(content, allow_unicode=True, sort_keys=False))
        return path

    def start(
        self,
        *arguments: object,
        env: Mapping[str, str] | None = None,
        fault: str = "",
        stdin: str = "",
    ) -> Process:
        """With `fault`, "name" or "name:n", a checked build kills itself at that fault point."""
        environment = {**self.env, **(env or {}), **({"TENON_FAULT": fault} if fault else {})}
        command = [*self.wrapper, str(self.binary), *map(str, arguments)]
        output = self._output / str(next(self._serial))
        process = Process(command, output, stdin, cwd=self.folder, env=environment)
        self.processes.append(process)
        return process

    def run(
        self, *arguments: object, expect: int | None = 0, timeout: float = 60, **options: Any
    ) -> Process:
        return self.start(*arguments, **options).wait(expect, timeout)

    def json(self, *arguments: object, **options: Any) -> list[Any]:
        return self.run(*arguments, "--json", **options).rows

    def crash(self, fault: str, *arguments: object, **options: Any) -> Process:
        """Runs a command that must die at the fault point."""
        return self.run(*arguments, fault=fault, expect=KILLED, **options)

    def __enter__(self) -> "Tenon":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for process in self.processes:
                process.stop(expect=None)
        finally:
            for process in self.processes:
                process.kill()
