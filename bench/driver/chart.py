"""Draws a suite's speeds, relative to the fastest peer."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from suites import Suite
from tables import Results, milliseconds, ratio

OUR_COLOURS = ["#0b5cad", "#5aa7f0"]
PEER_COLOURS = ["#4d4d4d", "#e0a030", "#c0504d", "#6aa84f", "#8e7cc3", "#999999"]


def draw(suite: Suite, results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = figure.subplots()
    width = 0.84 / len(suite.contenders)
    our_count = sum(contender.ours for contender in suite.contenders)
    colours = OUR_COLOURS[:our_count] + PEER_COLOURS * len(suite.contenders)
    for index, (contender, colour) in enumerate(zip(suite.contenders, colours)):
        ratios = [ratio(suite, row, contender, milliseconds) for row in results.values()]
        places = [case - 0.42 + (index + 0.5) * width for case in range(len(ratios))]
        label = contender.name.replace("ours/", "libaligned on ")
        axes.bar(places, [1 / r if r else 0 for r in ratios], width, label=label, color=colour)
        for place in (place for place, r in zip(places, ratios) if not r):
            axes.text(place, 0.03, "failed", rotation=90, ha="center", size=8, color=colour)
    axes.axhline(1, color="black", linewidth=0.6, linestyle="dashed")
    axes.set_xticks(range(len(results)), list(results))
    axes.set_ylabel("speed (fastest peer = 1)")
    axes.set_title(f"{suite.title}: higher is faster", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(ncols=6, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.1))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "libaligned"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
