"""The root of well-formed XML is one document, unless it is a list of records that each have a docno."""

import html.entities
import re
from collections.abc import Iterator
from itertools import groupby
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from testbed.errors import UserError
from testbed.formats.documents.batch import VALUE_ONLY, DocumentBatch
from testbed.formats.documents.building import RawDocument, build_batches
from testbed.formats.documents.fields import canonical, is_title_or_text
from testbed.formats.documents.format import Format, Remark
from testbed.formats.documents.plain_text import docno_of
from testbed.formats.documents.sgml.roles import BLOCK, INLINE, LINE_BREAK, SCRIPT, tag_roles
from testbed.formats.documents.stream import check_record_size
from testbed.formats.malformed import Malformed

_ROLES = tag_roles(()) | dict.fromkeys(["sec", "section", "chapter", "paragraph", "sentence"], BLOCK)
_PARTS_OF_TEXT = {name for name, role in _ROLES.items() if role in (INLINE, BLOCK, LINE_BREAK)} - {"article"}
_INDENT = re.compile(r"\n[ \t]+")


def _local_name(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _has_own_text(element: Element) -> bool:
    return any(text and text.strip() for text in (element.text, *(child.tail for child in element)))


class Xml(Format):
    sequential = True

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(b"<?xml")

    def read(self, size: int) -> Iterator[DocumentBatch]:
        return build_batches(self._documents(), size)

    def _documents(self) -> Iterator[RawDocument]:
        """The root's children are held only until two of them show that it is a list."""
        held: list[tuple[Element, int]] = []
        record_tag, tags_with_docno, has_title_or_text = None, set(), False
        for child, offset in self._children():
            held.append((child, offset))
            if not record_tag:
                has_title_or_text |= is_title_or_text(child.tag)
                if self._is_record(child) and (self.context.docno.required or not has_title_or_text):
                    record_tag = child.tag if child.tag in tags_with_docno else None
                    tags_with_docno.add(child.tag)
            if record_tag:
                yield from self._read_list(held, record_tag)
                held.clear()
                self._root.clear()
                self._held_from = offset
        if record_tag:
            return
        children = list(self._root)
        alike = len({child.tag for child in children}) == 1 and children[0].tag not in _PARTS_OF_TEXT
        if alike and (tags_with_docno or (len(children) > 1 and all(map(len, children)))):
            yield from self._read_list(held, children[0].tag)
        else:
            self.remarks.append(Remark("XML, one document a file", 1, 0))
            yield self._read_document(self._root, 0, docno_of(self.name))

    def _children(self) -> Iterator[tuple[Element, int]]:
        """Parse the file, and yield each child of the root with its offset once it is complete."""
        # The file's declaration names its encoding, unless an option has had it turned into UTF-8 already.
        parser, tree = expat.ParserCreate(None if self.stream.as_stored else "utf-8"), TreeBuilder()
        starts: list[int] = []
        complete: list[tuple[Element, int]] = []

        def start(name: str, attributes: dict[str, str]) -> None:
            element = tree.start(_local_name(name), {_local_name(key): value for key, value in attributes.items()})
            if not starts:
                self._root = element
            starts.append(parser.CurrentByteIndex)

        def end(name: str) -> None:
            element, offset = tree.end(_local_name(name)), starts.pop()
            if len(starts) == 1:
                complete.append((element, offset))

        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, tree.data
        # No DTD or other file is ever fetched. An entity that one would define is looked up among HTML's instead.
        parser.UseForeignDTD(True)
        parser.SkippedEntityHandler = lambda name, _: tree.data(html.entities.html5.get(f"{name};", " "))
        self._held_from = done = 0
        try:
            for block in self.stream.blocks():
                parser.Parse(block)
                yield from complete
                complete.clear()
                check_record_size((done := done + len(block)) - self._held_from, self._held_from)
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise UserError(
                f"{self.stream.path}:{error.lineno}: this is not well-formed XML ({expat.ErrorString(error.code)}). "
                "Mend it or name its --encoding. To read it as it is, give --format html if it is one document, "
                "or --format trec if it is a list of records with docnos."
            ) from None
        except (LookupError, ValueError) as error:
            raise UserError(f"{self.stream.path}:1: {error}. Name the file's encoding with --encoding.") from None
        yield from complete

    def _is_record(self, element: Element) -> bool:
        """Paragraphs and sections have ids too, but they are records only if --docno asks for those."""
        may_be_one = self.context.docno.required or element.tag not in _PARTS_OF_TEXT
        return may_be_one and self._find_docno(element) is not None

    def _find_docno(self, record: Element) -> tuple[str, Element | str] | None:
        """Return the docno, and the element or attribute that holds it. A key that the user names may lie deep."""
        rule = self.context.docno
        deep = next((inner for inner in record.iter(rule.key) if inner is not record), None) if rule.key else None
        leaves = {child.tag: child for child in reversed(record) if not len(child)}
        holders = leaves | ({deep.tag: deep} if deep is not None else {})
        if not (key := rule.find([*record.attrib, *holders])):
            return None
        return (record.attrib[key], key) if key in record.attrib else ("".join(holders[key].itertext()), holders[key])

    def _read_list(self, children: list[tuple[Element, int]], record_tag: str) -> Iterator[RawDocument]:
        for child, offset in children:
            if child.tag == record_tag or self._is_record(child):
                yield self._read_document(child, offset)
            elif any(map(str.strip, child.itertext())):
                self.remarks.append(Remark("Text between records, not indexed", 1, offset))

    def _read_document(self, record: Element, offset: int, path_docno: bytes | None = None) -> RawDocument:
        rule = self.context.docno
        if found := self._find_docno(record):
            docno, holder = found[0].strip().encode(), found[1]
        elif path_docno and not rule.required:
            docno, holder = path_docno, ""
        else:
            names = dict.fromkeys([*record.attrib, *(inner.tag for inner in record.iter() if inner is not record)])
            raise Malformed(offset, rule.describe_absence(list(names), f"tags of this <{record.tag}>"))
        texts = [
            (name, text)
            for name, text in record.attrib.items()
            if name != holder and (is_title_or_text(name) or name in self.context.wanted)
        ]
        try:
            _FieldWalk(texts, self.context.wanted, holder).visit(record, "text", is_top=True)
        except RecursionError:
            raise Malformed(offset, "this XML is nested too deeply. Flatten it, or use --format html.") from None
        pieces = [(field, "".join(text for _, text in group)) for field, group in groupby(texts, lambda pair: pair[0])]
        pieces += [(name + VALUE_ONLY, text) for name, text in record.attrib.items() if name != holder]
        return (
            docno,
            offset,
            [(field, _INDENT.sub("\n", text).strip().encode()) for field, text in pieces if text.strip()],
        )


class _FieldWalk:
    """It adds the text of an element to `texts` in reading order, as (field, text) pairs."""

    def __init__(self, texts: list[tuple[str, str]], wanted: tuple[str, ...], docno_holder: Element | str) -> None:
        self._texts, self._wanted, self._docno_holder = texts, wanted, docno_holder
        self._has_title = any(canonical(field) == "title" for field, _ in texts)

    def visit(self, element: Element, field: str, is_top: bool = False) -> None:
        is_prose = _has_own_text(element)
        self._texts.append((field, element.text or ""))
        for child in element:
            role = _ROLES.get(child.tag)
            gap = " " if role != BLOCK and (is_prose or role in (INLINE, LINE_BREAK)) else "\n\n"
            self._texts.append((field, gap))
            if child is not self._docno_holder and role != SCRIPT:
                self.visit(child, self._field_of(child, field, is_top and not is_prose))
            self._texts.append((field, gap + (child.tail or "").lstrip()))

    def _field_of(self, element: Element, outer: str, is_top: bool) -> str:
        """The record's own children open fields. Deeper down, only the first title and the tags in --fields do."""
        name = "title" if element.tag == "article-title" else element.tag  # PubMed Central has this name for it.
        if name == "head" and len(element) and not _has_own_text(element):
            name = "header"  # As in HTML, it holds the title and other things.
        if canonical(name) == "title":
            is_first, self._has_title = not self._has_title, True
            return name if is_top or is_first else outer
        return name if name in self._wanted or (is_top and name not in _PARTS_OF_TEXT) else outer
