"""This package is the index as Python programs see it."""
