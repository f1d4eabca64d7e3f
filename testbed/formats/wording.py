"""Numbers of things, as a message gives them."""


def counted(number: int, one: str, several: str | None = None) -> str:
    """`1 topic`, `1,200 topics`."""
    return f"{number:,} {one if number == 1 else several or one + 's'}"
