"""Score smoothing: a result that resembles high-scoring ones rises, and one that resembles none of them sinks.

Neighbours are sought among a query's top results only, so the cost does not grow with the square of the collection.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.ranking import Ranking
from testbed.errors import UserError
from testbed.learning.signatures import shared_words, signatures
from testbed.learning.similarity import MEASURES, Nearest, Similarity
from testbed.learning.vocabulary import Stop, groups_of, vocabulary_of
from testbed.machine.world import world
from testbed.methods import choose
from testbed.storage.strings import offsets_of

_MOST = {"docs": 10_000, "neighbours": 1_000}
_LONG_LIST = 10_000  # a longer one is left unread if its term is in over a tenth of the documents, and so weighs little
_DOUBT = 0.05  # the pull of an imaginary neighbour with the lowest score, so that faint likenesses count for little


class Smoothing(NamedTuple):
    measure: str
    docs: int = 300
    neighbours: int = 10
    weight: float = 0.5


def find_smoothing(text: Any) -> Smoothing:
    measures = {name: partial(Smoothing, name) for name in MEASURES}
    smoothing: Smoothing = choose("cosine" if text is True else str(text), measures, "--smooth")()
    for name, most in _MOST.items():
        value = getattr(smoothing, name)
        if not isinstance(value, int) or not 1 <= value <= most:
            raise UserError(f"--smooth: {name} must be a whole number from 1 to {most:,}, not {value}")
    if not 0 <= smoothing.weight <= 1:
        raise UserError(f"--smooth: weight must be from 0 to 1, not {smoothing.weight}")
    return smoothing


def mixed(scores: np.ndarray, nearest: Nearest, weight: float) -> np.ndarray:
    """None sinks to the last score, so all stay ahead of the results that follow them, whatever k is."""
    last = scores[-1]
    leads, pulls = scores.astype(np.float64) - last, np.square(nearest.similarities, dtype=np.float64)
    around = (pulls * leads[nearest.targets]).sum(axis=1) / (pulls.sum(axis=1) + _DOUBT)
    new = (scores + weight * (around - leads)).astype(np.float32)
    return np.maximum(new, np.where(leads > 0, np.nextafter(last, np.float32(np.inf)), last))


def _own_scores(
    corpus: Corpus, ranking: Ranking, pools: list[slice], smoothing: Smoothing, stop: Stop
) -> Iterator[tuple[slice, np.ndarray]]:
    """The ranks fetch the signatures together, and then take the topics in turn."""
    vocabulary, ranks = vocabulary_of(corpus), world()
    similarity = Similarity(smoothing.measure, vocabulary.terms.size)
    wanted = shared_words(vocabulary, stop) & (vocabulary.df <= max(vocabulary.documents / 10, _LONG_LIST))
    sizes = [pool.stop - pool.start for pool in pools]
    for group in groups_of(corpus, sizes):
        fetched = signatures(vocabulary, np.concatenate([ranking.documents[pool] for pool in pools[group]]), wanted)
        rows = offsets_of(np.array(sizes[group]))
        for number, pool in list(enumerate(pools[group]))[ranks.rank :: ranks.size]:
            nearest = similarity.nearest(fetched.rows(slice(*rows[number : number + 2])), smoothing.neighbours)
            yield pool, mixed(ranking.scores[pool], nearest, smoothing.weight)


def smoothed(corpus: Corpus, ranking: Ranking, smoothing: Smoothing, stop: Stop, k: int) -> Ranking:
    """The best k of a ranking that is at least `smoothing.docs` deep."""
    starts, sizes = ranking.offsets[:-1], np.diff(ranking.offsets)
    ends = starts + np.minimum(sizes, smoothing.docs)
    pools = [slice(start, end) for start, end in zip(starts.tolist(), ends.tolist(), strict=True) if end - start > 1]
    scores, docnos, order = ranking.scores.copy(), ranking.docnos(), np.arange(len(ranking.scores))
    for part in world().gather(list(_own_scores(corpus, ranking, pools, smoothing, stop))):
        for pool, new in part:
            by_docno = docnos.between(pool.start, pool.stop).sort_keys()
            scores[pool], order[pool] = new, pool.start + np.lexsort((*by_docno, new))[::-1]
    order = order[np.arange(len(order)) - np.repeat(starts, sizes) < k]
    offsets = offsets_of(np.minimum(sizes, k))
    return Ranking(offsets, scores[order], ranking.documents[order], lambda: docnos.take(order))
