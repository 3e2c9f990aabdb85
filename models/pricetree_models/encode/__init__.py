"""Validated listings, to the rows of numbers that models read."""
