"""A message gives a number with the right form of its noun."""


def count_noun(number: int, one: str, several: str | None = None) -> str:
    """Return `1 topic` or `1,200 topics`."""
    return f"{number:,} {one if number == 1 else several or one + 's'}"
