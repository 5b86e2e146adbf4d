"""Runs the benchmarks, interleaved and repeated, and prints their medians."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import arenas
import clock
import contenders
import sharing
from measure import Case, Result, measure, summarise
from suites import Suite, all_suites
from tables import Results, describe


def named_library(text: str) -> tuple[str, Path]:
    name, _, file = ("", "", text) if Path(text).is_file() else text.rpartition("=")
    if not Path(file).is_file():
        raise argparse.ArgumentTypeError(f"{file}: no such file")
    return name or Path(file).name, Path(file)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH_FLAGS=", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="SUITE[/CASE]", help="default: all")
    parser.add_argument("--build", type=Path, default=Path(), help="the build directory")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each (default 5)")
    parser.add_argument(
        "--peer",
        type=named_library,
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="another allocator's shared object",
    )
    parser.add_argument(
        "--python",
        default=sys.executable,
        metavar="FILE",
        help="the Python that has PyTorch and OpenCV, for the tensors suite",
    )
    parser.add_argument("--charts", type=Path, help="a directory to draw the charts in")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not (python := shutil.which(Path(arguments.python).expanduser())):
        parser.error(f"{arguments.python}: no such program")
    arguments.python = Path(python).absolute()
    return arguments


def working(candidates: list[contenders.Contender], build: Path) -> list[contenders.Contender]:
    usable = [each for each in candidates if contenders.takes_over(each, build / "bench/workload")]
    for absent in (each for each in candidates if each not in usable):
        print(f"{absent.name} is left out: it is not installed, or does not replace malloc.\n")
    return usable


def select(suites: list[Suite], wanted: list[str]) -> list[Suite]:
    known = [*dict.fromkeys(suite.name for suite in suites), "sharing", "patterns"]
    paths = [f"{suite.name}/{case.name}" for suite in suites for case in suite.cases]
    for name in wanted:
        if name not in [*known, *paths, "arenas/counts"]:
            sys.exit(f"unknown suite or case '{name}'; the suites are {', '.join(known)}")
    selected = []
    for suite in suites:
        whole = not wanted or suite.name in wanted
        cases = [case for case in suite.cases if whole or f"{suite.name}/{case.name}" in wanted]
        if cases:
            selected.append(replace(suite, cases=cases))
    return selected


def runnable(suite: Suite) -> Suite:
    cases = []
    for case in suite.cases:
        if lacking := case.lacks():
            print(f"{suite.name}/{case.name} is left out: {lacking} is not installed.\n")
        else:
            cases.append(case)
    if suite.how_to_install and len(cases) < len(suite.cases):
        print(suite.how_to_install)
    return replace(suite, cases=cases)


def race(case: Case, entrants: list[contenders.Contender], rounds: int) -> dict[str, Result]:
    samples: dict[str, list[Result]] = {contender.name: [] for contender in entrants}
    with tempfile.TemporaryDirectory() as directory:
        if case.setup and subprocess.run(case.setup, shell=True, cwd=directory).returncode != 0:
            return {name: Result(failure="its input could not be made") for name in samples}
        for turn in range(rounds):
            traced = bool(case.tail) and turn == 0
            # Taking turns at going first spreads the machine's drift over all contenders.
            first = turn % len(entrants)
            for contender in entrants[first:] + entrants[:first]:
                samples[contender.name].append(measure(case, contender, Path(directory), traced))
            print(".", end="", file=sys.stderr, flush=True)
    return {name: summarise(runs) for name, runs in samples.items()}


def run(suite: Suite, rounds: int) -> Results:
    results = {}
    for number, case in enumerate(suite.cases, 1):
        progress = f"{suite.name}/{case.name} ({number} of {len(suite.cases)}) "
        print(progress, end="", file=sys.stderr, flush=True)
        results[case.name] = race(case, suite.contenders, rounds)
        print(file=sys.stderr)
    return results


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    ours = working(contenders.ours(build), build)
    if not ours:
        sys.exit(f"no working libaligned in {build}; run make first")
    peers = working(contenders.peers(dict(arguments.peer)), build)
    we_failed = False
    suites = all_suites(build, ours, peers, str(arguments.python)) + arenas.suites(build)
    for suite in map(runnable, select(suites, arguments.only)):
        if not suite.cases:
            continue
        results = run(suite, arguments.rounds)
        print(describe(suite, results), flush=True)
        our_names = [contender.name for contender in suite.contenders if contender.ours]
        we_failed |= any(row[name].failure for row in results.values() for name in our_names)
        if suite.is_drawn and arguments.charts:
            import chart  # Only this needs matplotlib.

            chart.draw(suite, results, arguments.charts / f"{suite.name}.svg")
    if not arguments.only or {"arenas", "arenas/counts"} & set(arguments.only):
        print(arenas.describe_counts(build))
    if not arguments.only or "sharing" in arguments.only:
        print(sharing.describe(build))
    if not arguments.only or "patterns" in arguments.only:
        print(clock.describe(build, ours[0], arguments.rounds))
    return int(we_failed)


sys.exit(main())
