"""A user's file is opened here, as bytes, text or Parquet, and is noted as an input."""

import codecs
import io
import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from testbed.errors import UserError
from testbed.formats.decompression import decompress
from testbed.inputs import PathLike, note_input

# These limit what `read_blocks` gives. Runs, the largest such files, shrink far less than this.
ALWAYS_READ, MOST_EXPANSION = 64 << 20, 50
LONGEST_PIPE = 2 << 30
_BLOCK = 1 << 19  # The arrays that cut this many bytes of a run into columns stay in the processor's cache.

PARQUET = b"PAR1\x15"  # The byte after the signature opens a Thrift structure, which no text has there.


class Decoding(NamedTuple):
    encoding: str = "utf-8"
    errors: str = "strict"

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Decoding":
        """Return the decoding that the settings `encoding` and `encoding_errors` ask for."""
        return cls(settings.get("encoding") or "utf-8", settings.get("encoding_errors") or "strict")

    def codec(self) -> str:
        try:
            name = codecs.lookup(self.encoding).name
            "".encode(name)  # This refuses codecs that are not for text, such as hex.
        except (LookupError, ValueError):
            raise UserError(f"unknown encoding {self.encoding!r}; try --encoding latin-1 or utf-16") from None
        return "utf-8-sig" if name == "utf-8" else name

    def failure(self, place: str, error: UnicodeDecodeError) -> UserError:
        return UserError(
            f"{place}: byte 0x{error.object[error.start]:02x} is not {self.encoding}. Name the file's encoding "
            "with --encoding (latin-1 or utf-16, say), or use --encoding-errors replace."
        )


@contextmanager
def open_bytes(path: PathLike) -> Iterator[BinaryIO]:
    """Give the file's content, decompressed whatever its name. Only a plain file's stream is seekable."""
    note_input(path)
    try:
        with Path(path).open("rb") as file, ExitStack() as cleanup:
            yield decompress(file, cleanup)
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: PathLike, error: OSError) -> UserError:
    return UserError(f"cannot read {path}: {error.strerror or error}")


def read_blocks(path: PathLike) -> Generator[bytes, None, None]:
    """Yield a file's content in blocks, and refuse one that decompresses to more than any sound file does."""
    size = 0
    with open_bytes(path) as stream:
        stored = os.fstat(stream.fileno()).st_size
        limit = max(ALWAYS_READ, MOST_EXPANSION * stored) if stored or stream.seekable() else LONGEST_PIPE
        while block := stream.read(_BLOCK):
            if (size := size + len(block)) > limit:
                raise UserError(
                    f"{path} gives more than the limit of {limit >> 20:,} MiB. If it is sound, save it as a plain file."
                )
            yield block


def decode(blocks: Iterable[bytes], path: PathLike, decoding: Decoding) -> Iterator[str]:
    """Yield a file's text in pieces that may end anywhere."""
    line = 1
    try:
        for text in codecs.iterdecode(blocks, decoding.codec(), decoding.errors):
            line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(decoding.codec(), "replace").count("\n")
        raise decoding.failure(f"{path}:{line}", error) from None
    except UnicodeError as error:
        raise UserError(f"{path}: {error}. Name the byte order too, as in --encoding utf-16-le.") from None


def decode_blocks(blocks: Iterable[bytes], path: PathLike, decoding: Decoding) -> Iterator[str]:
    """Yield a file's text in pieces of whole lines, with plain newlines."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    unfinished: list[str] = []
    for piece in decode(blocks, path, decoding):
        lines, newline, rest = newlines.decode(piece).rpartition("\n")
        if newline:
            yield "".join([*unfinished, lines, newline])
            unfinished.clear()
        unfinished.append(rest)
    yield "".join([*unfinished, newlines.decode("", final=True)])


def read_text(path: PathLike, decoding: Decoding) -> str:
    """Read a whole file of modest size, with plain newlines."""
    content = b"".join(read_blocks(path))
    if content.startswith(PARQUET):
        raise UserError(f"{path} is a Parquet file, not text. Save it as TSV.")
    return "".join(decode_blocks([content], path, decoding))


@contextmanager
def open_parquet(file: BinaryIO, path: PathLike) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise UserError(f"{path} is a Parquet file, which needs pyarrow: pip install '.[parquet]'") from None
    try:
        # Without a buffer of its own, pyarrow would hold a whole row group, which may be the whole file.
        yield pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{path}: this Parquet file is damaged or cut short ({error}). Fetch it again.") from None
