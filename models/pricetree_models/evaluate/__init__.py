"""How good a version is: its metrics, drift on newer files, and the promotion gate."""
