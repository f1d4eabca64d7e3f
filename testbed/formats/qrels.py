"""Relevance judgments in TREC, BEIR, SMART and Cranfield form."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from testbed.errors import UserError, notes
from testbed.formats import frames
from testbed.formats.datasets import is_dataset, records
from testbed.formats.files import Decoding, PathLike, read_text
from testbed.formats.lines import content_lines
from testbed.formats.topics import topic_id

Qrels = dict[str, dict[str, int]]
QrelsSource = PathLike | Mapping[Any, Mapping[Any, Any]]
Split = Callable[[str], list[str]]

MAX_GRADE = 10_000  # trec_eval keeps a counter for every grade up to the largest
_CRANFIELD_GRADES = {-1, 1, 2, 3, 4, 5}
_HEADINGS = (r"q(uery)?(id|no)?|topic.*", r"(doc|corpus|passage).*|[dp]id", r"rel.*|score|label|grade|judg.*|rating")


class _Layout(NamedTuple):
    """Which column holds what."""

    width: int
    topic: int
    docno: int
    grade: int | None  # None: every line is relevant


_LAYOUTS = {4: _Layout(4, 0, 2, 3), 3: _Layout(3, 0, 1, 2), 2: _Layout(2, 0, 1, None)}
_SMART = _Layout(4, 0, 1, None)


def read_qrels(
    source: QrelsSource, *, best_grade: str | None = None, encoding: str = "utf-8", encoding_errors: str = "strict"
) -> Qrels:
    """For each topic, each judged document's grade. Higher is better, and 1 or more is relevant.

    `source` is a file, `irds:NAME`, a frame or such a mapping. `best_grade` says whether the "highest" or the
    "lowest" positive grade is the best one there; by default it is the highest, except in a file of Cranfield's form.
    """
    if best_grade not in (None, "highest", "lowest"):
        raise UserError(f"best_grade is {best_grade!r}; give 'highest' or 'lowest'")
    if isinstance(source, Mapping):
        qrels = _from_mapping(source)
    elif frames.is_frame(source):
        qrels = _from_frame(source)
    elif is_dataset(source):
        qrels = _from_dataset(source)
        best_grade = best_grade or _best_grade(qrels, False, str(source))
    else:
        qrels, three_bare_columns = _from_text(read_text(source, Decoding(encoding, encoding_errors)), str(source))
        best_grade = best_grade or _best_grade(qrels, three_bare_columns, str(source))
    return _reversed(qrels) if best_grade == "lowest" else qrels


def _grade(written: Any, place: str) -> int:
    try:
        grade = float(written)
    except (TypeError, ValueError):
        grade = float("nan")
    if not grade.is_integer() or abs(grade) > MAX_GRADE:
        raise UserError(f"{place}: the grade is {written!r}; write a whole number, at most {MAX_GRADE:,}")
    return int(grade)


def _from_mapping(source: Mapping[Any, Mapping[Any, Any]]) -> Qrels:
    qrels: Qrels = {}
    for key, judged in source.items():
        topic, place = topic_id(key), f"qrels of topic {key}"
        if not isinstance(judged, Mapping):
            raise UserError(f"{place}: give a mapping from docno to grade, not a {type(judged).__name__}")
        grades = {str(docno): _grade(grade, place) for docno, grade in judged.items()}
        if topic in qrels or len(grades) < len(judged):
            raise UserError(f"{place}: the topic or a docno comes twice, spelt in two ways; remove one")
        if grades:
            qrels[topic] = grades
    return qrels


def _from_frame(frame: Any) -> Qrels:
    topics, docnos = (frames.identifiers(frame, column, "judgments") for column in (frames.TOPIC, frames.DOCNO))
    qrels: Qrels = {}
    for topic, docno, written in zip(topics, docnos, frames.column(frame, frames.GRADE, "judgments"), strict=True):
        grade = _grade(written, f"qrels of topic {topic}")
        if qrels.setdefault(topic_id(topic), {}).setdefault(docno, grade) != grade:
            raise UserError(f"qrels of topic {topic}: document {docno} has two grades; drop one of the rows")
    return qrels


def _from_dataset(source: PathLike) -> Qrels:
    """A document that is judged for several subtopics has the highest of its grades."""
    qrels: Qrels = {}
    for record in records(source, "qrels"):
        judged, grade = qrels.setdefault(topic_id(record.query_id), {}), _grade(record.relevance, str(source))
        judged[record.doc_id] = max(grade, judged.get(record.doc_id, grade))
    return qrels


def _from_text(text: str, path: str) -> tuple[Qrels, bool]:
    """The judgments, and whether they are in three columns with no header."""
    numbers, lines = content_lines(text)
    split = _splitter(lines[0]) if lines else str.split
    header = _header(lines[0], split) if lines else []
    if header:
        numbers, lines = numbers[1:], lines[1:]
    if not lines:
        raise UserError(f"{path}: no judgments; write lines of topic, 0, docno and grade")
    layout = _named_layout(header) or _layout(lines, split, f"{path}:{numbers[0]}")
    if layout.width == 2:
        notes.warning("%s has no column of grades, so every line is taken as relevant", path)
    return _judgments(numbers, lines, split, layout, path), layout.width == 3 and not header


def _splitter(first_line: str) -> Split:
    """Columns are parted by white space, unless a spreadsheet saved them."""
    # A docno may hold a comma, but then its line has white space between the columns before it.
    mark = re.match(r'\s*(?:[^\s,;]+|[^\d,;\t]+) *([,;])|\s*"', first_line)
    if not mark:
        return str.split
    return lambda line: [cell for piece in line.split(mark[1]) if (cell := piece.strip().strip('"'))]


def _header(line: str, split: Split) -> list[str]:
    """The columns' names, or none if this line is a judgment."""
    cells = line.strip().split("\t") if "\t" in line else split(line)
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    known = any(re.fullmatch(pattern, name) for pattern in _HEADINGS for name in names)
    return names if known and not re.search(r"\d", "".join(name for name in names if name != "q0")) else []


