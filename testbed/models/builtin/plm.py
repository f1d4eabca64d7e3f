"""The positional language model, with a Gaussian kernel and the best position.

From Lv and Zhai, "Positional language models for information retrieval" (SIGIR 2009). As in their multi-sigma
strategy, the score is gamma × the best position's + (1 - gamma) × the whole document's, both with Dirichlet smoothing.
Only positions that hold a query term are tried.
"""

import math

import numpy as np

from testbed.models.interface import weighting
from testbed.models.statistics import Collection, Doc, Matches, Term

_REACH = 6  # Beyond this many sigmas the kernel is below 2e-8, and is taken as zero.
_LARGE_PRODUCT = 1e200  # One more ratio cannot make this overflow.


def _ratio(count: float, cf: float, collection: Collection, mu: float) -> float:
    return 1 + count * (collection.words / (mu * cf))


def _gaussian(width: float, reach: int) -> np.ndarray:
    """Return exp(-(distance / width)²) for the distances up to `reach`. Each follows from the last by two products."""
    kernel, value, ratio = np.empty(reach + 1), 1.0, math.exp(-((1 / width) ** 2))
    step = ratio * ratio
    for distance in range(reach + 1):
        kernel[distance], value, ratio = value, value * ratio, ratio * step
    return kernel


@weighting(monotone=True, ranges={"mu": (1e-9, math.inf), "sigma": (1e-9, math.inf), "gamma": (0, 1)})
def plm(tf: float, doc: Doc, term: Term, collection: Collection, mu: float = 1000.0, gamma: float = 0.5) -> float:
    return (1 - gamma) * math.log(_ratio(tf, term.cf, collection, mu))


def _length_seen(centre: float, length: float, sigma: float) -> float:
    """Return the document's length as seen from a position, which is the integral of the kernel over it."""
    width = sigma * math.sqrt(2)
    both_sides = math.erf((length + 0.5 - centre) / width) + math.erf((centre - 0.5) / width)
    return width * math.sqrt(math.pi) / 2 * both_sides


@plm.addend
def smoothing(doc: Doc, collection: Collection, mu: float, gamma: float, sigma: float = 75.0) -> float:
    """The best position is smoothed here as if it were the first word, from which the least of the document is seen."""
    at_first_word = _length_seen(1.0, doc.length, sigma)
    return (1 - gamma) * math.log(mu / (doc.length + mu)) + gamma * math.log(mu / (at_first_word + mu))


def all_at_one_place(
    tf: float, weight: float, doc: Doc, term: Term, collection: Collection, mu: float, gamma: float
) -> float:
    return gamma * weight * math.log(_ratio(tf, term.cf, collection, mu))


@plm.positions(bound=all_at_one_place)
def best_position(matches: Matches, doc: Doc, collection: Collection, mu: float, gamma: float, sigma: float) -> float:
    words, width, total = matches.word, sigma * math.sqrt(2), matches.weight.sum()
    kernel = _gaussian(width, int(min(_REACH * sigma, words[-1] - words[0])))
    best, counts, first, end = -math.inf, matches.scratch, 0, 0
    at_first_word = _length_seen(1.0, doc.length, sigma) + mu  # The addend has ln(mu / this), so the rest is added.
    for centre in words:
        while centre - words[first] >= len(kernel):
            first += 1
        while end < len(words) and words[end] - centre < len(kernel):
            end += 1
        for at in range(first, end):
            counts[matches.term[at]] += kernel[abs(words[at] - centre)]
        score, product = 0.0, 1.0  # The words of weight 1 share one logarithm.
        for term in matches.term[first:end]:  # A word's count is cleared, so its repeats have a ratio of 1.
            ratio, counts[term] = _ratio(float(counts[term]), matches.cf[term], collection, mu), 0
            if matches.weight[term] == 1 and product < _LARGE_PRODUCT:
                product *= ratio
            elif ratio > 1:
                score += matches.weight[term] * math.log(ratio)
        score += math.log(product)
        if score > best:  # The length can only lower it.
            best = max(best, score + total * math.log(at_first_word / (_length_seen(centre, doc.length, sigma) + mu)))
    return gamma * best
