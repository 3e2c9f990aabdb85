"""Trees in words: a listing's decision path, and the summary tree as nodes and as rules."""
