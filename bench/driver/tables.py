"""Formats a suite's results as Markdown tables."""

import statistics
from collections.abc import Callable

from contenders import Contender
from measure import Result
from suites import Suite

# By case name, then by contender name.
Results = dict[str, dict[str, Result]]
Metric = Callable[[Result], float]


def milliseconds(result: Result) -> float:
    return result.seconds * 1000


def mebibytes(result: Result) -> float:
    return result.peak_mib


def ratio(suite: Suite, row: dict[str, Result], of: Contender, metric: Metric) -> float | None:
    """None if the contender or its baseline has no figure."""
    if suite.baseline == "best":
        names = [contender.name for contender in suite.contenders if not contender.ours]
    else:
        names = [suite.baseline]
    figures = [metric(row[name]) for name in names if name in row and not row[name].failure]
    if not figures or row[of.name].failure:
        return None
    baseline = statistics.median(figures) if metric is mebibytes else min(figures)
    return metric(row[of.name]) / baseline


def cell(suite: Suite, row: dict[str, Result], of: Contender, metric: Metric) -> str:
    if row[of.name].failure:
        return "failed"
    figure = metric(row[of.name])
    text = f"{figure:.{0 if figure >= 100 else 1 if figure >= 2 else 2}f}"
    relative = ratio(suite, row, of, metric)
    return f"{text} ({relative:.2f})" if of.ours and relative else text


def mean_cell(suite: Suite, results: Results, of: Contender, metric: Metric) -> str:
    ratios = [ratio(suite, row, of, metric) for row in results.values()]
    return f"({statistics.geometric_mean(filter(None, ratios)):.2f})" if all(ratios) else ""


def table(suite: Suite, results: Results, unit: str, metric: Metric) -> str:
    rows = [[unit, *(contender.name for contender in suite.contenders)]]
    for case, row in results.items():
        rows.append([case, *(cell(suite, row, of, metric) for of in suite.contenders)])
    if len(results) > 4:
        means = (mean_cell(suite, results, of, metric) for of in suite.contenders)
        rows.append(["geometric mean", *means])
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def describe(suite: Suite, results: Results) -> str:
    baselines = {"best": "the fastest peer, and to the peers' median memory,"}
    peers = [contender.name for contender in suite.contenders if not contender.ours]
    baseline = peers[0] if len(peers) == 1 else baselines.get(suite.baseline, suite.baseline)
    parts = [f"### {suite.title}", f"Ratios to {baseline} are in brackets."]
    if suite.shows_time:
        parts.append(table(suite, results, "time, ms", milliseconds))
    if suite.shows_memory:
        parts.append(table(suite, results, "peak, MiB", mebibytes))
    for case, row in results.items():
        parts += [f"{name} failed {case}: {r.failure}." for name, r in row.items() if r.failure]
    return "\n\n".join(parts) + "\n"
