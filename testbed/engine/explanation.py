"""A score is taken apart with the lists, weights and compiled model that made it."""

from typing import NamedTuple

import numpy as np

from testbed.engine.batch import Batch
from testbed.engine.statistics.counts import CF, DF
from testbed.query.tree import Node
from testbed.storage.weights import plain_number


class Part(NamedTuple):
    """A document's score is the sum of its parts' values. A value is query_weight * weight / norm."""

    kind: str  # This is term, proximity, addend, positions, prior or adjustment.
    term: str
    value: float
    query_weight: float | None = None
    tf: float | None = None
    df: int | None = None
    cf: float | None = None
    length: float | None = None
    weight: float | None = None
    norm: float | None = None
    occurrences: int | None = None  # The term occurs this often. Hooks and options make the tf from these.


class Explainer:
    """All ranks make it, for a batch of one query. Its methods need no other rank, and take a shard's numbers."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._matched = batch, batch.matched
        method = batch.method(batch.scoring.model)
        self._bound, self._plan, self._allowed = method.bound, batch.plan(method), method.allowed
        terms = self._plan.terms()
        self._terms = terms[terms["word"] < 0][["node", "exact_weight"]].tolist()
        self._scored: dict[int, tuple[np.ndarray, int, float]] = {}

    def _score(self, document: int) -> tuple[np.ndarray, int, float]:
        """Run the scorer once on this document alone. Return its terms, its best passage and its positions' bonus."""
        if document not in self._scored:
            self._scored[document] = self._plan.terms(document), *self._plan.last_extras()
        return self._scored[document]

    def matches(self) -> int:
        """Count this rank's documents that the query ranks."""
        if self._matched.selections:
            return int(self._allowed[self._matched.list_selected(0)].sum())
        return self._plan.count_matches()

    def importance(self) -> dict[Node, float]:
        """Return query weight times idf, for the terms that count in a document's favour."""
        size, statistics = self._bound.collection.size, self._batch.statistics
        return {
            self._matched.nodes[number]: weight * float(np.log1p(size / statistics[number, DF]))
            for number, weight in self._terms
            if weight > 0
        }

    def best_passage(self, document: int) -> range | None:
        """Return the words of the passage that gave the document its score, counted from 0, if passages are scored."""
        if not (passages := self._bound.passages) or (passage := self._score(document)[1]) < 0:
            return None
        return range(start := int(passages.starts[passage]), start + int(passages.lengths[passage]))

    def _count(self, node: Node, document: int) -> int:
        """Count the matches of a term that start in a document, or in its best passage."""
        matcher = self._matched.matcher
        starts = matcher.starts(node, matcher.everything._replace(only=np.array([document], np.int32)))
        starts = starts[starts >> 32 == document]
        if (words := self.best_passage(document)) is None:
            return len(starts)
        places = self._batch.corpus.layout.words(starts)
        return int(np.count_nonzero((places > words.start) & (places <= words.stop)))

    def parts(self, document: int) -> list[Part]:
        """Return the parts of a document's score, from the tf and the weight that the scorer left in each term."""
        bound, nodes, priors = self._bound, self._matched.nodes, self._bound.whole.priors
        terms, passage, bonus = self._score(document)
        scored = terms[["node", "exact_weight", "word", "last_tf", "last_weight"]]
        once = {"positions": bonus} if "positions" in bound.loops else {}
        once |= {} if priors is None else {"prior": float(priors[document])}
        extras = [Part(kind, "", value, 1.0, weight=value) for kind, value in once.items()]
        if (row := passage if bound.passages else document) < 0:
            return extras
        scale = 1.0 if bound.scales is None else float(bound.scales[row])
        length, norm = plain_number(bound.statistic("length", row)), 1 / scale if scale else 0.0
        parts = []
        for number, query_weight, word, tf, weight in scored.tolist():
            if tf:
                counts = self._batch.statistics[number]
                factors = query_weight, tf, int(counts[DF]), plain_number(counts[CF]), length, weight, norm
                kind = "proximity" if word >= 0 else "term"
                is_count = word < 0 and self._batch.scoring.counts_only
                count: int | None = int(tf) if is_count else self._count(nodes[number], document)
                count = None if self._batch.corpus.shard.is_weighted else count
                parts.append(Part(kind, str(nodes[number]), query_weight * weight * scale, *factors, count))
        parts.sort(key=lambda part: -abs(part.value))
        if bound.addends is not None and "addend" in bound.loops:
            total, addend = sum(weight for _, weight in self._terms), float(bound.addends[row])
            parts.append(Part("addend", "", total * addend, total, length=length, weight=addend))
        return parts + extras


def add_adjustment(parts: list[Part], score: float) -> list[Part]:
    """Add a part for what later stages did to the engine's score, if that is more than float32 rounding."""
    rest = score - sum(part.value for part in parts)
    rounding = sum(abs(part.value) for part in parts) * (len(parts) + 8) * 2.0**-23
    return [*parts, Part("adjustment", "", rest)] if abs(rest) > rounding else parts
