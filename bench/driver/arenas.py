"""The arenas' suites, and their figures that need no clock: space, and instruction counts."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from contenders import Contender
from measure import Case
from suites import Suite

WORKLOADS = ["pair", "churn", "batch", "mixed"]
COUNTED_PAIRS = 100_000
ARENA_FUNCTIONS = ["aligned_arena_malloc", "aligned_arena_free"]
PEER_FUNCTIONS = {
    "glibc": ["malloc", "free"],
    "aligned_malloc": ["libaligned_aligned_malloc", "libaligned_free"],
    "aligned_malloc-on-glibc": ["libaligned_aligned_malloc", "libaligned_free"],
}


def output_of(*command: str | Path) -> list[str]:
    return subprocess.check_output(command, env=Contender("").environment(), text=True).split()


def contender(name: str) -> Contender:
    # The program links libaligned, so glibc is its malloc only if it is loaded first.
    preload = ("libc.so.6",) if name.endswith("glibc") else ()
    return Contender(name, preload, {"BENCH_ALLOCATOR": name}, ours=name not in PEER_FUNCTIONS)


def suites(build: Path) -> list[Suite]:
    program = build / "bench/arenas/run"

    def suite(kind: str, title: str, names: str, baseline: str) -> Suite:
        cases = [Case(f"{kind}-{name}", (str(program), name, "5000000")) for name in WORKLOADS]
        contenders = [contender(name) for name in names.split()]
        return Suite("arenas", title, cases, contenders, baseline)

    return [
        suite("fixed", "A fixed arena", "fixed fixed-64 fixed-with-lock glibc", "glibc"),
        suite(
            "main",
            "The main arena",
            "main main-on-glibc aligned_malloc aligned_malloc-on-glibc",
            "aligned_malloc",
        ),
    ]


def callgrind(command: list[str], under: Contender, *options: str) -> list[int]:
    """The instructions inside the allocator's two functions, for each dump in turn."""
    functions = PEER_FUNCTIONS.get(under.name, ARENA_FUNCTIONS)
    with tempfile.TemporaryDirectory() as directory:
        dumps = Path(directory) / "dumps"
        valgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={dumps}"]
        toggles = [f"--toggle-collect={function}" for function in functions]
        subprocess.run(
            [*valgrind, "--combine-dumps=yes", *toggles, *options, *command],
            # The first call must not count the loader's search for the function.
            env=under.environment() | {"LD_BIND_NOW": "1"},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return [int(total) for total in re.findall(r"^totals: (\d+)", dumps.read_text(), re.M)]


def section(title: str, note: str, rows: list[list[str]]) -> str:
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"### {title}\n\n{note}\n\n{table}\n"


def space(build: Path) -> str:
    rows = [["alignment", "filled with 240-byte blocks", "one block, after churn"]]
    for align in ("16", "64"):
        rows.append([align, *output_of(build / "bench/arenas/bounds", "space", align)])
    return section("Space in an arena", "Payload, as a percentage of 1 MiB.", rows)


def mean_calls(build: Path) -> str:
    program = str(build / "bench/arenas/run")
    rows = [["allocator", *WORKLOADS]]
    for name in output_of(program, "--allocators"):
        commands = ([program, workload, str(COUNTED_PAIRS)] for workload in WORKLOADS)
        totals = (sum(callgrind(command, contender(name))) for command in commands)
        rows.append([name, *(f"{total / (2 * COUNTED_PAIRS):.1f}" for total in totals)])
    note = "The mean of allocating and freeing, by callgrind. The kernel's work is not counted."
    return section("Instructions for each call", note, rows)


def slowest_calls(build: Path) -> str:
    program = str(build / "bench/arenas/bounds")
    marks = ["--zero-before=marked_call_begins", "--dump-before=marked_call_ends"]
    rows = [["live blocks", "slowest call in a million", "a refused request"]]
    for live in ("1000", "1000000"):
        suspects = output_of(program, "suspects", live)
        counts = callgrind([program, "replay", live, *suspects], contender("fixed"), *marks)
        rows.append([live, str(max(counts[: len(suspects)])), str(counts[len(suspects)])])
    note = "Instructions, by callgrind. The slowest is sought in the 100 with most basic blocks."
    return section("The slowest call of a fixed arena", note, rows)


def describe_counts(build: Path) -> str:
    if not shutil.which("valgrind"):
        return f"{space(build)}\nInstruction counts are left out: valgrind is not installed.\n"
    return "\n".join([space(build), slowest_calls(build), mean_calls(build)])
