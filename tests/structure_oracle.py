"""The oracle for hooks over positions, priors, filters and passages. It works in float64, in plain Python."""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import groupby, pairwise
from types import SimpleNamespace as Record

from oracle import Oracle


def passages_of(places, passages):
    """Return lists of places. `passages` is None, "sentence", "paragraph", or a window's (size, step)."""
    if not isinstance(passages, tuple):
        return [list(group) for _, group in groupby(places, lambda place: passages and getattr(place, passages))]
    size, step = passages
    return [places[at : at + size] for at in range(0, len(places), step) if not at or at - step + size < len(places)]


def bm25tp(matches, doc, collection):
    idf = [math.log(collection.size / df) for df in matches.df]
    sums = Counter()
    for (here, first), (there, second) in pairwise(zip(matches.word, matches.term, strict=True)):
        if first != second:
            sums.update({first: idf[second] / (there - here) ** 2, second: idf[first] / (there - here) ** 2})
    k = 1.2 * (0.25 + 0.75 * doc.length / collection.mean_length)
    return sum(matches.weight[term] * min(1, idf[term]) * 2.2 * own / (own + k) for term, own in sums.items())


def mindist(matches, doc, collection):
    found = list(zip(matches.word, matches.term, strict=True))
    distances = [abs(here - there) for here, first in found for there, second in found if first != second]
    return math.log(0.3 + math.exp(-min(distances, default=doc.length)))


def length_seen(centre, doc, sigma):
    sides = centre - 0.5, doc.length + 0.5 - centre
    return sigma * math.sqrt(math.pi / 2) * sum(math.erf(side / sigma / math.sqrt(2)) for side in sides)


def plm_addend(doc, collection, mu=1000, sigma=75, gamma=0.5):
    return (1 - gamma) * math.log(mu / (doc.length + mu)) + gamma * math.log(mu / (length_seen(1, doc, sigma) + mu))


def plm(matches, doc, collection, mu=1000, sigma=75, gamma=0.5):
    def at(centre):
        kernel = [math.exp(-((word - centre) ** 2) / 2 / sigma**2) for word in matches.word]
        length, total = length_seen(centre, doc, sigma), 0
        for term, (cf, weight) in enumerate(zip(matches.cf, matches.weight, strict=True)):
            count, share = (
                sum(k for k, own in zip(kernel, matches.term, strict=True) if own == term),
                cf / collection.words,
            )
            total += weight * math.log((count + mu * share) / (length + mu) / share)
        return total

    in_addend = sum(matches.weight) * math.log(mu / (length_seen(1, doc, sigma) + mu))
    return gamma * (max(map(at, matches.word)) - in_addend)


class StructureOracle(Oracle):
    def __init__(self, documents):
        super().__init__(documents)
        self.word = cache(self._count_word)

    def rank(self, terms, hooks, passages=None, proximity=None, values=None, allowed=None):
        """Return {docno: score} for {word: query weight}. `hooks` has plain functions, named as a model's parts are."""
        terms = {word: weight for word, weight in terms.items() if self.word(word).df}
        units = {docno: passages_of(places, passages) for docno, places in self.places.items()}
        every = [unit for own in units.values() for unit in own]
        collection = Record(**vars(self.collection))
        collection.mean_distinct = sum(len({place.term for place in unit}) for unit in every) / (
            len(every) if passages else collection.size
        )
        collection.mean_length = sum(map(len, every)) / len(every) if passages else collection.mean_length
        scores = {}
        for docno, own in units.items():
            given = {name: column[docno] for name, column in (values or {}).items() if docno in column}
            whole = Record(**vars(self.docs[docno]), **given)
            if allowed is None or docno in allowed:
                seen = self._seen_places(self.places[docno], terms)
                found = [self._score(unit, seen, whole, given, terms, hooks, collection, proximity) for unit in own]
                if found := [score for score in found if score is not None]:
                    scores[docno] = max(found) + (hooks["prior"](whole, self.collection) if "prior" in hooks else 0)
        return scores

    def _count_word(self, node):
        counts = [doc.counts[node] for doc in self.docs.values() if node in doc.counts]
        return Record(cf=sum(counts), df=len(counts), max_tf=max(counts, default=0))

    @staticmethod
    def _seen_places(places, terms):
        """Return what a hook is shown of each occurrence of a query word, by its word number."""
        words = defaultdict(set)
        for place in places:
            for unit in ("sentence", "paragraph") if terms.get(place.term, 0) > 0 else ():
                words[unit, getattr(place, unit)].add(place.term)
        return {
            place.word: Record(
                **place._asdict() | {"field": 1 + (place.field != places[0].field)},
                sentence_terms=len(words["sentence", place.sentence]),
                paragraph_terms=len(words["paragraph", place.paragraph]),
            )
            for place in places
            if place.term in terms
        }

    def _score(self, unit, seen, whole, values, terms, hooks, collection, proximity):
        found, counts = [seen[place.word] for place in unit if place.word in seen], Counter(p.term for p in unit)
        if not found:
            return None
        doc = Record(length=len(unit), distinct=len(counts), max_tf=max(counts.values()), **values)
        weight, worth = hooks["weight"], hooks.get("occurrence", lambda place, doc: 1)
        words = [word for word in terms if terms[word] > 0]
        lists = [(word, [place for place in found if place.term == word]) for word in terms]
        if proximity and len(words) > 1:
            near = [place for place in found if getattr(place, f"{proximity}_terms") > 1]
            lists += [(word, [place for place in near if place.term == word]) for word in words]
        frequencies = [(word, sum(worth(place, whole) for place in places)) for word, places in lists]
        if not any(tf for _, tf in frequencies):
            return None
        score = sum(terms[word] * weight(tf, doc, self.word(word), collection) for word, tf in frequencies if tf)
        if "norm" in hooks:
            doc.vector_length = math.hypot(
                *(weight(tf, doc, self.word(word), collection) for word, tf in counts.items())
            )
            score /= hooks["norm"](doc, collection)
        score += sum(terms.values()) * hooks["addend"](doc, collection) if "addend" in hooks else 0
        if "positions" in hooks and (found := [place for place in found if place.term in words]):
            matches = Record(
                word=[place.word - unit[0].word + 1 for place in found],
                **{name: [getattr(place, name) for place in found] for name in ("sentence", "paragraph", "field")},
                term=[words.index(place.term) for place in found],
                **{name: [getattr(self.word(word), name) for word in words] for name in ("df", "cf")},
                weight=[terms[word] for word in words],
            )
            score += hooks["positions"](matches, doc, collection)
        return score
