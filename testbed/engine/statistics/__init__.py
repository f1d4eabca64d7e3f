"""Traversals find at run time the counts that a model is shown."""
