"""Runs one case under one contender."""

import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from contenders import Contender

TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Case:
    name: str
    command: tuple[str, ...]
    prints_own_time: bool = True
    # A command that is too short to time once is started this often.
    starts: int = 1


@dataclass(frozen=True)
class Result:
    seconds: float = 0.0
    peak_mib: float = 0.0
    failure: str = ""


def time_starts(command: list[str], environment: dict[str, str], starts: int) -> Result:
    times = []
    for _ in range(starts):
        started = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(command[0], command, environment), 0)
        times.append(time.perf_counter() - started)
        if status != 0:
            return Result(failure=f"wait status {status}")
    return Result(statistics.median(times))


def measure(case: Case, contender: Contender) -> Result:
    command = [*contender.launcher, *case.command]
    if case.starts > 1:
        return time_starts(command, contender.environment(), case.starts)
    # The workload checks that its plain blocks get this alignment.
    align, _, library = contender.variables.get("ALIGNED_MIN_ALIGN", "").partition(":")
    if case.prints_own_time and align and Path(case.command[0]).name.startswith(library):
        command.append(align)

    # A child's peak counts that of the process it was forked from, so a small one must fork it.
    with tempfile.NamedTemporaryFile("r") as peak_file:
        environment = contender.environment()
        preload = environment.pop("LD_PRELOAD", "")
        wrappers = ["timeout", str(TIMEOUT_SECONDS), "time", "-q", "-f%M", "-o", peak_file.name]
        started = time.perf_counter()
        run = subprocess.run(
            [*wrappers, "env", f"LD_PRELOAD={preload}", *command],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        elapsed = time.perf_counter() - started
        errors = re.sub(r"\Aaligned-run: nothing found in .*\n\Z", "", run.stderr)
        if run.returncode != 0 or errors:
            return Result(failure=describe_failure(run.returncode, errors))
        seconds = float(run.stdout) if case.prints_own_time else elapsed
        return Result(seconds, int(peak_file.read()) / 1024)


def describe_failure(status: int, errors: str) -> str:
    if errors.strip():
        return errors.strip().splitlines()[0]
    if status == 124:
        return "timed out"
    return signal.Signals(status - 128).name if status > 128 else f"exit status {status}"


def summarise(results: list[Result]) -> Result:
    """The medians, or the first failure."""
    for result in results:
        if result.failure:
            return result
    return Result(
        statistics.median(result.seconds for result in results),
        statistics.median(result.peak_mib for result in results),
    )
