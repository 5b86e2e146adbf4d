"""What is measured, under which contenders, and against which of them."""

import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from contenders import Contender
from measure import Case

PROGRAMS = Path(__file__).resolve().parent.parent / "programs"
GLIBC = Contender("glibc")


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    cases: list[Case]
    contenders: list[Contender]
    # Our figures are divided by this contender's; by the best peer's if it is "best", and by that
    # of the bare backend if it is "backend".
    baseline: str = "best"
    shows_time: bool = True
    shows_memory: bool = False


def real_programs() -> list[Case]:
    transcode = (
        "ffmpeg -nostdin -v error -f lavfi -i testsrc2=size=1280x720:duration=4 -f lavfi"
        " -i sine=duration=4 -vf scale=960:540 -c:v libx264 -preset veryfast -c:a aac -f null -"
    )
    commands = {
        "python": [sys.executable, str(PROGRAMS / "job.py")],
        "sqlite3": ["sqlite3", ":memory:", f".read '{PROGRAMS / 'job.sql'}'"],
        "g++": ["g++", "-O1", "-S", "-o-", str(PROGRAMS / "job.cpp")],
        "ffmpeg": transcode.split(),
    }
    return [
        Case(name, tuple(command), prints_own_time=False)
        for name, command in commands.items()
        if shutil.which(command[0])
    ]


def all_suites(build: Path, ours: list[Contender], peers: list[Contender]) -> list[Suite]:
    workload = str(build / "bench" / "workload")
    launcher = str(build / "aligned-run")

    def cases(names: str) -> list[Case]:
        return [Case(name, (workload, name)) for name in names.split()]

    def named(*names: str) -> list[Contender]:
        return [peer for peer in (GLIBC, *peers) if peer.name in names]

    def through_launcher(option: str) -> Contender:
        return Contender(option, launcher=(launcher, option), ours=True)

    everyone = [*ours, GLIBC, *peers]
    under_64 = [contender.with_variables(ALIGNED_MIN_ALIGN="64") for contender in ours]
    launched = replace(GLIBC, name="aligned-run", launcher=(launcher,), ours=True)
    tunable = Contender("glibc tunable", variables={"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"})
    return [
        Suite(
            "aligned",
            "Aligned workloads",
            cases("pair churn-32 churn-64 every-core mixed io-buffers batch cross-thread tensors"),
            everyone,
            shows_memory=True,
        ),
        Suite(
            "memory",
            "Memory workloads",
            cases("million-small pinned-buffers two-16-mib"),
            everyone,
            shows_time=False,
            shows_memory=True,
        ),
        Suite(
            "scaling",
            "Scaling",
            cases("churn-64 churn-10k-live every-core 64-threads"),
            [*ours, *peers],
            shows_memory=True,
        ),
        Suite(
            "minimum",
            "Plain malloc under -a 64",
            cases("churn-plain"),
            under_64 + named("tcmalloc"),
        ),
        Suite(
            "no-rule",
            "Plain malloc with no rule",
            cases("churn-plain"),
            ours + named("glibc", "jemalloc"),
            baseline="backend",
        ),
        Suite(
            "realloc",
            "Growing one block under -a 64",
            cases("grow-in-steps grow-by-doubling"),
            under_64 + named("glibc", "jemalloc"),
            baseline="glibc",
        ),
        Suite(
            "columns",
            "Walking columns under -a 64",
            cases("columns-65537 columns-16384"),
            under_64 + named("glibc", "jemalloc"),
            baseline="jemalloc",
        ),
        Suite(
            "programs",
            "Real programs under -a 64",
            real_programs(),
            [*under_64, GLIBC],
            shows_memory=True,
        ),
        Suite(
            "modes",
            "Real programs under --exact and --diagnose",
            real_programs(),
            [through_launcher("--exact"), through_launcher("--diagnose"), GLIBC],
            shows_memory=True,
        ),
        Suite(
            "huge-pages",
            "Huge pages",
            cases("fill random-update tensors"),
            [*(each.with_variables(ALIGNED_HUGE_PAGES="1") for each in ours), GLIBC, tunable],
            baseline=tunable.name,
            shows_memory=True,
        ),
        Suite(
            "start-up",
            "Start-up",
            [Case("empty program", (workload, "--nothing"), starts=300)],
            [*ours, launched, GLIBC],
        ),
    ]
