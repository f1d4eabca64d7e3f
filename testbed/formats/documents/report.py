"""The report tells what reading found, so that nothing is left out in silence."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from testbed.errors import UserError, some_of


@dataclass
class ReadReport:
    documents: int = 0
    wanted: tuple[str, ...] = ()  # The user gave these names as `fields`.
    matched: set[str] = field(default_factory=set)  # Some document had each of these wanted names.
    indexed: dict[str, set[str]] = field(default_factory=dict)  # Each field maps to its names in the files.
    left_out: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)  # Some document has a number or a date of each of these names.
    skipped: dict[str, str] = field(default_factory=dict)  # Each file maps to the reason.
    notices: set[str] = field(default_factory=set)  # These are whole sentences, and concern no one place.
    remarks: dict[str, tuple[int, int, str]] = field(default_factory=dict)  # Each has a count and its first place.

    def remark(self, what: str, count: int, place: int, where: str) -> None:
        earlier = self.remarks.get(what, (0, place, where))
        self.remarks[what] = (earlier[0] + count, *min((place, where), earlier[1:]))

    def note_docno_key(self, key: str) -> None:
        self.notices.add(f"The docno is taken from {key}; --docno names another.")

    @classmethod
    def merge(cls, reports: Iterable["ReadReport"]) -> "ReadReport":
        whole = cls()
        for report in reports:
            whole.documents += report.documents
            whole.wanted = report.wanted
            whole.matched |= report.matched
            whole.left_out |= report.left_out
            whole.values |= report.values
            whole.skipped |= report.skipped
            whole.notices |= report.notices
            for name, spellings in report.indexed.items():
                whole.indexed.setdefault(name, set()).update(spellings)
            for what, details in report.remarks.items():
                whole.remark(what, *details)
        return whole

    def lines(self) -> list[str]:
        lines = []
        if self.indexed:
            lines.append(f"Fields indexed: {some_of(self._indexed_names(), 40)}")
        if self.left_out:
            lines.append(f"Left out: {some_of(sorted(self.left_out), 40)}")
        if self.values:
            lines.append(f"Values kept: {some_of(sorted(self.values), 40)}")
        lines += sorted(self.notices)
        for reason in sorted(set(self.skipped.values())):
            paths = sorted(path for path, why in self.skipped.items() if why == reason)
            lines.append(f"Skipped ({reason}): {some_of(paths, 20)}")
        for what, (count, _, where) in sorted(self.remarks.items()):
            lines.append(f"{what}: {where}" + (f" and {count - 1:,} more" if count > 1 else ""))
        return lines

    def _indexed_names(self) -> list[str]:
        return [
            name if spellings == {name} else f"{name} ({', '.join(sorted(spellings))})"
            for name, spellings in sorted(self.indexed.items())
        ]

    def check(self) -> None:
        """Refuse, once all ranks' reports are merged, a reading that cannot be what the user meant."""
        if not self.documents:
            advice = "No documents were found. Check the paths, or name the format with --format."
            raise UserError("\n".join([advice, *self.lines()]))
        if missing := [name for name in self.wanted if name not in self.matched]:
            found = some_of(self._indexed_names() + sorted(self.left_out), 40) or "none"
            raise UserError(f"--fields names {some_of(missing)}, which no document has. The fields found: {found}")
