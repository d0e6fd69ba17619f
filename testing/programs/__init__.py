"""Checks that take long, or need a GPU to themselves. docs/testing.md lists them."""
