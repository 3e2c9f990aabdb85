"""The stored forms of a fitted model, each with its one scorer: trees, dense layers, points and ranges."""
