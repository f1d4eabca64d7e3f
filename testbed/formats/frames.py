"""A data frame of topics, judgments or results may have the column names of PyTerrier, ir_datasets or BEIR."""

from collections.abc import Iterable
from typing import Any

from testbed.errors import UserError, some_of

TOPIC = ("qid", "query_id", "query-id", "q_id", "topic_id", "topic", "id")
# PyTerrier's docid is no docno, so it comes after the other names.
DOCNO = ("docno", "doc_id", "corpus-id", "corpus_id", "document_id", "passage_id", "pid", "docid")
GRADE = ("label", "relevance", "rel", "grade", "score")
SCORE = ("score",)
SUBTOPIC = ("subtopic_id", "subtopic", "iteration", "start")  # Passages are judged by their start.


def is_frame(source: object) -> bool:
    """Recognise a data frame without importing pandas."""
    return hasattr(source, "itertuples")


def find(headings: Iterable[object], names: tuple[str, ...]) -> int | None:
    """Return the position of the heading that has the likeliest of these names."""
    lowered = [str(heading).lower() for heading in headings]
    return next((lowered.index(name) for name in names if name in lowered), None)


def column(frame: Any, names: tuple[str, ...], place: str) -> Any:
    """Return the column that has the likeliest of these names. `place` names the frame in a message."""
    at = find(frame.columns, names)
    if at is None:
        raise UserError(f"{place}: the table needs a column {names[0]}; it has {some_of(frame.columns) or 'none'}")
    values = frame.iloc[:, at]
    if (missing := values.isna()).any():
        raise UserError(f"{place}: there is no {values.name} in row {missing.idxmax()}; fill it in or drop the row")
    return values


def identifiers(frame: Any, names: tuple[str, ...], place: str) -> list[str]:
    """Return a column of ids as text. pandas readily makes floats of whole numbers, and 51.0 is still 51."""
    values = column(frame, names, place)
    if values.dtype.kind == "f" and (values % 1 == 0).all():
        if (values + 1 == values).any():
            raise UserError(f"{place}: the ids in {values.name} are floats, and have lost digits; read them as text")
        values = values.astype("int64")
    return [value.decode(errors="replace") if type(value) is bytes else str(value) for value in values.tolist()]
