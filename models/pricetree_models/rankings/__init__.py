"""Studies of a dataset that store nothing: the leaderboard of algorithms, and the ranking of splits."""
