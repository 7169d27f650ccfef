"""Runs the workloads, each side in turn, and prints medians and ratios."""

import argparse
import os
import shlex
import statistics
import sys
from pathlib import Path

from bench import api, connectors, flows, stores, sync_costs, syncs, tenants, vendors
from bench.measure import Bench, Sample, Side, Workload
from support.processes import run_interruptibly
from support.tenon import REPOSITORY

MODULES = (flows, stores, connectors, vendors, syncs, sync_costs, tenants, api)
WORKLOADS = {each.name: each for module in MODULES for each in module.WORKLOADS}
ROW = "{:24}{:>11} {:10}{:>5}  {:21}{:>11}{:>5}{:>8}  {}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=…", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--runs", type=int, help="samples of each side")
    parser.add_argument("--no-peer", action="store_true", help="measure tenon alone")
    parser.add_argument(
        "--slow", type=int, default=0, metavar="MS", help="added to each fsync and round trip"
    )
    parser.add_argument("--binary", type=Path, default=REPOSITORY / "build/tenon")
    parser.add_argument("--profiler", default="", help="such as 'perf record -g -o /tmp/perf'")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(WORKLOADS):
        parser.error(f"no workload {name}; there are {', '.join(WORKLOADS)}")
    return arguments


def columns(sample: Sample) -> tuple[str, str]:
    value = f"{sample.value:,.0f}" if sample.value >= 1000 else f"{sample.value:.1f}"
    return value, "" if sample.peak_mib is None else f"{sample.peak_mib:.0f}"


def summarise(samples: list[Sample]) -> Sample:
    peaks = [sample.peak_mib for sample in samples if sample.peak_mib is not None]
    return Sample(statistics.median(sample.value for sample in samples), max(peaks, default=None))


def measure(bench: Bench, workload: Workload, sides: list[Side], runs: int) -> list[Sample]:
    """Takes the sides in turn, so that a slow spell of the machine falls on both."""
    samples: dict[str, list[Sample]] = {side.label: [] for side in sides}
    for _ in range(runs):
        for side in sides:
            sample = side.measure(bench)
            samples[side.label].append(sample)
            progress = f"{workload.name}, {side.label}: {columns(sample)[0]} {workload.unit}"
            print(progress, file=sys.stderr)
    return [summarise(taken) for taken in samples.values()]


def result_row(workload: Workload, ours: Sample, theirs: Sample | None = None) -> str:
    beside = ["", "", "", ""]
    targets = {}
    if workload.peer and theirs:
        ratio = theirs.value / ours.value if "ms" in workload.unit else ours.value / theirs.value
        beside = [workload.peer.label, *columns(theirs), f"{ratio:.2f}x"]
        if workload.least_ratio:
            targets[f"{workload.least_ratio}x"] = ratio >= workload.least_ratio
    if workload.most:
        targets[f"{workload.most:g} {workload.unit}"] = ours.value <= workload.most
    if workload.most_value:
        targets[f"{workload.most_value} {workload.unit}"] = ours.value <= workload.most_value
    if workload.most_mib and ours.peak_mib:
        targets[f"{workload.most_mib} MiB"] = ours.peak_mib <= workload.most_mib
    verdict = ", ".join(f"{name} {'met' if met else 'MISSED'}" for name, met in targets.items())
    value, peak = columns(ours)
    return ROW.format(workload.name, value, workload.unit, peak, *beside, verdict)


def slow_down_disks(milliseconds: int) -> None:
    """Starts again under strace, which holds up each fsync of every program that is started."""
    if "TracerPid:\t0\n" in Path("/proc/self/status").read_text():
        calls = "fsync,fdatasync"
        strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", os.devnull, "-e", f"trace={calls}"]
        delay = f"inject={calls}:delay_exit={milliseconds}ms"
        os.execvp("strace", [*strace, "-e", delay, *sys.orig_argv])


def main() -> None:
    arguments = parse_arguments()
    if arguments.slow:
        slow_down_disks(arguments.slow)
    profiler = shlex.split(arguments.profiler)
    bench = Bench(arguments.binary, arguments.scale, profiler, arguments.slow / 1000)
    rows = [ROW.format("workload", "tenon", "", "MiB", "beside", "", "MiB", "ratio", "targets")]
    try:
        for name in arguments.names or WORKLOADS:
            workload = WORKLOADS[name]
            sides = [Side("tenon", workload.measure)]
            if workload.peer and not arguments.no_peer:
                sides.append(workload.peer)
            medians = measure(bench, workload, sides, arguments.runs or workload.runs)
            rows.append(result_row(workload, *medians))
    finally:
        print(f"\nMedians at scale {bench.scale:g} on {os.cpu_count()} cores, with peak memory.")
        print("A ratio above 1 is in tenon's favour.\n")
        print("\n".join(row.rstrip() for row in rows))


run_interruptibly(main)
