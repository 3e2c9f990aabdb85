"""Each algorithm, from `TrainingData` to a stored estimator. `specs.py` lists them."""
