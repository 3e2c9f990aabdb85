"""The colours of pictures. Teal and orange stay apart for colour-blind readers too."""

import numpy as np

SERIES = ("#0f766e", "#c2410c", "#4f46e5", "#a16207", "#be185d", "#0369a1", "#4d7c0f", "#7e22ce", "#57534e", "#b91c1c")
SHADES = ((236, 247, 244), (110, 200, 184), (15, 118, 110), (8, 56, 56))
OPPOSITES = ((194, 65, 12), (240, 238, 232), (15, 118, 110))


def blend(stops: tuple[tuple[int, int, int], ...], share: float) -> str:
    channels = (np.interp(share, np.linspace(0, 1, len(stops)), channel) for channel in zip(*stops, strict=True))
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)
