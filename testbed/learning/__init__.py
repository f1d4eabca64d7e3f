"""Feedback, rescoring, routing and clustering turn queries into queries and rankings into rankings."""