def _named_layout(names: list[str]) -> _Layout | None:
    found = [[at for at, name in enumerate(names) if re.fullmatch(pattern, name)] for pattern in _HEADINGS]
    if "rank" in names or any(len(columns) != 1 for columns in found):
        return None
    return _Layout(len(names), *(columns[0] for columns in found))


def _layout(lines: list[str], split: Split, place: str) -> _Layout:
    first = split(lines[0])
    if len(first) not in _LAYOUTS:
        hint = "If this is a run, QRELS and RUN are swapped; otherwise write" if len(first) >= 6 else "Write"
        raise UserError(f"{place}: {lines[0][:80]!r} is not a judgment. {hint} topic, 0, docno and grade.")
    # SMART's docno stands where TREC has a constant, and its last two columns are always zero.
    if len(first) == 4 and first[1] not in ("0", "Q0") and all(_ends_in_zeros(split(line)) for line in lines[:20]):
        return _SMART
    return _LAYOUTS[len(first)]


def _ends_in_zeros(cells: list[str]) -> bool:
    return not "".join(cells[2:]).strip("0.")


def _judgments(numbers: Sequence[int], lines: list[str], split: Split, layout: _Layout, path: str) -> Qrels:
    qrels: Qrels = {}
    grades: dict[str, int] = {}  # each spelling of a grade is parsed once
    width, topic_at, docno_at, grade_at = layout
    topic, judged = None, {}
    for number, cells in zip(numbers, map(split, lines), strict=True):
        if len(cells) != width or (layout is _SMART and not _ends_in_zeros(cells)):
            raise UserError(
                f"{path}:{number}: {' '.join(cells)[:80]!r} does not have the {width} columns "
                "that the file begins with; correct or remove the line that is wrong"
            )
        if cells[topic_at] != topic:
            topic = cells[topic_at]
            judged = qrels.setdefault(topic_id(topic), {})
        docno = cells[docno_at].lstrip("0") or "0" if layout is _SMART else cells[docno_at]
        if docno in judged:
            raise UserError(f"{path}:{number}: document {docno} is judged twice for topic {topic}; remove one line")
        written = "1" if grade_at is None else cells[grade_at]
        if written not in grades:
            grades[written] = _grade(written, f"{path}:{number}")
        judged[docno] = grades[written]
    return qrels


def _grades_in(qrels: Qrels) -> set[int]:
    return set().union(*(judged.values() for judged in qrels.values()))


def _best_grade(qrels: Qrels, three_bare_columns: bool, path: str) -> str:
    """Cranfield's file is known by two signs: three bare columns, and -1 in place of 0. One sign is only a doubt."""
    grades = _grades_in(qrels)
    if grades <= _CRANFIELD_GRADES and len(grades - {-1}) > 1:
        if three_bare_columns and -1 in grades:
            notes.warning(
                "%s: Cranfield's grades, where 1 is best, are reversed (--best-grade highest keeps them)", path
            )
            return "lowest"
        if three_bare_columns or -1 in grades:
            notes.warning(
                "%s: the highest grade is taken as best; if 1 is, as in Cranfield, use --best-grade lowest", path
            )
    return "highest"


def _reversed(qrels: Qrels) -> Qrels:
    """The positive grades end for end. On Cleverdon's scale 5 is "of no interest", so there it becomes 0."""
    grades = _grades_in(qrels)
    mirror = 5 if grades <= _CRANFIELD_GRADES else max(grades) + 1
    return {
        topic: {docno: mirror - grade if grade > 0 else grade for docno, grade in judged.items()}
        for topic, judged in qrels.items()
    }
