"""Weighting models: the interface, and one short module a model."""
