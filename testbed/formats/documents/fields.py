"""The index renames some of the files' fields, and leaves some out."""

from collections.abc import Iterable

import numpy as np

from testbed.errors import UserError
from testbed.formats.documents import limits
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.docnos import DOCNO_NAMES
from testbed.formats.documents.format import ReadingContext
from testbed.formats.documents.labels import LABEL
from testbed.formats.malformed import Malformed

TITLE_NAMES = ("title", "head", "hl", "headline", "ttl", "ti", "doctitle")
TEXT_NAMES = ("text", "body", "contents", "content")
_LEAD_NAMES = ("lp", "leadpara")
_UNNAMED = ""  # pandas numbers its rows in a column with no heading.
BOOKKEEPING = (*DOCNO_NAMES, "dochdr", "docoldno", "fileid", ".x", ".n", _UNNAMED)
_CANONICAL = (
    dict.fromkeys([*TITLE_NAMES, ".t"], "title")
    | dict.fromkeys([*TEXT_NAMES, ".w"], "text")
    | {".a": "author", ".b": "source", ".k": "keywords", ".c": "class"}
)
TOO_MANY_FIELDS = f"there are more than {limits.MOST_FIELDS:,} different field names, which is the limit."


def plain_name(name: object) -> str:
    """Return a key or a column's heading as a query can spell it."""
    return "_".join(str(name).encode(errors="replace").decode().lower().split())


def canonical(name: str) -> str:
    return _CANONICAL.get(name, name.removeprefix(".") or "unnamed")


def is_title_or_text(name: str) -> bool:
    return canonical(name) in ("title", "text")


def parse_fields(fields: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the names that --fields gives. An empty tuple stands for the default choice."""
    names = fields.split(",") if isinstance(fields, str) else fields or ()
    wanted = tuple(filter(None, map(plain_name, names)))
    if fields is not None and not 0 < len(wanted) <= limits.MOST_FIELDS:
        raise UserError(f"--fields takes from 1 to {limits.MOST_FIELDS:,} names; try --fields title,text")
    return wanted


class FieldChoice:
    """It renames the fields of batches and drops the unwanted. A field keeps its number from batch to batch."""

    def __init__(self, context: ReadingContext) -> None:
        self._wanted, self._report, self._legacy = context.wanted, context.report, context.legacy
        self._fields: dict[str, int] = {}
        self._numbers: dict[str, int] = {}  # The key is the name in the files, and -1 leaves it out.

    def _admit(self, marked_name: str) -> int:
        name = marked_name.removesuffix(LABEL)
        is_lead = name in _LEAD_NAMES and name not in self._wanted and not self._legacy
        field = "text" if is_lead else canonical(name)
        asked_as = {wanted for wanted in self._wanted if canonical(wanted) == field or f".{wanted}" == name}
        self._report.matched |= asked_as
        if not asked_as and (self._wanted or name in BOOKKEEPING):
            self._report.left_out.add(name or "(unnamed)")
            return -1
        if not asked_as and name != marked_name:
            if not self._legacy:
                self._report.left_out.add(marked_name)
                self._report.notices.add("Labels and ids are not indexed unless --fields names them.")
                return -1
            self._report.notices.add(
                "Labels and ids are indexed, as when 0.1.0 built this index. A new one omits them."
            )
        self._report.indexed.setdefault(field, set()).add(name)
        return self._fields.setdefault(field, len(self._fields))

    def apply(self, batch: DocumentBatch) -> DocumentBatch:
        numbers = np.full(len(batch.fields), -1)
        for used in np.bincount(batch.pieces[:, 2]).nonzero()[0].tolist():
            name = batch.fields[used]
            if name not in self._numbers:
                if len(self._numbers) == limits.MOST_FIELDS:
                    raise Malformed(batch.places[-1], TOO_MANY_FIELDS)
                self._numbers[name] = self._admit(name)
            numbers[used] = self._numbers[name]
        pieces = batch.pieces
        pieces[:, 2] = numbers[pieces[:, 2]]
        kept = (pieces[:, 2] >= 0) & (pieces[:, 0] < pieces[:, 1])
        return (batch if kept.all() else batch.with_pieces(kept))._replace(fields=list(self._fields))
