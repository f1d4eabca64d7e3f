"""Reading a TREC run into trec_eval's order: by score and then by docno, both descending. Ranks are ignored."""

import re
from collections.abc import Iterator, Mapping
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from testbed.errors import UserError, notes
from testbed.formats import frames
from testbed.formats.columns import Block, blocks
from testbed.formats.files import Decoding, PathLike, read_text
from testbed.formats.ranked_lists import Rows, find_repeat, rank
from testbed.formats.run import Run
from testbed.formats.run_objects import lists_from_frame, lists_from_mapping
from testbed.formats.topics import topic_id
from testbed.inputs import note_input, note_kind
from testbed.strings import joined

RunSource = PathLike | Mapping[Any, Any]

_TOPIC, _DOCNO, _SCORE, _TAG = 0, 2, 4, 5
_SWAPPED = " If these are judgments, QRELS and RUN are swapped."
_HINTS = {
    3: " A run in MS MARCO's three columns needs the others too; minus the rank will do as a score." + _SWAPPED,
    4: _SWAPPED,
}


def read_run(source: RunSource, *, encoding: str = "utf-8", encoding_errors: str = "strict") -> Run:
    """A run from a six-column file, with its record if that lies beside it, a frame, or topic -> {docno: score}.

    Scores are float32, as in trec_eval 9: two that differ only beyond that precision are tied.
    """
    if isinstance(source, Run):
        return source
    if frames.is_frame(source):
        return Run(*lists_from_frame(source), "run")
    if isinstance(source, Mapping):
        return Run(*lists_from_mapping(source), "run")
    run = _from_text(read_text(source, Decoding(encoding, encoding_errors)).encode(), str(source))
    note_kind(source, "run")
    run.record = read_record(Path(f"{source}.json"))
    return run


def _from_text(content: bytes, path: str) -> Run:
    topics: dict[str, int] = {}
    parts = []
    for block in _results(content, path):
        parts.append((block.strings(_DOCNO), _codes(block, topics), _scores(block, path), block.lines))
        tag = block.row(-1)[_TAG]
    if not parts:
        raise UserError(f"{path}: the run is empty; it needs lines of topic, Q0, docno, rank, score and tag")
    texts, *numbers = zip(*parts, strict=True)
    docnos, (codes, scores, lines) = joined(texts), map(np.concatenate, numbers)
    del content, parts, texts, numbers  # Sorting needs their memory.
    lists = rank(Rows(list(topics), codes, docnos, scores))
    if repeat := find_repeat(lists):
        code, docno = repeat
        rows = np.flatnonzero(codes == code)
        first, second, *_ = compress(lines[rows], map(docno.__eq__, docnos.take(rows).tolist()))
        raise UserError(
            f"{path}:{second}: document {docno.decode()} comes twice for topic {lists.topics[code]} "
            f"(first on line {first}); remove one line"
        )
    return Run(*lists, tag)


def _results(content: bytes, path: str) -> Iterator[Block]:
    """Blocks in which every row has all six columns, less any header row."""
    for position, block in enumerate(blocks(content)):
        if (short := np.flatnonzero(block.widths <= _TAG)).size:
            cells = block.row(short[0])
            hint = _HINTS.get(len(cells), "") if position == 0 and short[0] == 0 else ""
            raise UserError(
                f"{path}:{block.lines[short[0]]}: {' '.join(cells)[:80]!r} is not a result. "
                f"Write six columns: topic, Q0, docno, rank, score and tag.{hint}"
            )
        if position == 0 and _is_header(block.row(0)):
            block.drop_first_row()
        if len(block.lines):
            yield block


def _is_header(cells: list[str]) -> bool:
    return not re.search(r"\d", "".join([cells[_TOPIC], *cells[_DOCNO:_TAG]]))


def _codes(block: Block, topics: dict[str, int]) -> np.ndarray:
    """Return each row's number in `topics`, which grows. Each stretch of one topic's rows is one look-up."""
    names, sizes = block.stretches(_TOPIC)
    codes = {name: topics.setdefault(topic_id(name.decode()), len(topics)) for name in dict.fromkeys(names)}
    return np.repeat(np.array(list(map(codes.__getitem__, names)), np.int32), sizes)


def _scores(block: Block, path: str) -> np.ndarray:
    scores = block.numbers(_SCORE)
    if (bad := np.flatnonzero(np.isnan(scores))).size:
        written = block.row(bad[0])[_SCORE][:60]
        raise UserError(f"{path}:{block.lines[bad[0]]}: the score is {written!r}; write a number, such as 12.5")
    return scores


def read_record(path: Path) -> dict[str, Any]:
    """Return the record in RUN.json, which is empty if there is none."""
    if not path.is_file():
        return {}
    note_input(path)
    try:
        record = orjson.loads(path.read_bytes())
    except orjson.JSONDecodeError:
        record = None
    if isinstance(record, dict) and isinstance(record.get("index", {}), dict):
        note_kind(path, "run")
        record.pop("kind", None)  # It marks the file, and says nothing of the run.
        return record
    notes.warning("%s is not a run's record, and is ignored", path)
    return {}
