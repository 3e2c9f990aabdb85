"""What a version holds, and its archive."""
