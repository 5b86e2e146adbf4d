"""The cost grid: counts what each pattern costs beside glibc, and prints the worst first.

It fails if a pattern breaks the rule of cost in docs/heap.md."""

import argparse
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import contenders
from contenders import GLIBC, Contender
from counts import Counts, count_in_kernel, count_instructions
from patterns import KIB, MIB, Pattern, covering

COST_MAX = 1.25
# For a pattern that frees more than the heap may keep, which glibc may.
COST_BEYOND_REST_MAX = 1.5
REST = 64 * MIB
# The two known exceptions, which docs/performance.md explains: one untouched block that grows in
# place, and hundreds of busy threads that each fill one big block.
COST_OF_BARE_GROWTH_MAX = 3.5
COST_OF_CROWDED_THREADS_MAX = 1.8
# How much the instructions for each block may grow at ten times the blocks or threads. A walk over
# all blocks would give 10. A bigger heap may give 2, because it starts to purge, and its searches
# reach their fixed bounds.
GROWTH_MAX = 3
# realloc copies a block of up to this size from one size class to another.
CLASS_SIZE_MAX = 256 * KIB

NOTHING = Pattern(16, "malloc", 1, "newest", "first", 1, "busy", rounds=0)


@dataclass(frozen=True)
class Row:
    pattern: Pattern
    # By the contender's name.
    counts: dict[str, Counts]
    growth: dict[str, float]

    def cost(self, of: Contender) -> float:
        return self.counts[of.name].cost(self.pattern) / self.counts[GLIBC.name].cost(self.pattern)

    def bound(self) -> float:
        pattern = self.pattern
        if pattern.call.startswith("realloc") and pattern.size // 2 <= CLASS_SIZE_MAX:
            return float("inf")
        if pattern.call == "realloc-up" and pattern.touch == "first" and pattern.live == 1:
            return COST_OF_BARE_GROWTH_MAX
        is_crowded = pattern.threads > 100 and pattern.manner == "busy" and pattern.live == 1
        if is_crowded and pattern.touch == "all" and pattern.size > CLASS_SIZE_MAX:
            return COST_OF_CROWDED_THREADS_MAX
        is_beyond_rest = pattern.blocks_at_once() * pattern.addresses_per_block() > REST
        return COST_BEYOND_REST_MAX if is_beyond_rest else COST_MAX

    def faults(self, of: Contender) -> list[str]:
        cost, growth = self.cost(of), self.growth.get(of.name, 1)
        costly = [f"costs {cost:.2f} of glibc's, above {self.bound()}"] * (cost > self.bound())
        return costly + [f"takes {growth:.1f} times the instructions"] * (growth > GROWTH_MAX)


def count_all(program: Path, jobs: list[tuple[Pattern, Contender]]) -> list[Counts]:
    in_kernel = [count_in_kernel(program, *job) for job in jobs]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        instructions = pool.map(lambda job: count_instructions(program, *job), jobs)
        return list(map(Counts, instructions, in_kernel))


def count_rows(build: Path, patterns: list[Pattern], builds: list[Contender]) -> list[Row]:
    program = build / "bench/grid/pattern"
    everyone = [*builds, GLIBC]
    start_up = count_all(program, [(NOTHING, each) for each in everyone])
    rows = []
    for pattern in patterns:
        wholes = count_all(program, [(pattern, each) for each in everyone])
        counts = {c.name: whole.beyond(part) for c, whole, part in zip(everyone, wholes, start_up)}
        growth = {}
        for each, part in zip(builds, start_up):
            if tenth := pattern.tenth:
                fewer = count_instructions(program, tenth, each) - part.instructions
                per_block = counts[each.name].instructions / pattern.blocks_in_all()
                growth[each.name] = per_block / (fewer / tenth.blocks_in_all())
        rows.append(Row(pattern, counts, growth))
        print(".", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    return rows


def cells(row: Row, builds: list[Contender]) -> list[str]:
    counts = [row.counts[each.name] for each in (*builds, GLIBC)]
    blocks = row.pattern.blocks_in_all()
    columns = [
        [f"{row.cost(each):.2f}" for each in builds],
        [f"{each.instructions / blocks:.0f}" for each in counts],
        [f"{each.kernel.system_calls}" for each in counts],
        [f"{each.kernel.faults}" for each in counts],
        [f"{each.kernel.huge_faults}" for each in counts],
        [f"{each.kernel.peak_mib:.0f}" for each in counts],
        [f"{growth:.1f}" for growth in row.growth.values()],
    ]
    return [row.pattern.name(), *(" / ".join(column) for column in columns)]


def describe(rows: list[Row], builds: list[Contender]) -> str:
    titles = ["pattern", "cost", "instructions a block", "system calls", "page faults"]
    titles += ["huge ones", "peak, MiB", "growth"]
    worst_first = sorted(rows, key=lambda row: row.cost(builds[0]), reverse=True)
    lines = [titles, ["---"] * len(titles), *(cells(row, builds) for row in worst_first)]
    order = " / ".join(each.name for each in (*builds, GLIBC))
    legend = f"Each cell has {order}. Cost is relative to glibc's."
    legend += " Growth compares the instructions a block with those at a tenth of the size."
    return "\n".join([legend, "", *(f"| {' | '.join(line)} |" for line in lines)])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make grid GRID_FLAGS=", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(), help="the build directory")
    parser.add_argument("--quick", action="store_true", help="each value once, not each pair")
    parser.add_argument("--only", default="", metavar="TEXT", help="patterns with this in the name")
    parser.add_argument("--backend", choices=["libc", "jemalloc"], default="libc")
    parser.add_argument("--against", type=Path, metavar="FILE", help="another build's preload")
    arguments = parser.parse_args()
    if arguments.against and not arguments.against.is_file():
        parser.error(f"{arguments.against}: no such file")
    for tool in ("strace", "valgrind"):
        if not shutil.which(tool):
            parser.error(f"{tool} is not installed")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    ours = next(each for each in contenders.ours(build) if each.name.endswith(arguments.backend))
    if arguments.backend == "jemalloc":
        # Without a rule, jemalloc would serve the plain calls itself.
        ours = ours.with_variables(ALIGNED_MIN_ALIGN="16")
    builds = [ours]
    if arguments.against:
        preload = (str(arguments.against.resolve()), *ours.preload[1:])
        builds.append(Contender("the other build", preload, ours.variables))
    patterns = [p for p in covering(1 if arguments.quick else 2) if arguments.only in p.name()]
    if not patterns:
        sys.exit(f"no pattern has '{arguments.only}' in its name")
    rows = count_rows(build, patterns, builds)
    print(describe(rows, builds))
    broken = [f"{row.pattern.name()}: {fault}" for row in rows for fault in row.faults(ours)]
    print("", *broken, f"{len(broken)} breaks of the rule in {len(rows)} patterns", sep="\n")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())
