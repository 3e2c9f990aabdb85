"""From a listing, or a file of them, to its prediction: the domain check, the pricer and the answer's shape."""
