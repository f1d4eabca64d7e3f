"""Data frames of topics, judgments and results, with the column names of PyTerrier, ir_datasets or BEIR."""

from typing import Any

from testbed.errors import UserError, some_of

TOPIC = ("qid", "query_id", "query-id", "q_id", "topic_id", "topic", "id")
DOCNO = ("docno", "doc_id", "corpus-id", "docid")  # PyTerrier's docid is no docno, so it comes last
GRADE = ("label", "relevance", "rel", "grade", "score")
SCORE = ("score",)


def is_frame(source: object) -> bool:
    """Without importing pandas."""
    return hasattr(source, "itertuples")


def column(frame: Any, names: tuple[str, ...], what: str) -> Any:
    """The first column with one of these names. `what` says what the frame holds."""
    headings = [str(heading).lower() for heading in frame.columns]
    name = next((name for name in names if name in headings), None)
    if name is None:
        raise UserError(f"the frame of {what} needs a column {names[0]}; it has {some_of(frame.columns) or 'none'}")
    values = frame.iloc[:, headings.index(name)]
    if (missing := values.isna()).any():
        raise UserError(f"the frame of {what} has no {name} in row {missing.idxmax()}; fill it in or drop the row")
    return values


def identifiers(frame: Any, names: tuple[str, ...], what: str) -> list[str]:
    """pandas makes floats of whole numbers at the least excuse, and 51.0 is still 51."""
    values = column(frame, names, what)
    if values.dtype.kind == "f" and (values % 1 == 0).all():
        values = values.astype("int64")
    return list(map(str, values.tolist()))
