"""JSON objects, one a line as BEIR and Anserini have them, or else in an array or spread over lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import BatchBuilder
from testbed.formats.documents.format import LINE_END, Chunk, Context, Format, Malformed
from testbed.formats.documents.mappings import add_mapping, plan_for

_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_NOT_IN_LINES = re.compile(rb"\s*(?:\[|\{[ \t\r]*\n)")
_BETWEEN_OBJECTS = re.compile(r"[\s,\ufeff\x1a]*")


class _Decimal(float):
    """A number that remembers its spelling, since the docno 1.10 is not 1.1."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


_LENIENT = json.JSONDecoder(parse_float=_Decimal, strict=False)


def _objects(content: bytes | bytearray, offset: int) -> Iterator[tuple[Any, int]]:
    """The slow way, with each object's offset. Unlike orjson it takes NaN, half a surrogate pair and huge integers."""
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
        if isinstance(document, dict) and isinstance(
            docno := document.get(key := plan_for(tuple(document))[0]), _Decimal
        ):
            document[key] = docno.spelling
        yield document, offset
    if in_array:
        raise Malformed(offset, "the array has no ] after this. The file may be cut short.")


class JsonLines(Format):
    def __init__(self, head: bytes, name: str, context: Context) -> None:
        super().__init__(head, name, context)
        self.boundary = None if _NOT_IN_LINES.match(head) else LINE_END

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(_START.match(head))

    def parse(self, chunk: Chunk) -> DocumentBatch:
        builder, context = BatchBuilder(), self.context
        content, start = chunk.content, 0
        view = memoryview(content)
        while start < len(content):
            end = (content.find(b"\n", start) + 1 if self.boundary else 0) or len(content)
            try:
                add_mapping(builder, orjson.loads(view[start:end]), chunk.offset + start, context)
            except (orjson.JSONDecodeError, Malformed):  # a true fault comes again, better described
                for document, offset in _objects(content[start:end], chunk.offset + start):
                    add_mapping(builder, document, offset, context)
            start = end
        return builder.finish()
