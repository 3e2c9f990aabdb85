"""The registry, the API, the pages and the command line."""
