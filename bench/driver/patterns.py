"""The axes of the cost grid, and the patterns that are drawn from them."""

import itertools
import random
from dataclasses import dataclass, replace

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
PAGE = 4 * KIB

# On both sides of each size at which the heap, or glibc, changes its method.
SIZES = [16, 100, 1000, 5000, 15_000, 17_000, 60_000, 70_000, 120_000, 140_000, 250_000, 300_000]
SIZES += [MIB, 3 * MIB, 9 * MIB, 30 * MIB, 40 * MIB, 256 * MIB]
ALIGNMENTS = [64, 4 * KIB, 128 * KIB, 2 * MIB]
CALLS = ["malloc", "calloc", "realloc-up", "realloc-down", *map(str, ALIGNMENTS)]
CROWDS = ["1", "64", "many", "ten times as many"]
ORDERS = ["newest", "oldest", "random", "every-other", "other-thread"]
TOUCHES = ["all", "first"]
THREADS = ["1 busy", "2 busy", "16 busy", "500 busy", "16 asleep", "500 asleep"]
AXES = [list(map(str, SIZES)), CALLS, CROWDS, ORDERS, TOUCHES, THREADS]

# What one pattern may use, so that it fits on a small machine and ends within seconds.
MEMORY_MAX = GIB
ADDRESSES_MAX = 24 * GIB
WORK_MAX = 3 * GIB
ROUNDS_MIN = 3


def in_units(size: int) -> str:
    for unit, letter in ((MIB, "M"), (KIB, "K")):
        if size % unit == 0:
            return f"{size // unit}{letter}"
    return str(size)


@dataclass(frozen=True)
class Pattern:
    """As the arguments of bench/grid/pattern.c."""

    size: int
    call: str
    live: int
    order: str
    touch: str
    threads: int
    manner: str
    rounds: int = 0
    # The same with a tenth of the blocks or threads, if the pattern has a great many.
    tenth: "Pattern | None" = None

    def arguments(self) -> list[str]:
        shape = [self.size, self.call, self.live, self.order, self.touch]
        return list(map(str, [*shape, self.threads, self.manner, self.rounds]))

    def name(self) -> str:
        call = f"align {in_units(int(self.call))}" if self.call.isdigit() else self.call
        shape = f"{call} {in_units(self.size)} x {self.live}, {self.order}, touch {self.touch}"
        return shape + (f", {self.threads} {self.manner}" if self.threads > 1 else "")

    def blocks_at_once(self) -> int:
        return self.live * (self.threads if self.manner == "busy" else 1)

    def blocks_in_all(self) -> int:
        return self.live * self.threads * self.rounds

    def addresses_per_block(self) -> int:
        return self.size + (int(self.call) if self.call.isdigit() else 0)

    def memory_per_block(self) -> int:
        """calloc and realloc may write to all of a block, unless the kernel maps it afresh."""
        may_fill = self.call in ("calloc", "realloc-up") and self.size < 32 * MIB
        if self.touch == "all" or may_fill:
            return max(self.size, min(self.addresses_per_block(), PAGE))
        return min(self.addresses_per_block(), 2 * PAGE)


def with_rounds(pattern: Pattern) -> Pattern:
    """Enough rounds that the first is a small part, and no more than valgrind runs quickly."""
    addresses = pattern.addresses_per_block()
    blocks = 200_000 if addresses < 16 * KIB else 30_000 if addresses < 32 * MIB else 2000
    blocks = min(blocks, WORK_MAX // 3 // pattern.memory_per_block())
    rounds = blocks // (pattern.live * pattern.threads)
    if pattern.order == "other-thread":
        rounds = min(rounds, 2000 // pattern.threads)
    return replace(pattern, rounds=max(rounds, ROUNDS_MIN))


def pattern_at(point: tuple[str, ...]) -> Pattern | None:
    """None if these values of the axes do not go together, or need too big a machine."""
    size, call, crowd, order, touch, team = point
    threads, manner = team.split()
    pattern = Pattern(int(size), call, 1, order, touch, int(threads), manner)
    memory, addresses = pattern.memory_per_block(), pattern.addresses_per_block()
    if crowd.isdigit():
        pattern = replace(pattern, live=int(crowd))
    else:
        # Where glibc maps each block, valgrind can follow only some thousands.
        many = min(1000 if addresses >= 128 * KIB else 30_000, MEMORY_MAX // 20 // memory)
        many = min(many, ADDRESSES_MAX // 10 // addresses) // pattern.threads
        if many < 4:
            return None
        pattern = replace(pattern, live=many)
    if crowd == "ten times as many":
        pattern = replace(pattern, live=10 * pattern.live, tenth=with_rounds(pattern))
    pattern = with_rounds(pattern)
    if pattern.threads == 500 and not pattern.tenth:
        pattern = replace(pattern, tenth=replace(pattern, threads=50))
    is_possible = (
        pattern.blocks_at_once() * memory <= MEMORY_MAX
        and pattern.blocks_at_once() * addresses <= ADDRESSES_MAX
        and pattern.blocks_in_all() * memory <= WORK_MAX
        and (pattern.live * pattern.threads <= 10_000 or addresses < 128 * KIB)
        and (manner, order) != ("asleep", "other-thread")
    )
    return pattern if is_possible else None


def possible_points(seed: int) -> list[tuple[str, ...]]:
    points = [point for point in itertools.product(*AXES) if pattern_at(point)]
    random.Random(seed).shuffle(points)
    return points


def patterns_at(points: list[tuple[str, ...]]) -> list[Pattern]:
    return [pattern for point in points if (pattern := pattern_at(point))]


def covering(together: int) -> list[Pattern]:
    """Few patterns, among which the values of any `together` axes meet in every possible way."""
    meetings = {
        point: set(itertools.combinations(enumerate(point), together))
        for point in possible_points(seed=1)
    }
    unmet = set().union(*meetings.values())
    chosen = []
    # Greedy: first the points that bring only new meetings, then those that bring one fewer.
    for wanted in range(max(map(len, meetings.values())), 0, -1):
        for point, brought in meetings.items():
            if len(brought & unmet) >= wanted:
                chosen.append(point)
                unmet -= brought
    return patterns_at(chosen)


def drawn_at_random(count: int, seed: int) -> list[Pattern]:
    return patterns_at(possible_points(seed)[:count])
