"""Times patterns drawn at random from the cost grid's axes, to check the grid's model."""

import statistics
import sys
from pathlib import Path

import grid
from contenders import GLIBC, Contender
from counts import run
from patterns import Pattern, drawn_at_random

DRAWN = 100
SHOWN = 10


def time_ratio(program: Path, pattern: Pattern, ours: Contender, rounds: int) -> float:
    print(".", end="", file=sys.stderr, flush=True)
    return statistics.median(
        run(program, pattern, ours).seconds / run(program, pattern, GLIBC).seconds
        for _ in range(rounds)
    )


def describe(build: Path, ours: Contender, rounds: int) -> str:
    program = build / "bench/grid/pattern"
    times = {p: time_ratio(program, p, ours, rounds) for p in drawn_at_random(DRAWN, seed=2)}
    slowest = sorted(times, key=times.__getitem__, reverse=True)[:SHOWN]
    mean = statistics.geometric_mean(times.values())
    above = [sum(ratio > bound for ratio in times.values()) for bound in (1.25, 1.5)]
    lines = [
        "### Patterns by the clock\n",
        f"{DRAWN} patterns take {mean:.2f} of glibc's time, as a geometric mean."
        f" {above[0]} take over 1.25, and {above[1]} over 1.5. The slowest:\n",
        "| pattern | time | modelled cost |\n| --- | --- | --- |",
    ]
    for row in grid.count_rows(build, slowest, [ours]):
        lines.append(f"| {row.pattern.name()} | {times[row.pattern]:.2f} | {row.cost(ours):.2f} |")
    return "\n".join(lines) + "\n"
