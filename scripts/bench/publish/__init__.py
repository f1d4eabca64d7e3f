"""Turns saved results into the tables of docs/benchmarks.md and the chart in the README."""
