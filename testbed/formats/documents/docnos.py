"""One of a record's keys, columns or tags holds its docno."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from testbed.errors import some_of

DOCNO_NAMES = ("docno", "doc_id", "docid", "_id", "id", "pid", "document_id", "doc_no")  # The first found is taken.
CATALOGUE_IDS = ("pmid", "pmcid", "cord_uid", "eid", "doi", "isbn", "accession_number")
_PASSAGE_IDS = ("pid", "passage_id")
_PARENT_IDS = ("doc_id", "docid", "document_id")
_LIKE_AN_ID = re.compile(
    r"(.*[_.-])?(id|uid|uuid|no|nr|num|number|key|identifier)|(doc|article|paper|item|record)(id)?"
)


def is_like_an_id(name: str) -> bool:
    return bool(_LIKE_AN_ID.fullmatch(name))


class DocnoRule(NamedTuple):
    key: str | None = None  # This is the value of --docno, in lower case.
    required: bool = False  # A key that only the index remembers is used where it is found, and is not required.
    passages: bool = True  # Release 0.1.0 named a passage by its parent, and its indexes go on doing so.

    def find(self, names: Sequence[str]) -> str | None:
        """Return the name that the user gave, or else the first of the usual names. Return None if there is neither."""
        if self.key in names or self.required:
            return self.key if self.key in names else None
        usual: Sequence[str] = DOCNO_NAMES
        if self.passages and any(name in names for name in _PASSAGE_IDS):
            usual = [name for name in (*DOCNO_NAMES, *_PASSAGE_IDS) if name not in _PARENT_IDS]
        return next((name for name in usual if name in names), None)

    def find_only_id(self, names: Sequence[str]) -> str | None:
        """Return a name such as `paper_id`, if no other could be an id."""
        ids = [name for name in names if name in CATALOGUE_IDS or is_like_an_id(name)]
        return ids[0] if len(ids) == 1 and not self.required else None

    def describe_absence(self, names: Sequence[object], kind: str) -> str:
        """Say that no docno was found among these keys, columns or tags, and what to do about it."""
        return (
            f"no {self.key if self.required else 'docno'} among the {kind} ({some_of(names)}). Name one with --docno."
        )
