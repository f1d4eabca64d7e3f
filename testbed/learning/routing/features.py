"""Each sampled document is a row of a matrix. A cell is what the engine would score it for that one term."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from testbed.engine.bound_model import BoundModel, bind
from testbed.engine.docnos import local_numbers
from testbed.engine.match.arrays import first_of_each
from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.matcher import Matcher
from testbed.engine.score.frequencies import Frequencies
from testbed.engine.score.occurrences import OF_THE_QUERY, coordinates_read
from testbed.engine.vectors import local_vectors
from testbed.errors import UserError
from testbed.learning.routing.sampling import Sample, send_to_owners
from testbed.learning.routing.training import Training
from testbed.machine.world import world
from testbed.query.tree import InField, InLead, Node, Phrase, walk
from testbed.text.folding import fold_case

_TITLE = "title"
_IN_LEAD, _PAIR = 2, 3  # These are kinds of feature, after a word (0) and a word in a title (1).


class FeatureKeys:
    """Keys number some words, then those words in a title, then in a lead, then their pairs, in the words' order."""

    def __init__(self, words: list[str]) -> None:
        self.words, self.size = words, len(words)
        self._numbers = {word: number for number, word in enumerate(words)}

    def in_title(self, word: np.ndarray) -> np.ndarray:
        return self.size + word

    def in_lead(self, word: np.ndarray) -> np.ndarray:
        return _IN_LEAD * self.size + word

    def pair(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (_PAIR + first) * self.size + second

    def kinds(self, keys: np.ndarray) -> np.ndarray:
        return np.minimum(keys // max(self.size, 1), _PAIR)

    def node(self, key: int) -> Node:
        kind, word = divmod(key, self.size)
        if kind == _IN_LEAD:
            return InLead((self.words[word],))
        if kind < _PAIR:
            return InField((self.words[word],), _TITLE) if kind else self.words[word]
        return Phrase((self.words[kind - _PAIR], self.words[word]))

    def keys(self, node: Node) -> list[int]:
        """Return the keys of the terms that a node of a topic's statement mentions."""
        words = np.array([self._numbers[part] for part in walk(node) if isinstance(part, str)], np.int64)
        if isinstance(node, Phrase) and len(words) == len(node.parts):
            return self.pair(words[:-1], words[1:]).tolist()
        return [*words.tolist(), *self.in_title(words).tolist(), *self.in_lead(words).tolist()]


class Zones(NamedTuple):
    """A word in these parts of a document is a second feature."""

    title: bool
    lead: bool


class Features(NamedTuple):
    feature_keys: FeatureKeys
    keys: np.ndarray  # These name the columns, and ascend.
    documents: np.ndarray  # These name the rows, and ascend.
    matrix: csr_array


def linear_model(training: Training) -> BoundModel:
    model, corpus = training.scoring.model, training.corpus
    bound = bind(corpus, training.scoring)
    if bound.loops["weight"].reads & {"term.cf", "term.df"} or model.parts.keys() & {"addend", "field_frequency"}:
        raise UserError(
            f"--model {model}: this method learns all that a term weighs, so it needs a model of tf and length alone, "
            "such as smart:scheme=lnc.nnn. --method paper takes any model."
        )
    if "occurrence" in bound.loops and coordinates_read(bound.loops["occurrence"].reads, "place") & OF_THE_QUERY:
        raise UserError(
            f"--model {model}: this method weighs occurrences before it has a query, so they have no sentence_terms "
            "or paragraph_terms. --method paper takes any model."
        )
    return bound


def _feature_keys(training: Training, samples: list[Sample]) -> FeatureKeys:
    """Number the words of the relevant documents and of the statements."""
    analyzer = training.analyzer
    relevant = [np.intersect1d(documents, topic.relevant) for topic, documents in samples]
    stopped = set(analyzer.analysis.terms(list(analyzer.stop)))
    with world().local_section():
        found = local_vectors(training.corpus, local_numbers(training.corpus, np.unique(np.concatenate(relevant))))
    words = world().union(
        word
        for word in map(bytes.decode, found.terms.tolist())
        if fold_case(word) not in stopped and (analyzer.numbers or any(map(str.isalpha, word)))
    )
    stated = (part for topic, _ in samples for node in topic.terms for part in walk(node))
    return FeatureKeys(sorted(words.union(part for part in stated if isinstance(part, str))))


def _occurrences(
    training: Training, feature_keys: FeatureKeys, documents: np.ndarray, zones: Zones
) -> tuple[np.ndarray, np.ndarray]:
    """Return every occurrence of every feature in these documents of this rank, and its key."""
    layout, matcher = training.corpus.layout, Matcher(training.corpus, feature_keys.words)
    scope = DocRange(0, training.corpus.shard.size, documents.astype(np.int32))
    lists = [matcher.starts(word, scope) for word in feature_keys.words]
    places = np.concatenate([np.zeros(0, np.int64), *lists])
    words = np.repeat(np.arange(feature_keys.size), list(map(len, lists)))
    order = np.argsort(places)
    places, words = places[order], words[order]
    found = [(places, words)]
    if zones.title and _TITLE in layout.field_names:
        inside = layout.fields(places) == layout.field_names.index(_TITLE)
        found.append((places[inside], feature_keys.in_title(words[inside])))
    if zones.lead:
        inside = layout.boundaries("paragraph").units(places, True) == 0
        found.append((places[inside], feature_keys.in_lead(words[inside])))
    if training.phrases:
        firsts = np.flatnonzero(np.diff(places) == 1)
        found.append((places[firsts], feature_keys.pair(words[firsts], words[firsts + 1])))
    places, keys = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(keys, kind="stable")
    return places[order], keys[order]


def _cells(training: Training, feature_keys: FeatureKeys, documents: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the document, the key and the tf of each word of these documents of this rank, without positions."""
    matcher, shard = Matcher(training.corpus, feature_keys.words), training.corpus.shard
    lists = [matcher.postings(word, DocRange(0, shard.size, documents.astype(np.int32))) for word in feature_keys.words]
    holders, codes = (np.concatenate([np.zeros(0, np.int32), *(one[column] for one in lists)]) for column in range(2))
    keys = np.repeat(np.arange(feature_keys.size), [len(one.documents) for one in lists])
    return holders.astype(np.int64), keys, shard.decode(codes)


def features(training: Training, bound: BoundModel, samples: list[Sample], zones: Zones) -> Features:
    """Each rank reads its own documents, and gets the rows that its own topics have sampled. The others stay empty."""
    shard, scoring = training.corpus.shard, training.scoring
    feature_keys = _feature_keys(training, samples)
    documents = np.unique(np.concatenate([sample.documents for sample in samples]))
    frequencies = Frequencies(training.corpus, bound, scoring)
    with world().local_section():
        mine = local_numbers(training.corpus, documents)
        if shard.has_positions:
            places, keys = _occurrences(training, feature_keys, mine, zones)
            opens_cell = first_of_each(keys) | first_of_each(places >> 32)
            tf = np.bincount(np.cumsum(opens_cell) - 1, frequencies.weights(places)).astype(np.float32)
            holders, keys, tf = places[opens_cell][tf > 0] >> 32, keys[opens_cell][tf > 0], tf[tf > 0]
        else:
            holders, keys, tf = _cells(training, feature_keys, mine)
        values = bound.evaluate("weight", holders, tf)
        if bound.scales is not None:
            values *= bound.scales.take(holders)
        if not np.isfinite(values).all():
            raise UserError(f"the model {bound.model} gives a weight that is not finite")
        rows = np.searchsorted(documents, holders + shard.first).astype(np.int32)
    rows, keys, values = send_to_owners(samples, documents, rows, keys, values)
    keys, numbers = np.unique(keys, return_inverse=True)
    matrix = csr_array((values, (rows, numbers.astype(np.int32))), shape=(len(documents), len(keys)))
    return Features(feature_keys, keys, documents, matrix)
