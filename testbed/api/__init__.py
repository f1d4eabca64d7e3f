"""The index as Python programs see it."""
