"""Where a table comes from, and how it becomes a plain file on this machine."""
