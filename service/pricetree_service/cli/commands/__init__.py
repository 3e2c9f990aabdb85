"""The commands, each module with a Typer app of its own."""
