"""The counts that a model is shown, which traversals find at run time."""
