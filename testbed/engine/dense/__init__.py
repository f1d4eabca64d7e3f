"""Exact search of dense vectors: a screen over their bytes, and then float64 for the few that survive."""
