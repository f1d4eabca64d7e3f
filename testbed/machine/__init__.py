"""This package starts the ranks, carries their collectives, and ends them together if one fails."""
