"""What every workload shares: its description, its surroundings and its result."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.processes import scratch_folder
from support.tenon import SANITIZER_SETTINGS, Tenon

PATIENCE = 1800  # seconds that one step may take


class WrongResult(Exception):
    pass


@dataclass(frozen=True)
class Sample:
    value: float
    peak_mib: float | None = None


@dataclass(frozen=True)
class Bench:
    binary: Path
    scale: float
    profiler: list[str]
    delay: float  # seconds added to each round trip and each sync of a file

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    @contextmanager
    def tenon(self) -> Iterator[Tenon]:
        with scratch_folder() as folder, Tenon(self.binary, folder) as tenon:
            for name in SANITIZER_SETTINGS:
                del tenon.env[name]
            yield tenon

    def run_measured(self, tenon: Tenon, *arguments: str) -> float:
        """Runs the command under measurement, and returns its peak resident memory in MiB."""
        # Our own wait4() would report this process's memory, which the child has until its exec.
        report = tenon.folder / "peak"
        tenon.wrapper = [*self.profiler, "/usr/bin/time", "-f", "%M", "-o", str(report)]
        tenon.wrapper += ["setpriv", "--pdeathsig=KILL"]
        tenon.run(*arguments, timeout=PATIENCE)
        tenon.wrapper = []
        return int(report.read_text()) / 1024


@dataclass(frozen=True)
class Side:
    label: str
    measure: Callable[[Bench], Sample]


@dataclass(frozen=True)
class Workload:
    name: str
    unit: str  # a rate, or "ms", of which less is better
    measure: Callable[[Bench], Sample]
    peer: Side | None = None
    least_ratio: float = 0
    most_mib: float | None = None
    runs: int = 3
    most_value: float | None = None
    most: float | None = None  # a target in the workload's own unit


def peak_mib(pid: int) -> float:
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kib) / 1024
