"""What a column holds, from the words of its name and from its values."""
