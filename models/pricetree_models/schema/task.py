"""The two things that a version predicts."""

from typing import Literal

Task = Literal["price", "category"]
"""The price is a regression, and the category a classification."""
