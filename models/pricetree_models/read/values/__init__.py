"""Cells as people write them, to values: numbers, ratings, currencies and dates."""
