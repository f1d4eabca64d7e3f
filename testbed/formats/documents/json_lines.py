"""JSON objects, one a line as BEIR and Anserini have them, or else in an array or spread over lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import BatchBuilder
from testbed.formats.documents.format import LINE_END, Context, Format
from testbed.formats.documents.mappings import MappingReader, SpeltNumber
from testbed.formats.documents.stream import Chunk, Malformed, TextStream

_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_NOT_IN_LINES = re.compile(rb"\s*(?:\[|\{[ \t\r]*\n)")
_BETWEEN_OBJECTS = re.compile(r"[\s,\ufeff\x1a]*")
_LENIENT = json.JSONDecoder(parse_float=SpeltNumber, strict=False)


def _objects(content: bytes | bytearray, offset: int) -> Iterator[tuple[Any, int]]:
    """Yield each object with its offset. This is slower than orjson, but takes NaN and half a surrogate pair."""
    text = content.decode()
    at = counted = 0
    in_array = False
    while (at := _BETWEEN_OBJECTS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if text[at] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        offset, counted = offset + len(text[counted:at].encode()), at
        try:
            document, at = _LENIENT.raw_decode(text, at)
        except json.JSONDecodeError as error:
            problem = f"this is not JSON ({error.msg.removesuffix(' at')} at column {error.colno}). Is it cut short?"
            raise Malformed(offset + len(text[counted : error.pos].encode()), problem) from None
        except (RecursionError, ValueError):
            raise Malformed(offset, "this JSON is nested too deeply, or has a number too long to read.") from None
        yield document, offset
    if in_array:
        raise Malformed(offset, "the array has no ] after this. The file may be cut short.")


class JsonLines(Format):
    def __init__(self, stream: TextStream, name: str, context: Context) -> None:
        super().__init__(stream, name, context)
        self.boundary = None if _NOT_IN_LINES.match(stream.head) else LINE_END
        self._mappings = MappingReader(context, self.remarks)

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(_START.match(head))

    def parse(self, chunk: Chunk) -> DocumentBatch:
        builder, add = BatchBuilder(), self._mappings.add
        content, start = chunk.content, 0
        view = memoryview(content)
        while start < len(content):
            end = (content.find(b"\n", start) + 1 if self.boundary else 0) or len(content)
            try:
                add(builder, orjson.loads(view[start:end]), chunk.offset + start)
            except (orjson.JSONDecodeError, Malformed):  # A true fault comes again, better described.
                for document, offset in _objects(content[start:end], chunk.offset + start):
                    add(builder, document, offset)
            start = end
        return builder.finish()
