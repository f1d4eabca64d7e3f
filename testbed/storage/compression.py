"""Zstandard compresses the stored texts and the structure. It is imported only when one of those is needed."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zstandard import ZstdCompressor, ZstdDecompressor


class _Zstandard(threading.local):
    """Each thread keeps its own contexts, as making one costs more than a small frame does."""

    @cached_property
    def compressor(self) -> "ZstdCompressor":
        from zstandard import ZstdCompressor

        return ZstdCompressor(level=1)

    @cached_property
    def decompressor(self) -> "ZstdDecompressor":
        from zstandard import ZstdDecompressor

        return ZstdDecompressor()


_ZSTANDARD = _Zstandard()


def compress(content: memoryview) -> bytes:
    return _ZSTANDARD.compressor.compress(content)


def decompress(frame: memoryview) -> bytes:
    return _ZSTANDARD.decompressor.decompress(frame)
