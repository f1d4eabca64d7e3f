"""A setting that names a file, perhaps with parameters: FILE, or FILE:key=value,key=value."""

from pathlib import Path


def file_and_pairs(text: str) -> tuple[str, str]:
    """A file whose own name looks like that has no parameters."""
    file, colon, pairs = text.rpartition(":")
    return (file, pairs) if colon and "=" in pairs and not Path(text).exists() else (text, "")
