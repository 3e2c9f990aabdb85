"""The prior: how one is fitted on many markets, and how one market starts from it."""
