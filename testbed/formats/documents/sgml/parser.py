"""The parser keeps the SGML kernel's scratch space and table of names, and puts its faults into words."""

import re

import numpy as np

from testbed.formats.documents import limits
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.fields import TOO_MANY_FIELDS
from testbed.formats.documents.format import ReadingContext, Remark
from testbed.formats.documents.sgml import records
from testbed.formats.documents.sgml.attributes import add_attributes
from testbed.formats.documents.sgml.entities import entity_table
from testbed.formats.documents.sgml.roles import tag_roles
from testbed.formats.documents.sgml.scanning import key_of, name_table, pattern
from testbed.formats.documents.sgml.tags import TAG
from testbed.formats.documents.stream import Chunk
from testbed.formats.malformed import Malformed
from testbed.strings import PADDING

_HALF_A_TAG = re.compile(rb"</?\w*\s*$")
_FAULTS = {
    records.UNCLOSED: "this <{0}> has no </{0}>. The file may be cut short.",
    records.UNOPENED: "this <DOCNO> is outside any record. Put <{0}> before it.",
    records.SECOND_DOCNO: "this <{0}> has a second <{1}>. A </{0}> may be missing.",
    records.TOO_MANY_TAGS: f"this <{{0}}> has more tags than the limit of {limits.MOST_TAGS:,}. Split it.",
    records.TOO_MANY_NAMES: TOO_MANY_FIELDS,
}


class SgmlParser:
    """One parser serves many chunks and files, so that its fields keep their numbers and its space is used again."""

    def __init__(self, wanted: tuple[str, ...], docno_key: str | None) -> None:
        self.fields = ["", "text", "title"]
        self.names = name_table(tag_roles(wanted, docno_key or "docno"), 4 * limits.MOST_FIELDS, columns=3)
        for number, name in enumerate(self.fields[1:], 1):
            self.names[self.names[:, records.NAME_KEY] == key_of(name), records.NAME_NUMBER] = number
        self._docno_key, self._room = docno_key, -1

    def _make_room(self, size: int) -> records.Work:
        """Return scratch space for the worst that `size` bytes can hold. Only the pages that get used take memory."""
        if size > self._room:
            self._room = room = size + size // 8
            tags = min(room // 3, limits.MOST_TAGS) + 1
            self._work = records.Work(
                self.names,
                entity_table(),
                tags=np.empty(tags, TAG),
                open_tags=np.empty((4 * tags + 4, 2), np.int64),
                name_spans=np.empty((limits.MOST_FIELDS + 1, 2), np.int64),
                pieces=np.empty((room // 4 + 1, 3), np.int64),
                records=np.empty((room // 11 + 1, 2), np.int64),
                docnos=np.empty(room + 1, np.uint8),
                text=np.empty(0, np.uint8),
            )
        return self._work

    def parse(self, chunk: Chunk, record: bytes, remarks: list[Remark]) -> DocumentBatch:
        """Read the records whose tag is `record`, and add to `remarks` if there is text between them."""
        content, size = chunk.content, len(chunk.content)
        content += bytes(PADDING)
        source, text = np.frombuffer(content, np.uint8), np.empty(1 + size + PADDING, np.uint8)
        work, fields = self._make_room(size)._replace(text=text), self.fields
        states = np.zeros(1, records.STATE)
        state = states[0]
        state["fields"] = len(fields)
        state["docno_key"] = key_of(self._docno_key or "")
        closer = pattern(b"</" + record)
        fault = records.read_records(source, size, key_of(record.decode()), closer, work, states)
        for start, end in work.name_spans[len(fields) : state["fields"]]:
            fields.append(content[start:end].decode().lower())
        if fault:
            problem = _FAULTS[fault].format(record.decode().upper(), (self._docno_key or "docno").upper())
            raise Malformed(chunk.offset + state["fault"], problem)
        if (last_tag := content.rfind(b"<")) > content.rfind(b">") and _HALF_A_TAG.match(content, last_tag, size):
            raise Malformed(chunk.offset + last_tag, "the file ends within a tag. It may be cut short.")
        if state["strays"]:
            offset = chunk.offset + int(state["first_stray"])
            remarks.append(Remark("Text between records, not indexed", int(state["strays"]), offset))
        end = state["at"]
        text[0] = text[end : end + PADDING] = 0
        found = work.records[: state["records"]]
        batch = DocumentBatch(
            text[: end + PADDING],
            work.pieces[: state["pieces"]].copy(),
            np.append(0, found[:, 1]),
            fields,
            work.docnos[: state["docnos_end"]].tobytes().split(b"\n")[:-1],
            0,
            found[:, 0] + chunk.offset,
        )
        return add_attributes(batch, chunk, self._docno_key) if state["other_attributes"] else batch


def shared_parser(context: ReadingContext, docno_key: str | None) -> SgmlParser:
    """Return this reading's parser for records whose docno is in the tag or attribute `docno_key`."""
    if (SgmlParser, docno_key) not in context.kept:
        context.kept[SgmlParser, docno_key] = SgmlParser(context.wanted, docno_key)
    return context.kept[SgmlParser, docno_key]
