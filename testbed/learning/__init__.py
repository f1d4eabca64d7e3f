"""Feedback, routing and clustering: they turn queries into queries and runs into runs."""
