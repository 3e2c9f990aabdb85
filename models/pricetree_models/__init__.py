"""Listings in, fitted version out. Knows no HTTP and no SQL.

Each subpackage imports only those before it: schema, encode, read, forms, store, score, explain, evaluate, served,
fit, compare. None imports its modules eagerly, so a command pays only for the libraries that it uses.
"""
