"""The chart in docs/performance.md."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

OURS, OTHERS = "#1f6feb", "#9aa4af"


def draw(panels: dict[str, dict[str, float]], path: Path) -> None:
    """Each panel has a title, and the rows a second of each engine, geosluice's first."""
    bars = [len(rates) for rates in panels.values()]
    figure = Figure(figsize=(7.5, 0.32 * sum(bars) + 0.6 * len(bars) + 0.3), layout="constrained")
    grid = figure.subplots(len(bars), sharex=True, squeeze=False, height_ratios=bars)
    for (title, rates), axes in zip(panels.items(), grid.flat, strict=True):
        colours = [OURS] + [OTHERS] * (len(rates) - 1)
        drawn = axes.barh(list(rates), [rate / 1e6 for rate in rates.values()], color=colours)
        axes.bar_label(drawn, fmt="%.2f", padding=3)
        axes.set_title(title, loc="left", fontsize=11)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    grid.flat[-1].set_xlabel("Million events a second")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
