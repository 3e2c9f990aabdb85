"""Training. Libraries fit the models, which are then lowered to plain arrays."""
