"""A model's declared bounds are tried on a grid. If one is false, screening would change the run."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from testbed.errors import notes
from testbed.models.calling import ModelPart, Rows, weigh_arrays
from testbed.models.compiler import Loop
from testbed.models.statistics import Term
from testbed.native.structs import Instance
from testbed.storage.weights import FIRST_FLOAT

_ROOM = 1 + 1e-6


class Claim(NamedTuple):
    """This is a compiled part of a model, with its constants and a sample of the document values that it reads."""

    loop: Loop
    constants: bytes
    values: bytes

    @property
    def collection(self) -> np.ndarray:
        return np.frombuffer(self.constants)[:3]

    def __call__(self, tf: np.ndarray, lengths: np.ndarray, term: Term, rows: Instance | None = None) -> np.ndarray:
        """Return the part's values for made-up documents of these lengths, with NaN where it fails."""
        shape, tf, lengths, loop = tf.shape, tf.ravel(), lengths.ravel().astype(np.int32), self.loop
        samples = np.frombuffer(self.values).reshape(len(loop.values), -1) if loop.values else np.zeros((0, 1))
        part = Instance(
            ModelPart,
            loop=loop.address,
            reads=loop.bits,
            constants=np.frombuffer(self.constants).copy(),
            length=lengths,
            distinct=lengths // 2 + 1,
            max_tf=np.ceil(tf).astype(np.int32),
            vector_length=np.ones(len(tf)),
            values=samples.take(np.arange(len(tf)), axis=1, mode="wrap"),
            size=len(tf),
            counted=np.zeros(len(tf), bool),
        )
        return weigh_arrays(part, rows or Instance(Rows, query_weight=1), np.arange(len(tf)), tf, term).reshape(shape)


def _refuse(name: str, fault: str) -> bool:
    notes.warning(f"{name} {fault} with these parameters, so it runs without pruning.")
    return False


def _terms(claim: Claim) -> list[Term]:
    size, words, _ = claim.collection
    return [Term(min(2 * df, words), df, 1000) for df in (1, size / 100 + 1, size)]


def _lengths(claim: Claim) -> np.ndarray:
    return np.ceil(claim.collection[2] * 2.0 ** np.arange(-8, 9)).clip(max=FIRST_FLOAT - 1)


@lru_cache(maxsize=256)
def bound_holds(name: str, weight: Claim, bound: Claim, factor: Claim | None = None, least: float = 0.05) -> bool:
    """Return whether the bound is monotone, and whether it times the factor is never below the weight."""
    tf, lengths = np.meshgrid([least, 0.05, 0.5, 1, 2, 3, 5, 10, 30, 1000], _lengths(bound))
    for term in _terms(bound):
        weights, bounds = (np.maximum(part(tf, lengths, term), 0) for part in (weight, bound))
        room = bounds * _ROOM
        if (room[:, 1:] < bounds[:, :-1]).any() or (room[:-1] < bounds[1:]).any():
            return _refuse(name, "is not monotone")
        if (room * (factor(tf, lengths, term) if factor else 1) < weights)[tf <= lengths].any():
            return _refuse(name, "weighs more than its bound")
    return True


@lru_cache(maxsize=256)
def occurrence_bound_holds(name: str, hook: Claim, most: float) -> bool:
    counts = 1, 2, 3, 10, 100
    places = [
        (word, sentence, paragraph, field, *terms, length)
        for length in _lengths(hook).astype(int).tolist()
        for word in {min(word, length) for word in (*counts, length // 2 + 1, length)}
        for sentence, paragraph, field in product((*counts, word), counts, counts[:3])
        if field <= sentence <= word and paragraph <= sentence
        for terms in ((1, 1), (1, 2), (2, 2), (9, 9))
    ]
    columns = np.array(places, np.int64).reshape(-1, 7).T.copy()
    rows = Instance(Rows, coordinates=columns, stride=len(places))
    values = hook(np.ones(len(places)), columns[-1], _terms(hook)[0], rows)
    return not (values > most * _ROOM).any() or _refuse(name, "gives an occurrence more than its bound")


def _patterns(terms: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the words and the terms of some matches: close together or far apart, and interleaved or in runs."""
    for used, tf, gap, first in product({1, min(2, terms), terms}, (1, 2, 5, 30), (1, 2, 7, 60), (1, 40)):
        words = first + gap * np.arange(used * tf)
        yield words, np.tile(np.arange(used), tf)
        yield words, np.repeat(np.arange(used), tf)


def _nearness(words: np.ndarray, decay: float) -> np.ndarray:
    """Return what each match adds to the tf of a bound that has this decay."""
    by_gap = np.diff(words, prepend=-np.inf, append=np.inf) ** -decay
    return (by_gap[:-1] + by_gap[1:]) / 2


@lru_cache(maxsize=256)
def positions_bound_holds(name: str, hook: Claim, most: float, by_term: Claim | None, decay: float) -> bool:
    if by_term and not bound_holds(name, by_term, by_term, None, 50.0 ** -max(decay, 1)):
        return False
    rare, usual, common = _terms(hook)
    queries = [usual], [rare, rare], [rare, common], [common, common], [usual] * 3, [rare, usual, common] * 3
    for terms, some_weights in product(queries, ([1.0], [0.1], [5.0, 0.2])):
        weights = np.resize(some_weights, len(terms))
        words, numbers = zip(*_patterns(len(terms)), strict=True)
        lengths = np.array([own[-1] for own in words]) * np.array([1, 1, 20])[np.arange(len(words)) % 3]
        word, starts = np.concatenate(words), np.cumsum([0, *map(len, words)], dtype=np.int32)
        columns = np.array(
            [word, word // 20 + 1, word // 60 + 1, np.ones_like(word), np.concatenate(numbers)], np.int64
        )
        cf, df, _ = np.array(terms, float).T
        about = np.array([df, cf, weights, np.log(hook.collection[0] / df), df])
        rows = Instance(
            Rows, coordinates=columns, stride=len(word), match_starts=starts, query_terms=about, query_size=len(terms)
        )
        bounds, shares = np.full(len(words), most), [_nearness(own, decay) for own in words]
        for number, term in enumerate(terms):
            tf = np.array([share[own == number].sum() for own, share in zip(numbers, shares, strict=True)])
            is_held = [number in own for own in numbers]
            own = by_term(tf, lengths, term, Instance(Rows, query_weight=weights[number])) if by_term else 0
            bounds += np.where(is_held, np.maximum(own, 0), 0)
        if (hook(np.ones(len(words)), lengths, usual, rows) > bounds * (1 + 1e-5)).any():
            return _refuse(name, "adds more for positions than its bound")
    return True
