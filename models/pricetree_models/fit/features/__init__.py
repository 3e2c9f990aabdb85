"""Fits the encoder: cross-fitted target encodings, and feature masking."""
