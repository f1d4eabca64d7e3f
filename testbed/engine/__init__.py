"""The engine matches, counts and scores one batch of queries."""
