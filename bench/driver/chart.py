"""Draws a suite's time and memory, relative to its baseline."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from suites import Suite
from tables import Metric, Results, mebibytes, milliseconds, ratio

OUR_COLOURS = ["#0b5cad", "#5aa7f0"]
PEER_COLOURS = ["#4d4d4d", "#e0a030", "#c0504d", "#6aa84f", "#8e7cc3", "#999999"]
# A longer bar is cut off here, and carries its figure.
TALLEST = 2.5


def draw_bars(axes: Axes, suite: Suite, results: Results, metric: Metric) -> None:
    width = 0.84 / len(suite.contenders)
    our_count = sum(contender.ours for contender in suite.contenders)
    colours = OUR_COLOURS[:our_count] + PEER_COLOURS * len(suite.contenders)
    for index, (contender, colour) in enumerate(zip(suite.contenders, colours)):
        ratios = [ratio(suite, row, contender, metric) for row in results.values()]
        places = [case - 0.42 + (index + 0.5) * width for case in range(len(ratios))]
        label = contender.name.replace("ours/", "libaligned on ")
        axes.bar(places, [min(r or 0, TALLEST) for r in ratios], width, label=label, color=colour)
        for place, r in zip(places, ratios):
            if not r:
                axes.text(place, 0.03, "failed", rotation=90, ha="center", size=7, color=colour)
            elif r > TALLEST or contender.ours:
                text = f"{r:.2f}" if r < 10 else f"{r:.0f}"
                axes.text(place, min(r, TALLEST) + 0.03, text, rotation=90, ha="center", size=7)
    axes.axhline(1, color="black", linewidth=0.6, linestyle="dashed")
    axes.set_xticks(range(len(results)), list(results), size=9)
    axes.spines[["top", "right"]].set_visible(False)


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
    axes.set_xlabel(f"time ({suite.baseline} = 1)")
    axes.set_ylabel(f"peak memory ({suite.baseline} = 1)")


def draw(suite: Suite, results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 5), layout="constrained")
    figure.suptitle(f"{suite.title}: lower is better", x=0.01, ha="left")
    if len(results) > 12:
        draw_dots(figure.subplots(), suite, results)
    else:
        times, peaks = figure.subplots(2, 1)
        draw_bars(times, suite, results, milliseconds)
        draw_bars(peaks, suite, results, mebibytes)
        times.set_ylabel("time (fastest peer = 1)")
        peaks.set_ylabel("memory (median peer = 1)")
        peaks.legend(ncols=4, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.15))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "libaligned"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
