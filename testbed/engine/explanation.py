"""A score taken apart, with the lists, weights and compiled model that made it."""

from typing import NamedTuple

import numpy as np

from testbed.engine.arrays import Postings
from testbed.engine.batch import Batch
from testbed.engine.counting import DF
from testbed.engine.lists import Scope
from testbed.models.compiler import evaluate
from testbed.models.statistics import Term
from testbed.query.tree import Node


class Part(NamedTuple):
    """A document's score is the sum of its parts' values. A value is query_weight * weight / norm."""

    kind: str  # term, proximity, addend or adjustment
    term: str
    value: float
    query_weight: float | None = None
    tf: float | None = None
    df: int | None = None
    cf: int | None = None
    length: int | None = None
    weight: float | None = None
    norm: float | None = None


class Explainer:
    """For a batch of one query. All ranks make it; its methods need no other rank, and take a shard's numbers."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._matched = batch, batch.matched
        self._bound, self._planner = batch.plan(batch.scoring.model)
        members = self._planner.members
        self._members = list(zip(members.nodes.tolist(), members.weights.tolist(), strict=True))
        self._terms = [(number, weight) for number, weight in self._members if number < len(self._matched.nodes)]

    def matches(self) -> int:
        """How many of this rank's live documents the query ranks."""
        matched, matcher = self._matched, self._matched.matcher
        live = matcher.corpus.shard.live
        if matched.selections:
            return int(live[matched.selections[0]].sum())
        held = np.zeros(len(live), bool)
        # Where occurrences count unequally, some may count for nothing.
        lists = self._planner.arrays(matcher.everything) if len(live) and not self._batch.scoring.counts_only else {}
        for number, _ in self._terms if len(live) else ():
            held[(lists.get(number) or matched.postings(number, matcher.everything)).documents] = True
        return int((held & live).sum())

    def importance(self) -> dict[Node, float]:
        """Query weight times idf, for the terms that count in a document's favour."""
        size, statistics = self._bound.collection.size, self._batch.statistics
        return {
            self._matched.nodes[number]: weight * float(np.log1p(size / statistics[number, DF]))
            for number, weight in self._terms
            if weight > 0
        }

    def parts(self, document: int) -> list[Part]:
        bound, nodes, scope = self._bound, self._matched.nodes, Scope(document, document + 1)
        lists: dict[int, Postings] = self._planner.arrays(scope)
        columns = {name: column[document : document + 1] for name, column in bound.columns.items()}
        scale = 1.0 if bound.scales is None else float(bound.scales[document])
        length, norm = int(columns["length"][0]), 1 / scale if scale else 0.0
        parts = []
        for number, query_weight in self._members:
            frequencies = (lists.get(number) or self._matched.postings(number, scope)).frequencies
            if len(frequencies):
                source = self._planner.sources[number]
                term = Term(*self._batch.statistics[source].tolist())
                weight = float(evaluate(bound.loops["weight"], bound.constants, columns | {"tf": frequencies}, term)[0])
                factors = query_weight, float(frequencies[0]), int(term.df), int(term.cf), length, weight, norm
                kind = "term" if number < len(nodes) else "proximity"
                parts.append(Part(kind, str(nodes[source]), query_weight * weight * scale, *factors))
        parts.sort(key=lambda part: -abs(part.value))
        if bound.addends is not None and "addend" in bound.loops:
            total, addend = sum(weight for _, weight in self._terms), float(bound.addends[document])
            parts.append(Part("addend", "", total * addend, total, length=length, weight=addend))
        return parts


def reconciled(parts: list[Part], score: float) -> list[Part]:
    """What later stages did to the engine's score, if it is more than float32 rounding, is one more part."""
    rest = score - sum(part.value for part in parts)
    rounding = sum(abs(part.value) for part in parts) * (len(parts) + 8) * 2.0**-23
    return [*parts, Part("adjustment", "", rest)] if abs(rest) > rounding else parts
