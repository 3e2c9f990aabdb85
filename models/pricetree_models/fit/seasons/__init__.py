"""Fits the curves by date. `fit_seasons.py` lists the stages."""
