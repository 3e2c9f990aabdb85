"""The promotion gate: whether a new version may replace the live one. `objections.py` decides."""
