"""Reading a TREC run into trec_eval's order: by score and then by docno, both descending. Ranks are ignored."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from testbed.errors import UserError, notes
from testbed.formats import frames
from testbed.formats.columns import Block, blocks, numbers
from testbed.formats.files import Decoding, PathLike, read_text
from testbed.formats.run import Run
from testbed.formats.topics import topic_id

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
        return _from_frame(source)
    if isinstance(source, Mapping):
        return _from_mapping(source)
    run = _from_text(read_text(source, Decoding(encoding, encoding_errors)).encode(), str(source))
    run.record = _record(Path(f"{source}.json"))
    return run


def _from_frame(frame: Any) -> Run:
    written, names = (frames.identifiers(frame, column, "results") for column in (frames.TOPIC, frames.DOCNO))
    try:
        scores = frames.column(frame, frames.SCORE, "results").to_numpy(np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"a score in the frame of results is not a number ({error})") from None
    for texts in (list(dict.fromkeys(written)), names):
        if " ".join(texts).split() != texts:
            bad = next(text for text in texts if text.split() != [text])
            raise UserError(f"the frame of results has the id {bad[:60]!r}; an id is one word, with no spaces")
    topics: dict[str, int] = {}
    numbered = {name: topics.setdefault(topic_id(name), len(topics)) for name in dict.fromkeys(written)}
    codes = np.fromiter(map(numbered.__getitem__, written), np.int64, len(written))
    run = _ranked(list(topics), codes, np.array([name.encode() for name in names], bytes), scores, "run")
    if _has_repeats(run):
        raise UserError("a docno comes twice for one topic in the frame of results; drop one of the rows")
    return run


def _from_mapping(source: Mapping[Any, Any]) -> Run:
    try:
        results = {topic_id(topic): dict(scored) for topic, scored in source.items()}
        scores = np.array([score for scored in results.values() for score in scored.values()], np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"a run must map each topic to {{docno: score}} ({error})") from None
    docnos = np.array([str(docno).encode() for scored in results.values() for docno in scored], bytes)
    codes = np.repeat(np.arange(len(results)), list(map(len, results.values())))
    if scores.ndim != 1 or np.isnan(scores).any():
        raise UserError("a score in the run is not a number; give each docno one")
    run = _ranked(list(results), codes, docnos, scores, "run")
    if len(results) < len(source) or _has_repeats(run):
        raise UserError("a topic or a docno comes twice in the run, spelt in two ways; remove one")
    return run


def _from_text(content: bytes, path: str) -> Run:
    topics: dict[str, int] = {}
    parts = []
    for block in _results(content, path):
        parts.append((_codes(block.column(_TOPIC), topics), block.column(_DOCNO), _scores(block, path), block.lines))
        tag = block.row(-1)[_TAG]
    if not parts:
        raise UserError(f"{path}: the run is empty; it needs lines of topic, Q0, docno, rank, score and tag")
    codes, docnos, scores, lines = map(np.concatenate, zip(*parts, strict=True))
    run = _ranked(list(topics), codes, docnos, scores, tag)
    if _has_repeats(run):
        first_lines: dict[tuple[int, bytes], int] = {}
        for code, docno, line in zip(codes.tolist(), docnos.tolist(), lines.tolist(), strict=True):
            if first_lines.setdefault((code, docno), line) != line:
                raise UserError(
                    f"{path}:{line}: document {docno.decode()} comes twice for topic {run.topics[code]} "
                    f"(first on line {first_lines[code, docno]}); remove one line"
                )
    return run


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


def _codes(written: np.ndarray, topics: dict[str, int]) -> np.ndarray:
    """Each row's number in `topics`, which grows. Each stretch of one topic's rows is one look-up."""
    starts = np.flatnonzero(np.append(True, written[1:] != written[:-1]))
    stretches = written[starts].tolist()
    codes = {name: topics.setdefault(topic_id(name.decode()), len(topics)) for name in dict.fromkeys(stretches)}
    return np.repeat(list(map(codes.__getitem__, stretches)), np.diff(starts, append=len(written)))


def _scores(block: Block, path: str) -> np.ndarray:
    scores = numbers(block.column(_SCORE))
    if (bad := np.flatnonzero(np.isnan(scores))).size:
        written = block.row(bad[0])[_SCORE][:60]
        raise UserError(f"{path}:{block.lines[bad[0]]}: the score is {written!r}; write a number, such as 12.5")
    return scores


def _ranked(topics: list[str], codes: np.ndarray, docnos: np.ndarray, scores: np.ndarray, tag: str) -> Run:
    with np.errstate(over="ignore"):
        scores = scores.astype(np.float32) + np.float32(0)  # -0 ties with 0
    # The bits of a negative float rise as it falls; those of a positive one do once they are flipped.
    bits = scores.view(np.uint32)
    keys = codes.astype(np.int64) << 32 | np.where(scores < 0, bits, bits ^ np.uint32(0x7FFFFFFF))
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys)
        keys, docnos, scores = keys[order], docnos[order], scores[order]
    ties = np.flatnonzero(keys[1:] == keys[:-1])
    if (docnos[ties] < docnos[ties + 1]).any():
        tied = np.zeros(len(keys), bool)
        tied[ties] = tied[ties + 1] = True
        docnos[tied] = docnos[tied][np.lexsort((docnos[tied], -keys[tied]))[::-1]]
    offsets = np.searchsorted(keys, np.arange(len(topics) + 1) << 32)
    return Run(topics, offsets, scores, lambda: docnos, tag)


def _has_repeats(run: Run) -> bool:
    return any(len(set(run.docnos[start:end].tolist())) < end - start for start, end in pairwise(run.offsets.tolist()))


def _record(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        record = orjson.loads(path.read_bytes())
    except orjson.JSONDecodeError:
        record = None
    if isinstance(record, dict) and isinstance(record.get("index", {}), dict):
        return record
    notes.warning("%s is not a run's record, and is ignored", path)
    return {}
