"""Ranks, launching, collectives, the top-k reduction and failure."""
