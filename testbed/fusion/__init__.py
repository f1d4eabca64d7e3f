"""Fusion makes one ranking of several. It needs NumPy alone, and no index."""
