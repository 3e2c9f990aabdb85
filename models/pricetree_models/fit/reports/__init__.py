"""What training works out once for people to read: importances, surrogate trees, maps and comparables."""
