"""A digest of its content shows whether a file is still the one that was read or written."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from xxhash import xxh3_128

from testbed.inputs import PathLike


def digest_chunks(chunks: Iterable[bytes | memoryview]) -> str:
    digest = xxh3_128()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def digest_file(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return digest_chunks(iter(partial(file.read, 1 << 20), b""))
