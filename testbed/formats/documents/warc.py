"""In a web archive, such as Common Crawl's, each page of HTML or plain text is a document."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import redirect_stderr
from itertools import count
from typing import Any

from testbed.formats.documents import limits
from testbed.formats.documents.batch import VALUE_ONLY, DocumentBatch
from testbed.formats.documents.building import RawDocument, build_batches
from testbed.formats.documents.format import Format, Remark
from testbed.formats.documents.stream import check_record_size
from testbed.formats.documents.web_page import split_page
from testbed.formats.files import Decoding
from testbed.formats.malformed import Malformed

_WITH_CONTENT = ("response", "resource", "conversion")
_HTML = ("text/html", "application/xhtml+xml", "")
_CHARSET = re.compile(rb"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_META = re.compile(rb"<meta\s[^<>]*>", re.IGNORECASE)
_META_WITHIN = 4096  # A page declares its encoding within this many bytes.


class Warc(Format):
    sequential = True

    def read(self, size: int) -> Iterator[DocumentBatch]:
        return build_batches(self._documents(), size)

    def _documents(self) -> Iterator[RawDocument]:
        from warcio.archiveiterator import WARCIterator
        from warcio.exceptions import ArchiveLoadFailed

        records = WARCIterator(self.stream.file, no_record_parse=True)
        for place in count():
            try:
                record = next(records, None)
            except ArchiveLoadFailed:
                raise Malformed(place, "no WARC record starts here. The file is damaged, or is not WARC.") from None
            if record is None:
                return
            if record.length is None:
                raise Malformed(place, "this record has no Content-Length. The file may be cut short.")
            document = self._read_record(record, records.loader, place)
            with redirect_stderr(io.StringIO()):  # warcio would print a warning of its own, and go on.
                records.read_to_end()
            if record.raw_stream.limit or records.err_count:
                raise Malformed(place, "this record's Content-Length is not its length. The file may be cut short.")
            if document:
                yield document

    def _read_record(self, record: Any, loader: Any, place: int) -> RawDocument | None:
        header = record.rec_headers.get_header
        if record.rec_type not in _WITH_CONTENT:
            return None
        content_type, status = record.content_type or "", "200"
        if record.rec_type == "response" and (not content_type or content_type.startswith("application/http")):
            try:  # warcio would parse these headers by itself only where the record has a target URI.
                http = record.http_headers = loader.load_http_headers("response", "http:", record.raw_stream, None)
                content_type, status = http.get_header("Content-Type", ""), http.get_statuscode()
            except EOFError:
                content_type = ""
        media_type = content_type.partition(";")[0].strip().lower()
        # A TREC id means that the page may have been judged, whatever the server said of it.
        if not header("WARC-TREC-ID") and not (status.startswith("2") and media_type in (*_HTML, "text/plain")):
            self.remarks.append(Remark("Redirects, errors and media other than HTML or text, skipped", 1, place))
            return None
        content = record.content_stream().read(limits.LARGEST_RECORD + 1)
        check_record_size(len(content), place)
        text = self._decode(content, content_type, place).encode(errors="replace")
        pieces = [("text", text)] if media_type == "text/plain" else split_page(text, place, self.context)
        pieces.append(("warc_date" + VALUE_ONLY, (header("WARC-Date") or "").encode(errors="replace")))
        return self._docno(record.rec_headers, place), place, pieces

    def _docno(self, headers: Any, place: int) -> bytes:
        rule = self.context.docno
        for name in [rule.key] if rule.required else [rule.key, "WARC-TREC-ID", "WARC-Record-ID"]:
            if name and (docno := headers.get_header(name)):
                return docno.strip().removeprefix("<").removesuffix(">").encode()
        raise Malformed(place, rule.describe_absence([name for name, _ in headers.headers], "headers"))

    def _decode(self, content: bytes, content_type: str, place: int) -> str:
        """Use the encoding that the server or the page declares, or else --encoding."""
        decoding = self.stream.decoding
        declarations = b" ".join([content_type.encode(), *_META.findall(content, 0, _META_WITHIN)])
        if declared := _CHARSET.search(declarations):
            try:
                "".encode(name := codecs.lookup(declared[1].decode()).name)
                decoding = Decoding(name, decoding.errors)
            except (LookupError, ValueError):
                self.remarks.append(Remark(f"Pages in an unknown encoding, read as {decoding.encoding}", 1, place))
        try:
            return content.decode(decoding.codec(), decoding.errors)
        except UnicodeDecodeError as error:
            raise decoding.failure(f"{self.stream.path}, record {place + 1:,}", error) from None
