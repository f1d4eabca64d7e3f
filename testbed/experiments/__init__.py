"""Runs are evaluated, compared, swept over grids and organised into experiments."""
