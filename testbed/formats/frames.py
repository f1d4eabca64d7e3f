"""Data frames and their missing values are recognised without importing pandas."""


def is_frame(source: object) -> bool:
    return hasattr(source, "itertuples")


def is_missing(value: object) -> bool:
    """pandas has NaN, or else NA, where a value is missing."""
    return value is None or (isinstance(value, float) and value != value) or type(value).__name__ == "NAType"
