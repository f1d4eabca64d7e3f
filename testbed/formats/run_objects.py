"""Records, and mappings by topic, are checked and turned into ranked lists."""

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import compress
from typing import Any

import numpy as np

from testbed.errors import UserError
from testbed.formats.columns import to_numbers
from testbed.formats.ids import RowNamer, by_topic, check_not_merged, everywhere, identifiers, topic_id
from testbed.formats.ranked_lists import RankedLists, ResultRows, find_repeat, rank
from testbed.formats.records import DOCNO, SCORE, TOPIC, Records, from_frame
from testbed.strings import join_strings, strings_of, strings_of_words


def lists_from_frame(frame: Any) -> RankedLists:
    return lists_from_records(from_frame(frame, "the run"), "the run")


def lists_from_records(records: Records, name: str) -> RankedLists:
    written, docnos, values, place = records.ids(TOPIC), records.ids(DOCNO), records.column(SCORE), records.place
    spellings = list(dict.fromkeys(written))
    for column, texts in ((written, spellings), (docnos, docnos)):
        if " ".join(texts).split() != texts:
            bad = next(text for text in texts if text.split() != [text])
            raise UserError(f"{place(column.index(bad))}: the id is {bad[:60]!r}; an id is one word, with no spaces")
    check_not_merged(spellings, name)
    topics: dict[str, int] = {}
    numbered = {spelling: topics.setdefault(topic_id(spelling), len(topics)) for spelling in spellings}
    codes = np.fromiter(map(numbered.__getitem__, written), np.int32, len(written))
    return rank_distinct(ResultRows(list(topics), codes, strings_of_words(docnos), _scores(values, place)), place)


def lists_from_mapping(source: Mapping[Any, Any], name: str) -> RankedLists:
    topics, docnos, scores = [], [], [np.zeros(0)]
    for topic, results, where in by_topic(source, name):
        place = everywhere(where)
        listed, values = _split_results(results, where)
        topics.append(topic)
        docnos.append(strings_of(list(map(str.encode, identifiers(listed, place)))))
        scores.append(_scores(values, place))
    codes = np.repeat(np.arange(len(topics)), np.array([part.size for part in docnos], np.int64))
    return rank_distinct(ResultRows(topics, codes, join_strings(docnos), np.concatenate(scores)), everywhere(name))


def _split_results(results: Any, place: str) -> tuple[list[Any], Sequence[Any]]:
    """Return a topic's docnos and scores. Bare docnos get scores that keep their order; those of a set are tied."""
    if hasattr(results, "keys"):
        results = dict(results)
        return list(results), list(results.values())
    if isinstance(results, str | bytes) or not isinstance(results, Iterable):
        raise UserError(f"{place}: give {{docno: score}} or a list of docnos, best first, not {results!r:.60}")
    items = list(results)
    if all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        return [docno for docno, _ in items], [score for _, score in items]
    return items, [0] * len(items) if isinstance(results, Set) else range(len(items), 0, -1)


def _scores(values: Sequence[Any], place: RowNamer) -> np.ndarray:
    scores = to_numbers(values)
    for row in np.flatnonzero(np.isnan(scores))[:1].tolist():
        raise UserError(f"{place(row)}: the score {values[row]!r:.60} is not a number; write one, such as 12.5")
    return scores


def rank_distinct(rows: ResultRows, place: RowNamer) -> RankedLists:
    """Sort the rows, and refuse a docno that a topic has twice."""
    lists = rank(rows)
    if repeat := find_repeat(lists):
        code, docno = repeat
        own = np.flatnonzero(rows.codes == code)
        first, second, *_ = map(place, compress(own.tolist(), map(docno.__eq__, rows.docnos.take(own).tolist())))
        earlier = f" (first at {first})" if first != second else ""
        raise UserError(
            f"{second}: document {docno.decode()} comes twice for topic {rows.topics[code]}{earlier}; remove one"
        )
    return lists
