"""The colours of pictures. Teal and orange stay apart for colour-blind readers too."""

import numpy as np

ColourScale = tuple[tuple[int, int, int], ...]
"""Evenly spaced stops, each as red, green and blue."""

TEAL = "#0f766e"
ORANGE = "#c2410c"
CATEGORICAL = (TEAL, ORANGE, "#4f46e5", "#a16207", "#be185d", "#0369a1", "#4d7c0f", "#7e22ce", "#57534e", "#b91c1c")
SEQUENTIAL: ColourScale = ((236, 247, 244), (110, 200, 184), (15, 118, 110), (8, 56, 56))  # Pale to dark teal.
DIVERGING: ColourScale = ((194, 65, 12), (240, 238, 232), (15, 118, 110))  # Orange, through grey, to teal.


def colour_at(scale: ColourScale, position: float) -> str:
    """As #rrggbb. The scale runs from 0 to 1, and a position beyond it gets the colour of the nearer end."""
    stop_positions = np.linspace(0, 1, len(scale))
    channels = [np.interp(position, stop_positions, channel) for channel in zip(*scale, strict=True)]
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)
