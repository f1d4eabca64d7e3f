"""Fusing several rankings of the same topics into one. It needs NumPy alone, and no index."""
