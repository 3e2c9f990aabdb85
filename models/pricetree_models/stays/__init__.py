"""Prices the nights of a stay, from a listing's typical night and its version's curves by date."""
