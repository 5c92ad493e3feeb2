"""Boxes and arrows for the lessons' diagrams, placed in inches."""

from itertools import pairwise

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import FancyArrowPatch, Rectangle

from .plots import BLACK, GREY


def new_diagram(title: str, height: float) -> Axes:
    """A blank sheet, 9 inches wide, with (0, 0) at the bottom left."""
    ax = plt.subplots(figsize=(9, height + 0.35))[1]
    ax.set(title=title, xlim=(0, 9), ylim=(0, height))
    ax.set_axis_off()
    return ax


def draw_box(
    ax: Axes,
    x: float,
    y: float,
    text: str,
    colour: str = GREY,
    width: float = 1.5,
    height: float = 0.5,
) -> Rectangle:
    """A labelled box centred on (x, y). Hand it to `draw_arrows` to connect it."""
    corner = (x - width / 2, y - height / 2)
    box = Rectangle(corner, width, height, facecolor=to_rgba(colour, 0.2), edgecolor=colour)
    ax.add_patch(box)
    ax.text(x, y, text, ha="center", va="center", fontsize=9)
    return box


def draw_arrows(ax: Axes, *boxes: Rectangle, text: str = "", colour: str = BLACK) -> None:
    """An arrow from each box to the next, edge to edge, with an optional label above it."""
    for source, target in pairwise(boxes):
        start, end = source.get_center(), target.get_center()
        style = {"arrowstyle": "-|>", "mutation_scale": 11, "color": colour}
        ax.add_patch(FancyArrowPatch(start, end, patchA=source, patchB=target, **style))  # type: ignore[arg-type]
        x, y = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
        ax.text(x, y + 0.06, text, ha="center", va="bottom", fontsize=9, color=colour)
