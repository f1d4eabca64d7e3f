"""Runs that a Python program hands over."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from testbed.errors import UserError
from testbed.formats import frames
from testbed.formats.ranked_lists import RankedLists, Rows, find_repeat, rank
from testbed.formats.topics import topic_id
from testbed.strings import strings_of, strings_of_words


def lists_from_frame(frame: Any) -> RankedLists:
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
    lists = rank(Rows(list(topics), codes, strings_of_words(names), scores))
    if find_repeat(lists):
        raise UserError("a docno comes twice for one topic in the frame of results; drop one of the rows")
    return lists


def lists_from_mapping(source: Mapping[Any, Any]) -> RankedLists:
    try:
        results = {topic_id(topic): dict(scored) for topic, scored in source.items()}
        scores = np.array([score for scored in results.values() for score in scored.values()], np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"a run must map each topic to {{docno: score}} ({error})") from None
    docnos = strings_of([str(docno).encode() for scored in results.values() for docno in scored])
    codes = np.repeat(np.arange(len(results)), list(map(len, results.values())))
    if scores.ndim != 1 or np.isnan(scores).any():
        raise UserError("a score in the run is not a number; give each docno one")
    lists = rank(Rows(list(results), codes, docnos, scores))
    if len(results) < len(source) or find_repeat(lists):
        raise UserError("a topic or a docno comes twice in the run, spelt in two ways; remove one")
    return lists
