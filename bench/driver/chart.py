"""Draws a suite's time and memory, relative to their baselines."""

from itertools import cycle
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from measure import Result
from suites import Suite
from tables import Metric, Results, baseline_name, mean_ratio, mebibytes, milliseconds, ratio
from tables import traced

OUR_COLOURS = ["#0b5cad", "#5aa7f0"]
PEER_COLOURS = ["#4d4d4d", "#e8b04a", "#d0706c", "#86ba6e", "#a898d4", "#b5b5b5", "#a67c52"]
# A longer bar is cut off here, and carries its figure.
TALLEST = 2.0
MOST_NAMED_CASES = 20


def colours(suite: Suite) -> list[str]:
    ours, peers = cycle(OUR_COLOURS), cycle(PEER_COLOURS)
    return [next(ours if contender.ours else peers) for contender in suite.contenders]


def label(suite: Suite, name: str) -> str:
    backends = sum(contender.name.startswith("ours/") for contender in suite.contenders)
    if name.startswith("ours/") and backends == 1:
        return "libaligned"
    return name.replace("ours/", "libaligned on ")


def entitle(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", size=11, weight="bold")
    axes.spines[["top", "right"]].set_visible(False)


def draw_bars(axes: Axes, suite: Suite, results: Results, metric: Metric) -> None:
    # The means' bars are wider, since each carries its figure.
    centres = [*range(len(results)), len(results) + 0.35]
    widths = [span / len(suite.contenders) for span in [0.82] * len(results) + [1.5]]
    for index, (contender, colour) in enumerate(zip(suite.contenders, colours(suite))):
        ratios = [ratio(suite, row, contender, metric) for row in results.values()]
        ratios.append(mean_ratio(suite, results, contender, metric))
        shift = index - (len(suite.contenders) - 1) / 2
        places = [centre + shift * width for centre, width in zip(centres, widths)]
        heights = [min(r or 0, TALLEST) for r in ratios]
        axes.bar(places, heights, widths, label=label(suite, contender.name), color=colour)
        for place, height, r in zip(places, heights, ratios):
            if not r:
                axes.text(place, 0.03, "failed", rotation=90, ha="center", size=7)
            elif r > TALLEST or contender.ours or place == places[-1]:
                text = f"{r:.2f}" if r < 10 else f"{r:.0f}"
                weight = "bold" if contender.ours else "normal"
                axes.text(
                    place, height + 0.03, text, rotation=90, ha="center", size=7, weight=weight
                )
    axes.axhline(1, color="black", linewidth=0.6, linestyle="dashed")
    axes.axvspan(len(results) - 0.5, len(results) + 1.2, color="#f0f0f0", zorder=0)
    names = [*results, "geometric mean"]
    if len(results) > 13:
        names = [name.replace("-", "\n").replace(" ", "\n") for name in names]
    axes.set_xticks(centres, names, size=8.5)
    axes.set_xlim(-0.55, len(results) + 1.2)
    # The margin holds the figures above the bars.
    axes.margins(y=0.18)


def draw_traces(axes: Axes, suite: Suite, row: dict[str, Result]) -> None:
    for contender, colour in zip(suite.contenders, colours(suite)):
        if trace := row[contender.name].trace:
            axes.plot(
                *zip(*trace),
                color=colour,
                linewidth=2.4 if contender.ours else 1.4,
                zorder=3 if contender.ours else 2,
                label=f"{label(suite, contender.name)}: {trace[-1][1]:.0f}",
            )
    axes.set(xlabel="seconds", xlim=(0, None), ylim=(0, None))
    axes.legend(title="MiB at the end", frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))


def draw_dots(axes: Axes, suite: Suite, results: Results) -> None:
    """For a suite with too many cases to name: one dot for each."""
    ours = suite.contenders[0]
    for name, row in results.items():
        time, memory = ratio(suite, row, ours, milliseconds), ratio(suite, row, ours, mebibytes)
        if time and memory:
            axes.scatter(time, memory, s=14, color=OUR_COLOURS[0])
            if max(time, memory) > 1.5:
                axes.annotate(f" {name}", (time, memory), size=7)
    axes.axhline(1, color="black", linewidth=0.6, linestyle="dashed")
    axes.axvline(1, color="black", linewidth=0.6, linestyle="dashed")
    axes.set_xlabel(f"time ({baseline_name(suite, milliseconds)} = 1)")
    axes.set_ylabel(f"peak memory ({baseline_name(suite, mebibytes)} = 1)")


def draw_panels(figure: Figure, suite: Suite, results: Results) -> None:
    traces = traced(results)
    figure.set_size_inches(11, 5.8 + 2.7 * len(traces))
    # Subfigures keep one panel's legend from narrowing the others.
    times, peaks, *others = (part.subplots() for part in figure.subfigures(2 + len(traces), 1))
    for axes, title, metric in ((times, "Time", milliseconds), (peaks, "Peak memory", mebibytes)):
        draw_bars(axes, suite, results, metric)
        entitle(axes, f"{title} ({baseline_name(suite, metric)} = 1)")
    columns = min(len(suite.contenders), 8)
    times.legend(ncols=columns, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.12))
    for axes, (case, row) in zip(others, traces.items()):
        draw_traces(axes, suite, row)
        entitle(axes, f"Resident memory of the {case}, MiB: a burst of load, then light traffic")


def draw(suite: Suite, results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 5), layout="constrained")
    figure.suptitle(f"{suite.title}: lower is better", x=0.01, ha="left")
    if len(results) > MOST_NAMED_CASES:
        draw_dots(figure.subplots(), suite, results)
    else:
        draw_panels(figure, suite, results)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "libaligned"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
