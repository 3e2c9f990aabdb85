"""The stored forms, each with its one scorer, and the answer to a request."""
