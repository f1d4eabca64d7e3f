"""Scoring a batch on one rank: screen every document cheaply, then weigh the few that could reach the top k."""
