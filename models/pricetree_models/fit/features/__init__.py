"""Fits the encoder: cross-fitted target encodings, the nearby price level, and feature masking."""
