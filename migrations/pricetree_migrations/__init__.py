"""Alembic revisions of the registry's tables. They import no application code."""

HEAD = "0001"
"""The newest revision. A database that is already there is opened without importing Alembic."""
