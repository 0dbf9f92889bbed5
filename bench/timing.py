"""Runs commands side by side. `bench/all` puts this on Python's path."""

import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Cost(NamedTuple):
    elapsed: float
    # User and system time.
    processor: float


def run(command: Command, stdin: str) -> tuple[Cost, bytes]:
    start, before = time.perf_counter(), children_time()
    output = subprocess.check_output(command, input=stdin.encode())
    return Cost(time.perf_counter() - start, children_time() - before), output


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def least_costs(commands: Sequence[Command], runs: int, stdin: str = "") -> list[Cost]:
    """Runs the commands in turn, so that each meets the same noise. All must succeed, and print the same."""
    rounds = [[run(command, stdin) for command in commands] for _ in range(runs)]
    if len({output for results in rounds for _, output in results}) != 1:
        sys.exit(f"{commands[0][-1]}: the outputs differ")
    return [Cost(min(cost.elapsed for cost, _ in own), min(cost.processor for cost, _ in own)) for own in zip(*rounds)]


def best_times(commands: Sequence[Command], runs: int, stdin: str = "") -> list[float]:
    return [cost.elapsed for cost in least_costs(commands, runs, stdin)]


def peak_megabytes(command: Command) -> float:
    """By GNU time, since a child of ours would start with the peak of Python itself."""
    done = subprocess.run(["time", "--format=%M", *command], capture_output=True, check=True)
    return int(done.stderr.split()[-1]) * 1024 / 1e6
