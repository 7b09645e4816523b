"""A package, so that its conftest and helpers cannot be taken for those of tests/python."""
