"""Training. Libraries fit the models, which are then converted to plain arrays."""
