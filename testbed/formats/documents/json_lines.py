"""JSON objects come one a line, as BEIR and Anserini have them, or else in an array or spread over lines."""

import io
import re
from collections.abc import Iterator
from itertools import starmap
from typing import Any

import orjson

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import RawDocument, build_batch
from testbed.formats.documents.format import LINE_END, Format, ReadingContext
from testbed.formats.documents.mappings import MappingReader
from testbed.formats.documents.stream import Chunk, TextStream
from testbed.formats.documents.vector_lines import OPENING, VectorLines
from testbed.formats.json_values import json_values
from testbed.formats.malformed import Malformed

_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_NOT_IN_LINES = re.compile(rb"\s*(?:\[|\{[ \t\r]*\n)")


def _may_repeat_a_key(line: bytes | bytearray, document: dict[str, Any]) -> bool:
    """orjson keeps only the last of a repeated key, and so loses a colon."""
    colons = line.count(b":")
    keys = len(document) + sum(len(value) for value in document.values() if isinstance(value, dict))
    return colons != keys and colons != orjson.dumps(document).count(b":")


class JsonLines(Format):
    def __init__(self, stream: TextStream, name: str, context: ReadingContext) -> None:
        super().__init__(stream, name, context)
        self.boundary = None if _NOT_IN_LINES.match(stream.head) else LINE_END
        self._mappings = MappingReader(context, self.remarks)

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(_START.match(head))

    def parse(self, chunk: Chunk) -> DocumentBatch:
        return build_batch(filter(None, self._documents(chunk)))

    def _documents(self, chunk: Chunk) -> Iterator[RawDocument | None]:
        offset, read = chunk.offset, self._mappings.read
        vectors = VectorLines() if self.context.reads_vectors and OPENING.search(chunk.content, 0, 1 << 16) else None
        for line in io.BytesIO(chunk.content) if self.boundary else [chunk.content]:
            try:
                rest, parsed = vectors.parse(line) if vectors else (line, orjson.loads(line))
                document = read(offset, parsed)
                if (
                    document
                    and isinstance(parsed.get("vector") or parsed.get("toks"), dict)
                    and _may_repeat_a_key(rest, parsed)
                ):
                    raise Malformed(offset, "a key comes twice")
                yield document
            except (orjson.JSONDecodeError, orjson.JSONEncodeError, Malformed):
                # The slower parser takes arrays, NaN and ids such as 1.10, and names a repeated key.
                yield from starmap(read, json_values(line.decode(), offset, lambda text: len(text.encode())))
            offset += len(line)
