"""Runs one case under one contender."""

import functools
import os
import re
import select
import shutil
import signal
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from contenders import Contender

TIMEOUT_SECONDS = 120
SAMPLE_SECONDS = 0.02

# Seconds since the start, and resident MiB.
Trace = tuple[tuple[float, float], ...]


@functools.cache
def can_import(python: str, module: str) -> bool:
    return subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode == 0


@dataclass(frozen=True)
class Case:
    name: str
    command: tuple[str, ...]
    prints_own_time: bool = True
    # A command that is too short to time once is started this often.
    starts: int = 1
    # A Python module that the command imports.
    module: str = ""
    # A shell command that makes the input files. It runs once, untimed, where the case will run.
    setup: str = ""
    # Arguments that add a quiet tail, for the one run whose memory is traced.
    tail: tuple[str, ...] = ()

    def lacks(self) -> str:
        """What would have to be installed for this case to run, if anything."""
        if not shutil.which(self.command[0]):
            return self.command[0]
        return self.module if self.module and not can_import(self.command[0], self.module) else ""


@dataclass(frozen=True)
class Result:
    seconds: float = 0.0
    peak_mib: float = 0.0
    failure: str = ""
    trace: Trace = ()


def time_starts(command: list[str], environment: dict[str, str], starts: int) -> Result:
    times = []
    for _ in range(starts):
        started = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(command[0], command, environment), 0)
        times.append(time.perf_counter() - started)
        if status != 0:
            return Result(failure=f"wait status {status}")
    return Result(statistics.median(times))


def resident_mib(pid_file: Path) -> float:
    """Zero before the process has started, and after it has ended."""
    try:
        pages = Path(f"/proc/{int(pid_file.read_text())}/statm").read_text().split()[1]
    except (OSError, ValueError):
        return 0.0
    return int(pages) * os.sysconf("SC_PAGE_SIZE") / (1 << 20)


def follow(run: subprocess.Popen[str], pid_file: Path) -> Trace:
    """Samples the program's resident memory until it prints its time, or ends."""
    assert run.stdout and run.stderr
    samples = []
    started = time.perf_counter()
    while not select.select([run.stdout, run.stderr], [], [], SAMPLE_SECONDS)[0]:
        if resident := resident_mib(pid_file):
            samples.append((time.perf_counter() - started, resident))
    return tuple(samples)


def measure(case: Case, contender: Contender, directory: Path, traced: bool) -> Result:
    command = [*contender.launcher, *case.command, *(case.tail if traced else ())]
    if case.starts > 1:
        return time_starts(command, contender.environment(), case.starts)
    # The workload checks that its plain blocks get this alignment.
    align, _, library = contender.variables.get("ALIGNED_MIN_ALIGN", "").partition(":")
    if case.prints_own_time and align and Path(case.command[0]).name.startswith(library):
        command.append(align)

    environment = contender.environment()
    preload = environment.pop("LD_PRELOAD", "")
    peak_file, pid_file = directory / "peak", directory / "pid"
    # A child's peak counts that of the process it was forked from, so a small one must fork it.
    wrappers = ["timeout", str(TIMEOUT_SECONDS), "time", "-q", "-f%M", "-o", str(peak_file)]
    if traced:
        pid_file.unlink(missing_ok=True)
        wrappers += ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(pid_file)]
    started = time.perf_counter()
    with subprocess.Popen(
        [*wrappers, "env", f"LD_PRELOAD={preload}", *command],
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        trace = follow(run, pid_file) if traced else ()
        output, errors = run.communicate()
    elapsed = time.perf_counter() - started
    errors = re.sub(r"\Aaligned-run: nothing found in .*\n(  .*\n)*\Z", "", errors)
    if run.returncode != 0 or errors:
        return Result(failure=describe_failure(run.returncode, errors))
    seconds = float(output) if case.prints_own_time else elapsed
    return Result(seconds, int(peak_file.read_text()) / 1024, trace=trace)


def describe_failure(status: int, errors: str) -> str:
    if errors.strip():
        return errors.strip().splitlines()[0]
    if status == 124:
        return "timed out"
    return signal.Signals(status - 128).name if status > 128 else f"exit status {status}"


def summarise(results: list[Result]) -> Result:
    """The medians and the first run's trace, or the first failure."""
    for result in results:
        if result.failure:
            return result
    return Result(
        statistics.median(result.seconds for result in results),
        statistics.median(result.peak_mib for result in results),
        trace=results[0].trace,
    )
