"""Traversals and the scoring of a batch."""
