"""Relevance judgments, from a file, a data set or a program's own objects."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from testbed.errors import UserError, notes
from testbed.formats import records
from testbed.formats.columns import to_number
from testbed.formats.datasets import is_dataset
from testbed.formats.datasets import records as dataset_records
from testbed.formats.files import Decoding, PathLike
from testbed.formats.grades import Grades, describe_doubt, mark, may_be_cranfield, settle
from testbed.formats.grades import Qrels as Qrels
from testbed.formats.qrels_table import Layout, read_table
from testbed.formats.topics import check_not_merged, topic_id
from testbed.formats.wording import counted
from testbed.inputs import is_path
from testbed.keywords import checked

QrelsSource = PathLike | Mapping[Any, Mapping[Any, Any]] | Iterable[Any]
_Rows = Callable[[], Iterable[tuple[int, Sequence[Any]]]]

MAX_GRADE = 10_000  # trec_eval keeps a counter for every grade up to the largest.


@checked
def read_qrels(
    source: QrelsSource, *, best_grade: str | None = None, encoding: str = "utf-8", encoding_errors: str = "strict"
) -> Qrels:
    """Return each topic's grades by docno. A grade of 1 or more is relevant.

    `source` is a file, `irds:NAME`, a frame, such a mapping, or (topic, docno, grade) tuples.

    With `best_grade="lowest"` the positive grades are reversed, so that the highest is the best. Otherwise they are as
    written. If they may be Cranfield's, the result remembers that, and a measure that depends on their direction asks.
    """
    qrels = load_qrels(source, best_grade=best_grade, encoding=encoding, encoding_errors=encoding_errors)
    if doubt := describe_doubt(qrels):
        notes.warning('%s. They are left as written; best_grade="lowest" reverses them.', doubt)
    return qrels


def load_qrels(
    source: QrelsSource, *, best_grade: str | None = None, encoding: str = "utf-8", encoding_errors: str = "strict"
) -> Qrels:
    """Do what `read_qrels` does with no warning, for callers that ignore the direction or ask for it themselves."""
    if best_grade not in (None, "", "highest", "lowest"):
        raise UserError(f"best_grade is {best_grade!r}; give 'highest' or 'lowest'")
    name = records.name_of(source, records.QRELS)
    qrels, is_bare = _read(source, name, Decoding(encoding, encoding_errors))
    if is_path(source) and not qrels:
        raise UserError(f"{name}: no judgments; give each topic's docnos and their grades")
    if best_grade:
        return settle(qrels, name, best_grade)
    unmarked = {topic: judged for topic, judged in qrels.items() if not isinstance(judged, Grades)}
    if name == "irds:cranfield" or may_be_cranfield(unmarked, stored=is_path(source), bare=is_bare):
        return qrels | {topic: mark(judged, name, None) for topic, judged in unmarked.items()}
    return qrels


def _read(source: Any, name: str, decoding: Decoding) -> tuple[Qrels, bool]:
    """Return the judgments, and whether they stood in three columns with no header."""
    if is_dataset(source):
        listed = [(record.query_id, record.doc_id, record.relevance) for record in dataset_records(source, "qrels")]
        qrels, _ = _collect(enumerate(listed), Layout(3, 0, 1, 2), name, records.everywhere(name))
        return qrels, False
    with records.load(source, records.QRELS, decoding) as given:
        loaded = given if isinstance(given, Mapping | records.Records) else "".join(given)
    if isinstance(loaded, Mapping):
        return _from_mapping(loaded, name), False
    if isinstance(loaded, records.Records):
        return _from_records(loaded, name), False
    rows, layout, has_header = read_table(loaded, name)
    return _from_rows(rows, layout, name, lambda line: f"{name}:{line}"), layout.width == 3 and not has_header


def _grade(written: Any, place: str) -> int:
    grade = to_number(written)
    if not grade.is_integer() or abs(grade) > MAX_GRADE:
        hint = ". If these are scores, QRELS and RUN are swapped." if grade % 1 > 0 else ""
        raise UserError(f"{place}: the grade is {written!r:.60}; write a whole number, at most {MAX_GRADE:,}{hint}")
    return int(grade)


def _grades(written: Sequence[Any], place: records.Place) -> Sequence[int]:
    if set(map(type, written)) == {int} and max(map(abs, written)) <= MAX_GRADE:
        return written
    return [_grade(value, place(row)) for row, value in enumerate(written)]


def _from_mapping(source: Mapping[Any, Any], name: str) -> Qrels:
    qrels: Qrels = {}
    for topic, judged, place in records.by_topic(source, name):
        if not isinstance(judged, Mapping):
            raise UserError(f"{place}: give a mapping from docno to grade, not a {type(judged).__name__}")
        docnos = records.identifiers(list(judged), records.everywhere(place))
        grades = dict(zip(docnos, _grades(list(judged.values()), records.everywhere(place)), strict=True))
        if len(grades) < len(judged):
            raise UserError(f"{place}: a docno comes twice, spelt in two ways; remove one")
        if grades:
            qrels[topic] = mark(grades, judged.source, judged.best) if isinstance(judged, Grades) else grades
    return qrels


def _from_records(listed: records.Records, name: str) -> Qrels:
    """A record that is given again with the same grade is let pass, since joining two tables often does that."""
    grades = _grades(listed.values, listed.place)
    subtopics = map(str, listed.subtopics or [None] * len(grades))
    first_rows: dict[tuple[str, str, int, str], int] = {}
    for row, cells in enumerate(zip(listed.topics, listed.docnos, grades, subtopics, strict=True)):
        first_rows.setdefault(cells, row)
    return _from_rows(
        lambda: zip(first_rows.values(), first_rows, strict=True), Layout(4, 0, 1, 2, 3), name, listed.place
    )


def _from_rows(rows: _Rows, layout: Layout, name: str, place: records.Place) -> Qrels:
    """A document may be judged once for each subtopic. The rows are read again only if one is judged more than once."""
    qrels, repeated = _collect(rows(), layout, name, place)
    if not repeated:
        return qrels
    first_rows: dict[tuple[str, str, str], int] = {}
    for row, cells in rows():
        topic, docno = topic_id(cells[layout.topic]), cells[layout.docno]
        subtopic = "" if layout.subtopic is None else cells[layout.subtopic].removeprefix("Q")
        if (topic, docno) in repeated and (first := first_rows.setdefault((topic, docno, subtopic), row)) != row:
            raise UserError(
                f"{place(row)}: document {docno} is judged twice for topic {topic} "
                f"(first at {place(first)}); remove one"
            )
    notes.info(
        "%s: the highest grade is taken for %s judged under several subtopics.",
        name,
        counted(len(repeated), "document"),
    )
    return qrels


def _collect(
    rows: Iterable[tuple[int, Sequence[Any]]], layout: Layout, name: str, place: records.Place
) -> tuple[Qrels, set[tuple[str, str]]]:
    """Return each document's highest grade, and the topic and docno of those that have more than one row."""
    qrels: Qrels = {}
    repeated = set()
    ids: dict[str, str] = {}  # by their spelling
    grades: dict[Any, int] = {}  # Each spelling of a grade is parsed once.
    width, topic_at, docno_at, grade_at, _ = layout
    spelling, topic, judged = None, "", {}
    for row, cells in rows:
        if len(cells) != width:
            raise UserError(
                f"{place(row)}: {' '.join(cells)[:80]!r} does not have the {width} columns "
                "that the file begins with; correct or remove the line that is wrong"
            )
        if cells[topic_at] != spelling:
            spelling = cells[topic_at]
            topic = ids.get(spelling) or ids.setdefault(spelling, topic_id(spelling))
            judged = qrels.setdefault(topic, {})
        docno, written = cells[docno_at], 1 if grade_at is None else cells[grade_at]
        try:
            grade = grades[written]
        except KeyError:
            grade = grades[written] = _grade(written, place(row))
        if docno in judged:
            repeated.add((topic, docno))
            grade = max(grade, judged[docno])
        judged[docno] = grade
    check_not_merged(ids, name)
    return qrels, repeated
