"""Reads `--calendar`: dated prices of the listings, and from them each listing's typical night."""
