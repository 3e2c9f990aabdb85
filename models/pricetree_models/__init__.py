"""Listings in, fitted version out. Knows no HTTP and no SQL.

The subpackages follow the data: schema, read, encode, fit, evaluate, store, score, explain.
None imports its modules eagerly, so a command pays only for the libraries that it uses.
"""
