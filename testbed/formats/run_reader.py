"""A run is read into trec_eval's order: by score and then by docno, both descending. Ranks are ignored."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from testbed.errors import UserError
from testbed.formats import records
from testbed.formats.columns import LineBlock, blocks
from testbed.formats.files import Decoding
from testbed.formats.ids import check_not_merged, topic_id
from testbed.formats.ranked_lists import ResultRows
from testbed.formats.run import Run
from testbed.formats.run_objects import lists_from_mapping, lists_from_records, rank_distinct
from testbed.formats.run_record import read_record, record_path
from testbed.inputs import PathLike, is_path, note_input, note_kind
from testbed.keywords import checks_keywords
from testbed.strings import Strings, join_strings

RunSource = PathLike | Mapping[Any, Any] | Iterable[Any]

_TOPIC, _DOCNO, _SCORE, _TAG = 0, 2, 4, 5
_SWAPPED = " If these are judgments, QRELS and RUN are swapped."
_HINTS = {
    3: " A run in MS MARCO's three columns needs the others too; minus the rank will do as a score." + _SWAPPED,
    4: _SWAPPED,
}


class _EmptyRunError(UserError):
    """A file has no results."""


class ResultBlock(NamedTuple):
    """A block has some rows of a run in their written order. Neighbouring rows of one topic make a group."""

    topics: list[str]  # Each group has a topic and a size.
    sizes: np.ndarray
    docnos: Strings
    lines: np.ndarray  # These are zeros if the source has no lines.


@checks_keywords
def read_run(source: RunSource, *, encoding: str = "utf-8", encoding_errors: str = "strict") -> Run:
    """Read a run from a file, with its record if that lies beside it, or from a program's own objects.

    Those are a frame, (topic, docno, score) tuples, or a mapping from topic to {docno: score} or to a list of docnos,
    best first. Scores are float32, as in trec_eval 9, so two that differ only beyond that precision are tied.
    """
    return load_run(source, Decoding(encoding, encoding_errors))


def load_run(source: RunSource, decoding: Decoding, may_be_empty: bool = False) -> Run:
    try:
        with _load(source, decoding) as loaded:
            run = loaded if isinstance(loaded, Run) else _from_columns(loaded, str(source))
    except _EmptyRunError:
        if not may_be_empty:
            raise
        run = load_run({}, decoding)
    if is_path(source):
        run.record = read_record(source)
    return run


def result_blocks(source: RunSource, decoding: Decoding) -> Iterator[ResultBlock]:
    """Yield a six-column file block by block, unsorted and unchecked for repeats. Any other source is one block."""
    with _load(source, decoding) as loaded:
        if isinstance(loaded, Run):
            topics, offsets, _, docnos = loaded.lists
            yield ResultBlock(topics, np.diff(offsets), docnos, np.zeros(docnos.size, np.int64))
        else:
            yield from (results for results, _, _ in _parse(loaded, str(source)))


@contextmanager
def _load(source: RunSource, decoding: Decoding) -> Iterator[Run | Iterator[str]]:
    """Give the run itself, or the text of a six-column file in pieces."""
    if isinstance(source, Run):
        yield source
        return
    name = records.name_of(source, records.RUN)
    if is_path(source):
        note_input(source)  # If it is also the output, the message names the run and not its record.
        note_input(record_path(name))  # The record belongs to the run, even if this job does not read it.
        note_kind(record_path(name), "run")
    with records.load(source, records.RUN, decoding) as loaded:
        if isinstance(loaded, Iterator):
            yield loaded
            note_kind(name, "run")
            return
    lists = lists_from_mapping(loaded, name) if isinstance(loaded, Mapping) else lists_from_records(loaded, name)
    if is_path(source) and not len(lists.scores):
        raise _EmptyRunError(f"{name}: the run is empty; give each topic's docnos and their scores")
    yield Run(*lists, "run")


def _from_columns(texts: Iterator[str], path: str) -> Run:
    topics: dict[str, int] = {}
    parts = []
    for results, scores, tag in _parse(texts, path):
        codes = np.array([topics.setdefault(topic, len(topics)) for topic in results.topics], np.int32)
        parts.append((results.docnos, np.repeat(codes, results.sizes), scores, results.lines, tag))
    pieces, *numbers, tags = zip(*parts, strict=True)
    docnos, (codes, scores, lines) = join_strings(pieces), map(np.concatenate, numbers)
    del parts, pieces, numbers  # Sorting needs their memory.
    return Run(
        *rank_distinct(ResultRows(list(topics), codes, docnos, scores), lambda row: f"{path}:{lines[row]}"), tags[-1]
    )


def _parse(texts: Iterator[str], path: str) -> Iterator[tuple[ResultBlock, np.ndarray, str]]:
    """Yield each block's results, their scores and its last tag. A header row is left out."""
    ids: dict[bytes, str] = {}
    for position, block in enumerate(blocks(texts)):
        _check_widths(block, path, position == 0)
        if position == 0 and _is_header(block.row(0)):
            block.drop_first_row()
        if len(block.lines):
            names, sizes = block.group_rows(_TOPIC)
            ids.update({name: topic_id(name.decode()) for name in set(names) if name not in ids})
            results = ResultBlock(list(map(ids.__getitem__, names)), sizes, block.strings(_DOCNO), block.lines)
            yield results, _scores(block, path), block.row(-1)[_TAG]
    check_not_merged(map(bytes.decode, ids), path)
    if not ids:
        raise _EmptyRunError(f"{path}: the run is empty; it needs lines of topic, Q0, docno, rank, score and tag")


def _check_widths(block: LineBlock, path: str, is_first: bool) -> None:
    if (short := np.flatnonzero(block.widths <= _TAG)).size:
        cells = block.row(short[0])
        hint = _HINTS.get(len(cells), "") if is_first and short[0] == 0 else ""
        raise UserError(
            f"{path}:{block.lines[short[0]]}: {' '.join(cells)[:80]!r} is not a result. "
            f"Write six columns: topic, Q0, docno, rank, score and tag.{hint}"
        )


def _is_header(cells: list[str]) -> bool:
    return not re.search(r"\d", "".join([cells[_TOPIC], *cells[_DOCNO:_TAG]]))


def _scores(block: LineBlock, path: str) -> np.ndarray:
    scores = block.numbers(_SCORE)
    if (bad := np.flatnonzero(np.isnan(scores))).size:
        written = block.row(bad[0])[_SCORE][:60]
        raise UserError(f"{path}:{block.lines[bad[0]]}: the score is {written!r}; write a number, such as 12.5")
    return scores
