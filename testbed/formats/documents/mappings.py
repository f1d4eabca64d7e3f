"""A program's dicts, JSON objects and the rows of Parquet files all map field names to text."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import starmap
from numbers import Integral, Real
from typing import Any

import numpy as np

from testbed.formats.documents import limits
from testbed.formats.documents.batch import VALUE_ONLY
from testbed.formats.documents.building import RawDocument
from testbed.formats.documents.datasets import record_as_mapping
from testbed.formats.documents.fields import canonical, is_title_or_text, plain_name
from testbed.formats.documents.format import ReadingContext, Remark
from testbed.formats.documents.vectors import vector_piece
from testbed.formats.documents.web_page import split_page
from testbed.formats.frames import is_missing
from testbed.formats.json_values import Decimal
from testbed.formats.malformed import Malformed
from testbed.formats.term_weights import VECTOR_KEYS
from testbed.formats.values import BLANKS, LONGEST, value_text

_SEQUENCES = (list, tuple, np.ndarray)
_NUMBERS, _LARGE = (int, float), 1e60  # A smaller number is spelt in few enough characters to be a value.
_DEEPEST_TEXT = 16  # Lists and objects may nest this deep.
_METADATA = ("metadata", "meta")  # BEIR and the Pile put a document's other keys in an object of this name.


def _value_pieces(fields: Mapping[str, Any]) -> list[tuple[str, bytes]]:
    """Return a piece for each of these fields, which are not indexed, that is short enough to be a value."""
    texts = ((name, value_text(value).strip(BLANKS)) for name, value in fields.items())
    return [(name + VALUE_ONLY, text.encode(errors="replace")) for name, text in texts if 0 < len(text) <= LONGEST]


def _is_blank(value: Any) -> bool:
    if isinstance(value, (*_SEQUENCES, Mapping)):
        return not len(value)
    return not value.strip() if isinstance(value, str) else is_missing(value)


class MappingReader:
    def __init__(self, context: ReadingContext, remarks: list[Remark]) -> None:
        self._context, self._remarks = context, remarks
        self._plan = lru_cache(maxsize=256)(self._make_plan)
        self._not_text: dict[str, str] = {}  # A number under one of these names is only a value, in this field.
        self._vector_keys = VECTOR_KEYS[:2] if context.reads_vectors else ()

    def read(self, place: int, document: Any) -> RawDocument | None:
        """Return None for a record that is wholly blank."""
        others = None
        if type(document) is not dict:
            if hasattr(document, "_asdict"):
                document, others = record_as_mapping(document, self._context)
            elif not isinstance(document, Mapping):
                raise Malformed(place, f'a document must be like {{"docno": ..., "text": ...}}, not {document!r:.60}')
        docno_key, fields = self._plan(tuple(document))
        docno = document.get(docno_key)
        if type(docno) is not str or not (docno := docno.strip()):
            if all(map(_is_blank, document.values())):
                self._remarks.append(Remark("Blank records, skipped", 1, place))
                return None
            if docno_key is None:
                raise Malformed(place, self._context.docno.describe_absence(list(document), "keys"))
            if isinstance(docno, bool) or not isinstance(docno, str | Integral):
                raise Malformed(place, f"the docno is {docno!r:.60}. It must be a string or a whole number.")
            docno = str(docno).strip()
        pieces = []
        for key, name in fields:
            text = document[key]
            if type(text) in _NUMBERS and name in self._not_text and abs(text) < _LARGE:  # This spares three calls.
                pieces.append((self._not_text[name], b"%a" % text))
            elif name in self._vector_keys and isinstance(text, dict | Mapping):
                pieces.append(vector_piece(text, place))
            elif type(text) is str or (text := self._as_text(text, name, place)) is not None:
                pieces.append((name, text.encode("utf-8", "replace")))
            elif name in _METADATA and isinstance(document[key], Mapping):
                pieces += _value_pieces({f"{name}_{inner}": value for inner, value in document[key].items()})
            elif not is_missing(document[key]) and (text := value_text(document[key])):
                pieces.append((self._not_text.setdefault(name, name + VALUE_ONLY), text.encode()))
        if others:
            pieces += _value_pieces(others)
        return docno.encode("utf-8", "backslashreplace"), place, pieces

    def read_all(self, documents: Iterable[tuple[int, Any]]) -> Iterator[RawDocument]:
        return filter(None, starmap(self.read, documents))

    def _make_plan(self, keys: tuple[Any, ...]) -> tuple[Any, list[tuple[Any, str]]]:
        """Return the key of the docno, or None, and each other key with its field's name. The title comes first."""
        names, rule = list(map(plain_name, keys)), self._context.docno
        if not (found := rule.find(names)) and (found := rule.find_only_id(names)):
            self._context.report.note_docno_key(f"the key {found}")
        docno = keys[names.index(found)] if found else None
        others = [(key, name) for key, name in zip(keys, names, strict=True) if key != docno]
        return docno, sorted(others, key=lambda other: canonical(other[1]) != "title")

    def _as_text(self, value: Any, name: str, place: int) -> str | None:
        """Return the text of a value that is no plain string, or None if it is to be left out."""
        if isinstance(value, Decimal):
            value = float(value)
        if isinstance(value, str):
            return value
        if is_missing(value):
            return None
        is_list, expected = isinstance(value, _SEQUENCES), is_title_or_text(name) or name in self._context.wanted
        if is_list and all(isinstance(item, str) and type(item) is not Decimal for item in value):
            return "\n\n".join(value)
        if expected and isinstance(value, Real):
            return str(value)
        if expected or (is_list and not self._context.legacy):
            paragraphs = list(self._nested_texts(value, place, _DEEPEST_TEXT))
            if paragraphs or (expected and is_list):
                return "\n\n".join(paragraphs)
        if expected:
            raise Malformed(place, f"the field {name} holds a {type(value).__name__}. It must hold text.")
        if len(self._context.report.left_out) < limits.MOST_FIELDS:
            self._context.report.left_out.add(name + (VALUE_ONLY if value_text(value) else " (not text)"))
        return None

    def _nested_texts(self, value: Any, place: int, depth: int, is_html: bool = False) -> Iterator[str]:
        """Yield the strings in a list, and those under the title and text keys of the objects in it."""
        if not depth:
            raise Malformed(place, f"this document's text is nested more than {_DEEPEST_TEXT} levels deep. Flatten it.")
        if hasattr(value, "_asdict"):
            value = value._asdict()
        if isinstance(value, str) and type(value) is not Decimal:
            if is_html and ("<" in value or "&" in value):
                pieces = split_page(value.encode("utf-8", "replace"), place, self._context)
                value = b" ".join(text for _, text in pieces).decode()
            yield value
        elif isinstance(value, Mapping):
            # The Washington Post's blocks say in one of these two ways that they hold markup.
            is_html = value.get("mime") == "text/html" or value.get("type") == "sanitized_html"
            for key, inner in value.items():
                if is_title_or_text(str(key).lower()) or key in ("heading", "fullcaption"):
                    yield from self._nested_texts(inner, place, depth - 1, is_html)
        elif isinstance(value, _SEQUENCES):
            for inner in value:
                yield from self._nested_texts(inner, place, depth - 1, is_html)
