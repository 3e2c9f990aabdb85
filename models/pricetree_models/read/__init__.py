"""Files as people save them, to validated listings. docs/architecture.md follows one row through these modules.

There are two ways in:

- `reader.open_reader` streams a file through a version's schema, to be priced.
- `training_set.read_dataset` chooses a schema, and gathers whole files into a `Dataset`, to be learned from.
"""
