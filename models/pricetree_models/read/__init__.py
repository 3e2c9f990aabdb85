"""Files as people save them, to validated listings."""
