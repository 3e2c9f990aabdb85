"""Each algorithm, from `Training` to a stored form. `table` lists them."""
