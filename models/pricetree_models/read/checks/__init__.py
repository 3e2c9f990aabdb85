"""What the rows show only together: a file of the wrong kind, leaks, stray positions and unmarked studios."""
