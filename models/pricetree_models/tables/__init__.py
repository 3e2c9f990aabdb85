"""A file or a frame through one version. `job.py` runs it, and each question has a module of its name."""
