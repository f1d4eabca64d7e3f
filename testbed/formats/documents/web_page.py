"""A page of HTML is read as one SGML record, whether it is a file or a part of another format."""

import re

from testbed.formats.documents.format import ReadingContext
from testbed.formats.documents.plain_text import PlainText
from testbed.formats.documents.sgml.parser import shared_parser
from testbed.formats.documents.stream import Chunk
from testbed.formats.malformed import Malformed

# No page has tags with these names, so nothing in it can end the record or pass for its docno.
_RECORD, _DOCNO_TAG = b"webpagefile", "webpagedocno"
_OPENING = re.compile(rb"\s*(?:<!--.*?-->\s*)*+<(?:!doctype\s+)?html[\s>]", re.IGNORECASE | re.DOTALL)


def split_page(page: bytes | bytearray, place: int, context: ReadingContext) -> list[tuple[str, bytes]]:
    """Return the (field, text) pieces of a page in UTF-8, without its markup."""
    record = bytearray().join([b"<%b>\n<html>\n" % _RECORD, page, b"\n</%b>" % _RECORD])
    try:
        batch = shared_parser(context, _DOCNO_TAG).parse(Chunk(record, 0), _RECORD, [])
    except Malformed:
        raise Malformed(place, "this page has too many tags. Split it, or read it with --format text.") from None
    return [(batch.fields[field], batch.text[start:end].tobytes()) for start, end, field in batch.pieces.tolist()]


class WebPage(PlainText):
    kind = "HTML"

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(_OPENING.match(head))

    def split_fields(self, content: bytearray) -> list[tuple[str, bytes]]:
        return split_page(content, 0, self.context)
