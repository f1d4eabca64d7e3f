"""A thesaurus is analysed into entries, and a walk along its links finds an entry's relatives."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from testbed.errors import UserError
from testbed.formats.thesauri.links import INVERSES, Link
from testbed.query.analyzer import Analyzer, split_words
from testbed.text.folding import fold_case

Entry = tuple[str, ...]  # An entry is its analysed words.
MOST_ADDED = 10_000  # One query may gain this many terms.
_QUALIFIER = re.compile(r"\s+\([^()]*\)$")  # This matches the end of "cranes (birds)".


class Walk(NamedTuple):
    weights: Mapping[str, float]  # These relations are followed. A link with no weight of its own has its relation's.
    depth: int
    cutoff: float

    def only(self, *relations: str) -> "Walk":
        return self._replace(weights={name: weight for name, weight in self.weights.items() if name in relations})


def check_added(count: int) -> None:
    if count > MOST_ADDED:
        raise UserError(
            f"--thesaurus would add more than {MOST_ADDED:,} terms to one query. "
            "Choose fewer relations, a smaller depth or a higher cutoff."
        )


class Thesaurus:
    """This is a graph of labels. It does not join stems, so no walk passes from "universe" to "university"."""

    def __init__(self, links: list[Link], analyzer: Analyzer) -> None:
        self._links = links
        # Each label has the numbers of its links, with ~number for one that has the label at its far end.
        self._ends: dict[str, list[int]] = {}
        spellings = {}
        for number, (term, _, other, _) in enumerate(links):
            for spelling, end in ((term, number), (other, ~number)):
                if (label := fold_case(spelling)) in self._ends:
                    self._ends[label].append(end)
                else:
                    self._ends[label], spellings[label] = [end], spelling
        texts = [_QUALIFIER.sub("", text) if text.endswith(")") else text for text in spellings.values()]
        found = split_words(texts, analyzer.analysis)
        self._stopped = analyzer.stops
        self._spellings = spellings
        terms = tuple(analyzer.analysis.terms(found.words))
        entries = [terms[start:end] for start, end in pairwise(found.first_word)]
        self._entries = dict(zip(spellings, entries, strict=True))
        self.labels: dict[Entry, list[str]] = {}
        for label, entry in self._entries.items():
            self.labels.setdefault(entry, []).append(label)
        self.longest = max(map(len, entries), default=0)

    def _neighbours(self, label: str) -> Iterable[tuple[tuple[str, str], float | None]]:
        """Return ((relation, label), weight) pairs. A link that the file states overrides one that it implies."""
        stated, implied = {}, {}
        for end in self._ends[label]:
            term, relation, other, weight = self._links[max(end, ~end)]
            if end >= 0:
                stated[relation, fold_case(other)] = weight
            else:
                implied[INVERSES[relation], fold_case(term)] = weight
        return (implied | stated).items()

    def _step(self, origins: Mapping[str, float], walk: Walk, best: dict[str, float]) -> dict[str, float]:
        """Return the labels that one more link reaches by a stronger path than any before, so that a cycle ends."""
        reached = {}
        for label, strength in origins.items():
            for (relation, other), weight in self._neighbours(label):
                if relation in walk.weights:
                    weight = min(strength, 1.0) * (walk.weights[relation] if weight is None else weight)
                    if weight > best.get(other, 0.0) and weight >= walk.cutoff * (1 - 1e-9):
                        best[other] = reached[other] = weight
            check_added(len(best) - 1)
        return reached

    def find_relatives(self, entry: Entry, walk: Walk) -> dict[Entry, float]:
        """Return the entry's relatives, each with the product of the weights on its strongest path.

        Synonyms are reached together with their preferred term.
        """
        best = dict.fromkeys(self.labels.get(entry, ()), 1.0)
        frontier = dict(best)
        frontier |= self._step(frontier, walk.only("USE"), best) if walk.depth else {}
        for _ in range(walk.depth):
            if not frontier:
                break
            synonyms = self._step(frontier, walk.only("USE", "UF"), best)
            concepts = self._step(frontier, walk.only("BT", "NT", "RT"), best)
            frontier = synonyms | concepts | self._step(concepts, walk.only("UF"), best)
        related: dict[Entry, float] = {}
        for label, weight in best.items():
            other = self._entries[label]
            if other and other != entry and not self._stopped(self._spellings[label]):
                related[other] = max(weight, related.get(other, 0.0))
        # Tied terms are added up in this order, so the file's order must not affect it.
        return dict(sorted(related.items(), key=lambda item: (-item[1], item[0])))
