"""The report tells what reading found, so that nothing is left out in silence."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from testbed.errors import UserError, some_of
from testbed.formats.documents.batch import VALUE_ONLY
from testbed.formats.value_styles import NO_VALUE, describe_doubt, find_unsettled
from testbed.formats.values import ADVICE, value_name
from testbed.text.analysis import Analysis

MIXED = "An index holds either text or term vectors"


class Cells(NamedTuple):
    """These are the cells of one name and style that are not blank. The example is the first of them."""

    total: int
    place: int
    example: str


def _as_shown(left_out: Iterable[str]) -> list[str]:
    return sorted({name.replace(VALUE_ONLY, " (not text)") for name in left_out})


@dataclass
class ReadReport:
    documents: int = 0
    vectors: int = 0  # This many of them are term vectors.
    analyses: set[tuple[Analysis, bool]] = field(default_factory=set)  # A CIFF file's, and whether it states that.
    wanted: tuple[str, ...] = ()  # The user gave these names as `fields`.
    matched: set[str] = field(default_factory=set)  # Some document had each of these wanted names.
    indexed: dict[str, set[str]] = field(default_factory=dict)  # Each field maps to its names in the files.
    left_out: set[str] = field(default_factory=set)
    values: dict[str, dict[int, Cells]] = field(default_factory=dict)  # These are by name and style.
    skipped: dict[str, str] = field(default_factory=dict)  # Each file maps to the reason.
    notices: set[str] = field(default_factory=set)  # These are whole sentences, and concern no one place.
    remarks: dict[str, tuple[int, int, str]] = field(default_factory=dict)  # Each has a count and its first place.
    given: set[tuple[int, bytes]] = field(default_factory=set)  # A rank was given so many documents, from this docno.

    def remark(self, what: str, count: int, place: int, where: str) -> None:
        earlier = self.remarks.get(what, (0, place, where))
        self.remarks[what] = (earlier[0] + count, *min((place, where), earlier[1:]))

    def count_values(self, name: str, style: int, more: Cells) -> None:
        earlier = self.values.setdefault(name, {}).get(style, more._replace(total=0))
        self.values[name][style] = Cells(earlier.total + more.total, *min(earlier[1:], more[1:]))

    def note_docno_key(self, key: str) -> None:
        self.notices.add(f"The docno is taken from {key}; --docno names another.")

    @classmethod
    def merge(cls, reports: Iterable["ReadReport"]) -> "ReadReport":
        whole = cls()
        for report in reports:
            whole.documents += report.documents
            whole.vectors += report.vectors
            whole.analyses |= report.analyses
            whole.wanted = report.wanted
            whole.matched |= report.matched
            whole.left_out |= report.left_out
            whole.skipped |= report.skipped
            whole.given = set(sorted(whole.given | report.given)[:2])
            whole.notices |= report.notices
            for name, spellings in report.indexed.items():
                whole.indexed.setdefault(name, set()).update(spellings)
            for name, styles in report.values.items():
                for style, cells in styles.items():
                    whole.count_values(name, style, cells)
            for what, details in report.remarks.items():
                whole.remark(what, *details)
        return whole

    def lines(self, use: str = "indexed") -> list[str]:
        """`use` says what was done with the words."""
        both = set(filter(self._has_values, self.indexed))
        kept = {name for name, styles in self.values.items() if styles.keys() - {NO_VALUE}}
        lists = {
            f"Fields {use}": self._indexed_names(self.indexed.keys() - both),
            f"Fields {use} and kept as values": self._indexed_names(both),
            f"Values kept, not {use}": sorted(kept.difference(map(value_name, both))),
            "Left out": _as_shown(name for name in self.left_out if not self._has_values(name)),
        }
        if self.vectors:
            lists = {
                f"Fields {use}": ["the term vectors, with their terms kept exactly"],
                "Values kept": sorted(kept),
                "Fields not searched": self._indexed_names(self.indexed.keys() - both),
                "Left out": lists["Left out"],
            }
        lines = [f"{heading}: {some_of(names, 40)}" for heading, names in lists.items() if names]
        lines += [*self._value_warnings(), *sorted(self.notices)]
        for reason in sorted(set(self.skipped.values())):
            paths = sorted(path for path, why in self.skipped.items() if why == reason)
            lines.append(f"Skipped ({reason}): {some_of(paths, 20)}")
        for what, (count, _, where) in sorted(self.remarks.items()):
            lines.append(f"{what}: {where}" + (f" and {count - 1:,} more" if count > 1 else ""))
        return lines

    def _has_values(self, key: str) -> bool:
        return bool(self.values.get(value_name(key.removesuffix(VALUE_ONLY)), {}).keys() - {NO_VALUE})

    def _value_warnings(self) -> Iterable[str]:
        for name, styles in sorted(self.values.items()):
            total, unread = sum(cells.total for cells in styles.values()), styles.get(NO_VALUE)
            if unread and 2 * unread.total > total:  # The field is text, and only a few cells look like numbers.
                continue
            if unread:
                yield (
                    f"No value in {unread.total:,} of {total:,} cells of {name}, such as {unread.example}. "
                    f"To keep them, {ADVICE}."
                )
            if style := find_unsettled(styles.keys()):
                yield (
                    f"{describe_doubt(name, style)}. The first is {styles[style].example}. "
                    f"While that is so, no run can use {name}; {ADVICE}."
                )
        for name in sorted(name for name in self.indexed if name + VALUE_ONLY in self.left_out):
            yield (
                f"{name} is a string in some documents and not in others, and only the strings are indexed as words. "
                "Name it in --fields to index all of them, or leave it out of --fields to index none."
            )

    def _indexed_names(self, names: Iterable[str]) -> list[str]:
        return [
            name if spellings == {name} else f"{name} (named {', '.join(sorted(spellings))} in the files)"
            for name, spellings in sorted((name, self.indexed[name]) for name in names)
        ]

    def check(self) -> None:
        """Refuse, once all ranks' reports are merged, a reading that cannot be what the user meant."""
        if len(self.given) > 1:
            raise UserError(
                "the ranks were given different documents. Give every rank all of them, in the same order, and each "
                "will take its share. Or save them to files, and give the paths."
            )
        if not self.documents:
            advice = "No documents were found. Check the paths, or name the format with --format."
            raise UserError("\n".join([advice, *self.lines()]))
        if 0 < self.vectors < self.documents:
            raise UserError(
                f"only {self.vectors:,} of the {self.documents:,} documents have a term vector. {MIXED}, so give "
                "each document a vector, or name the text to index with --fields."
            )
        if missing := [name for name in self.wanted if name not in self.matched]:
            found = some_of(self._indexed_names(self.indexed) + _as_shown(self.left_out), 40) or "none"
            raise UserError(f"--fields names {some_of(missing)}, which no document has. The fields found: {found}")
