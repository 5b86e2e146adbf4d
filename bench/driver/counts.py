"""Counts what one pattern costs under one allocator, and weighs the counts into one figure."""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from contenders import Contender
from patterns import Pattern

# Nanoseconds for each, measured once. A fault includes giving its page back.
INSTRUCTION_NS = 0.3
SYSTEM_CALL_NS = 1000
# On top of that, for a call that makes, moves or removes a mapping.
MAPPING_NS = 3500
SMALL_FAULT_NS = 2500
HUGE_FAULT_NS = 160_000
# What the pattern itself spends in the kernel, to start a thread and to wait for another.
THREAD_NS = 20_000
WAIT_NS = 3000

# valgrind counts `rep stosb` once for each byte, so libc is told to use its vector loops.
WITHOUT_REP = ":".join(
    f"glibc.cpu.x86_rep_{name}_threshold={1 << 40}" for name in ("stosb", "movsb")
)


@dataclass(frozen=True)
class Run:
    faults: int
    peak_mib: float
    seconds: float


@dataclass(frozen=True)
class KernelCounts:
    system_calls: int
    mapping_calls: int
    faults: int
    huge_faults: int
    peak_mib: float


@dataclass(frozen=True)
class Counts:
    instructions: int
    kernel: KernelCounts

    def beyond(self, start_up: "Counts") -> "Counts":
        whole, part = self.kernel, start_up.kernel
        calls = max(whole.system_calls - part.system_calls, 0)
        faults = max(whole.faults - part.faults, 0)
        mapping_calls = max(whole.mapping_calls - part.mapping_calls, 0)
        kernel = KernelCounts(calls, mapping_calls, faults, whole.huge_faults, whole.peak_mib)
        return Counts(self.instructions - start_up.instructions, kernel)

    def cost(self, pattern: Pattern) -> float:
        waits = 2 * pattern.rounds if pattern.order == "other-thread" else 0
        return (
            (pattern.threads - 1) * THREAD_NS
            + pattern.threads * waits * WAIT_NS
            + self.instructions * INSTRUCTION_NS
            + self.kernel.mapping_calls * MAPPING_NS
            + self.kernel.system_calls * SYSTEM_CALL_NS
            + self.kernel.faults * SMALL_FAULT_NS
            + self.kernel.huge_faults * HUGE_FAULT_NS
        )


def run(program: Path, pattern: Pattern, contender: Contender, tool: tuple[str, ...] = ()) -> Run:
    """Exits unless the pattern ends well, and under the allocator that was asked for."""
    environment = contender.environment()
    # Only the pattern gets the allocator, and not the tool that watches it.
    preload = f"LD_PRELOAD={environment.pop('LD_PRELOAD', '')}"
    command = [*tool, "env", preload, str(program), *pattern.arguments()]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{pattern.name()} failed under {contender.name}: {done.stderr.strip()}")
    faults, peak_kib, seconds, owner = done.stdout.strip().split(maxsplit=3)
    if Path(owner).name != Path((*contender.preload, "libc.so.6")[0]).name:
        sys.exit(f"{contender.name} did not replace malloc, which came from {owner}")
    return Run(int(faults), int(peak_kib) / 1024, float(seconds))


def huge_faults_so_far() -> int:
    found = re.search(r"^thp_fault_alloc (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE)
    return int(found[1]) if found else 0


def count_in_kernel(program: Path, pattern: Pattern, contender: Contender) -> KernelCounts:
    """The kernel counts huge faults only for the whole machine, so run one of these at a time."""
    with tempfile.NamedTemporaryFile("r") as summary:
        options = "-f --seccomp-bpf -c -Uname,calls,errors -e%memory -o"
        strace = ("strace", *options.split(), summary.name)
        before = huge_faults_so_far()
        traced = run(program, pattern, contender, strace)
        huge_faults = huge_faults_so_far() - before
        rows = re.findall(r"^(\w+) +(\d+) *(\d*) *$", summary.read(), re.MULTILINE)
    succeeded = {name: int(calls) - int(errors or 0) for name, calls, errors in rows}
    system_calls = next(int(calls) for name, calls, _ in rows if name == "total")
    mapping_calls = succeeded["total"] - succeeded.get("madvise", 0)
    return KernelCounts(system_calls, mapping_calls, traced.faults, huge_faults, traced.peak_mib)


def count_instructions(program: Path, pattern: Pattern, contender: Contender) -> int:
    with tempfile.NamedTemporaryFile("r") as profile:
        options = "-q --tool=cachegrind --cache-sim=no --max-threads=600 --trace-children=yes"
        valgrind = ("valgrind", *options.split(), f"--cachegrind-out-file={profile.name}")
        run(program, pattern, contender.with_variables(GLIBC_TUNABLES=WITHOUT_REP), valgrind)
        return int(profile.read().rpartition("summary:")[2])
