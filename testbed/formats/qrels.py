"""Relevance judgments are read from a file, a data set or a program's own objects."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from testbed.errors import UserError, count_noun, notes
from testbed.formats import records
from testbed.formats.columns import to_numbers
from testbed.formats.datasets import is_dataset
from testbed.formats.datasets import records as dataset_records
from testbed.formats.files import Decoding
from testbed.formats.grades import Grades, Qrels, describe_doubt, mark, may_be_cranfield, settle
from testbed.formats.ids import RowNamer, by_topic, check_not_merged, everywhere, identifiers, topic_id
from testbed.formats.records import DOCNO, LABEL, QRELS, SCORE, SUBTOPIC, TOPIC, Records, find
from testbed.formats.tables import SAMPLE, WHITE_SPACE, find_dialect, find_header, read_rows, split_header, trim_cells
from testbed.inputs import PathLike, is_path
from testbed.keywords import checks_keywords

QrelsSource = PathLike | Mapping[Any, Mapping[Any, Any]] | Iterable[Any]

MAX_GRADE = 10_000  # trec_eval keeps a counter for every grade up to the largest.
_BY_WIDTH = {4: ["topic", "iteration", "docno", "grade"], 3: ["topic", "docno", "grade"], 2: ["topic", "docno"]}
_SWAPPED = "If this is a run, QRELS and RUN are swapped."


@checks_keywords
def read_qrels(
    source: QrelsSource, *, best_grade: str | None = None, encoding: str = "utf-8", encoding_errors: str = "strict"
) -> Qrels:
    """Return each topic's grades by docno. A grade of 1 or more is relevant.

    `source` is a file, `irds:NAME`, a frame, such a mapping, or (topic, docno, grade) tuples.

    With `best_grade="lowest"` the positive grades are reversed, so that the highest is the best. Otherwise they are as
    written. If they may be Cranfield's, the result remembers that, and a measure that depends on their direction asks.
    """
    qrels = load_qrels(source, Decoding(encoding, encoding_errors), best_grade)
    if doubt := describe_doubt(qrels):
        notes.warning('%s. They are left as written; best_grade="lowest" reverses them.', doubt)
    return qrels


def load_qrels(source: QrelsSource, decoding: Decoding, best_grade: str | None = None) -> Qrels:
    """Do what `read_qrels` does with no warning, for callers that ignore the direction or ask for it themselves."""
    if best_grade not in (None, "", "highest", "lowest"):
        raise UserError(f"best_grade is {best_grade!r}; give 'highest' or 'lowest'")
    name, is_bare = records.name_of(source, QRELS), False
    if is_dataset(source):  # Some data sets judge a document twice, and the user cannot mend them.
        qrels = _collect(records.from_items(list(dataset_records(source, "qrels")), QRELS, name, everywhere(name)))
    else:
        with records.load(source, QRELS, decoding) as loaded:
            if not isinstance(loaded, Mapping | Records):
                loaded, is_bare = _from_text("".join(loaded), name)
        qrels = _from_mapping(loaded, name) if isinstance(loaded, Mapping) else _collect(loaded)
        if isinstance(loaded, Records):
            _check_repeats(loaded, qrels, allow_same=not is_path(source))
    if is_path(source) and not qrels:
        raise UserError(f"{name}: no judgments; write lines of topic, 0, docno and grade")
    if best_grade:
        return settle(qrels, name, best_grade)
    unmarked = {topic: judged for topic, judged in qrels.items() if not isinstance(judged, Grades)}
    if name == "irds:cranfield" or may_be_cranfield(unmarked, stored=is_path(source), bare=is_bare):
        return qrels | {topic: mark(judged, name, None) for topic, judged in unmarked.items()}
    return qrels


def _count_headings(cells: list[str]) -> int:
    """A docno may be a word such as "Label", so a row with a number in it is never a header."""
    return 0 if any(re.fullmatch(r"\s*-?[\d.]+\s*", cell) for cell in cells) else QRELS.count_headings(cells)


def _from_text(text: str, path: str) -> tuple[Records, bool]:
    """Return the judgments, and whether they stood in three columns with no header."""
    dialect = find_dialect(text[:SAMPLE], None, None, WHITE_SPACE, whole=False)
    if dialect == ("\t", False) and not find_header(list(read_rows(text[:1024], path, dialect)), _count_headings)[0]:
        dialect = dialect._replace(delimiter=" ")  # As in trec_eval, tabs and spaces may be mixed.
    header, rows = split_header(read_rows(text, path, dialect), path, _count_headings)
    found = [find(header, names) for names in (TOPIC, DOCNO, LABEL + SCORE)]
    if None not in found or found[0]:  # Any other header may stand above the usual columns.
        return records.from_rows(header, rows, path), False
    opening = list(islice(rows, 1))
    line, first = (opening[0][0], trim_cells(opening[0][1])) if opening else (0, _BY_WIDTH[4])
    if len(first) not in _BY_WIDTH or find(header, ("rank",)) is not None:
        raise UserError(
            f"{path}:{line}: {' '.join(first)[:80]!r} is not a judgment. Write topic, 0, docno and grade. {_SWAPPED}"
        )
    table = records.from_rows(_BY_WIDTH[len(first)], chain(opening, rows), path, least=len(first))
    if len(first) == 2:
        notes.warning("%s has no column of grades, so every line is taken as relevant", path)
        return _all_relevant(table, table.column_at(1)), False
    # SMART's docno stands where TREC has a constant, and its last two columns are zero on every line.
    if len(first) == 4 and first[1] not in ("0", "Q0") and not "".join(first[2:]).strip("0."):
        ends = [bool((a + b).strip("0.")) for a, b in zip(table.column_at(2), table.column_at(3), strict=True)]
        if not any(ends):
            return _all_relevant(table, [docno.lstrip("0") or "0" for docno in table.column_at(1)]), False
        if not any(ends[:20]):
            raise UserError(f"{table.place(ends.index(True))}: SMART's judgments end in two zeros; correct this line")
    return table, len(first) == 3 and not header


def _all_relevant(table: Records, docnos: list[str]) -> Records:
    columns: list[list[Any]] = [table.column_at(0), docnos, [1] * len(docnos)]
    return table._replace(headings=QRELS.columns, column_at=columns.__getitem__)


def _parse_grades(written: list[Any], place: RowNamer) -> list[int]:
    numbers = to_numbers(written)
    for row in np.flatnonzero((numbers != numbers.round()) | (abs(numbers) > MAX_GRADE))[:1].tolist():
        hint = f". {_SWAPPED}" if abs(numbers[row]) < MAX_GRADE else ""
        problem = f"the grade is {written[row]!r:.60}; write a whole number, at most {MAX_GRADE:,}"
        raise UserError(f"{place(row)}: {problem}{hint}")
    return numbers.astype(int).tolist()


def _from_mapping(source: Mapping[Any, Any], name: str) -> Qrels:
    qrels: Qrels = {}
    for topic, judged, place in by_topic(source, name):
        if not isinstance(judged, Mapping):
            raise UserError(f"{place}: give a mapping from docno to grade, not a {type(judged).__name__}")
        docnos = identifiers(list(judged), everywhere(place))
        grades = dict(zip(docnos, _parse_grades(list(judged.values()), everywhere(place)), strict=True))
        if len(grades) < len(judged):
            raise UserError(f"{place}: a docno comes twice, spelt in two ways; remove one")
        if grades:
            qrels[topic] = mark(grades, judged.source, judged.best) if isinstance(judged, Grades) else grades
    return qrels


def _collect(table: Records) -> Qrels:
    """Return each document's highest grade."""
    if find(table.headings, ("rank",)) is not None and find(table.headings, LABEL) is None:
        raise UserError(f"{table.name}: the header names a rank and no grade. {_SWAPPED}")
    topics, docnos = table.ids(TOPIC), table.ids(DOCNO)
    qrels: Qrels = {}
    by_spelling = {spelling: qrels.setdefault(topic_id(spelling), {}) for spelling in dict.fromkeys(topics)}
    check_not_merged(by_spelling, table.name)
    grades = _parse_grades(table.column(LABEL + SCORE), table.place)
    for judged, docno, grade in zip(map(by_spelling.__getitem__, topics), docnos, grades, strict=True):
        if judged.setdefault(docno, grade) < grade:
            judged[docno] = grade
    return qrels


def _check_repeats(table: Records, qrels: Qrels, allow_same: bool) -> None:
    """A document may be judged once for each subtopic. Joining two frames often repeats a row, which does no harm."""
    grades = table.column(LABEL + SCORE)
    if not (repeats := len(grades) - sum(map(len, qrels.values()))):
        return
    at = find(table.headings, SUBTOPIC)
    subtopics = [""] * len(grades) if at is None else [str(cell).removeprefix("Q") for cell in table.column_at(at)]
    first_rows: dict[tuple[str, str, str], int] = {}
    for row, key in enumerate(zip(map(topic_id, table.ids(TOPIC)), table.ids(DOCNO), subtopics, strict=True)):
        if (first := first_rows.setdefault(key, row)) != row and not (allow_same and grades[first] == grades[row]):
            raise UserError(
                f"{table.place(row)}: document {key[1]} is judged twice for topic {key[0]} "
                f"(first at {table.place(first)}); remove one"
            )
    notes.info(
        "%s has %s of a judged document, which takes its highest grade.", table.name, count_noun(repeats, "repeat")
    )
