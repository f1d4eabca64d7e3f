"""A synthetic collection of term vectors, shaped as SPLADE's are. `python -m` makes one: FOLDER DOCUMENTS.

A vector takes some terms from one subject and the rest from the whole vocabulary, both by Zipf's law. Weights are
skewed, and some of the commonest terms have high ones, which is what defeats pruning by each list's maximum.
"""

import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import orjson

VOCABULARY, QUERY_TERMS, QUERIES = 30_522, 30, 200
_SUBJECTS, _SUBJECT_TERMS, _ON_SUBJECT = 2000, 400, 0.4
_DRAWS = 135  # About 120 of these are different.
_COMMON, _WACKY = 200, 25  # Of that many commonest terms, this many weigh as much as a subject's do.
_DOCUMENTS_A_FILE = 20_000


def _zipf(size: int, flattening: float) -> np.ndarray:
    """Return a table from which a uniform draw gives a rank."""
    chances = 1 / (np.arange(size) + flattening)
    return np.searchsorted(np.cumsum(chances) / chances.sum(), (np.arange(1 << 20) + 0.5) / (1 << 20))


class Generator:
    def __init__(self) -> None:
        random = np.random.default_rng(0)
        self._names = np.array([f"t{number}" for number in random.permutation(VOCABULARY)], object)
        self._anywhere, self._within = _zipf(VOCABULARY, 20), _zipf(_SUBJECT_TERMS, 8)
        self._subjects = random.choice(_zipf(VOCABULARY, 1000), (_SUBJECTS, _SUBJECT_TERMS))
        self._means = np.interp(np.log1p(np.arange(VOCABULARY)), [3, 9], [20, 45])
        self._means[random.choice(_COMMON, _WACKY, replace=False)] = 80

    def vectors(self, seed: int, count: int, draws: float) -> Iterator[dict[str, int]]:
        random = np.random.default_rng([1, seed])
        owners = np.repeat(np.arange(count), np.ceil(random.gamma(9, draws / 9, count)).astype(int))
        on_subject, places = random.random(len(owners)) < _ON_SUBJECT, random.choice(self._within, len(owners))
        own = self._subjects[random.integers(_SUBJECTS, size=count)[owners], places]
        terms = np.where(on_subject, own, random.choice(self._anywhere, len(owners)))
        means = np.where(on_subject, 45 + 500 / (places + 6), self._means[terms])
        weights = np.ceil(255 * np.tanh(random.gamma(1.6, means / 1.6) / 255)).clip(1).astype(int)
        names, listed = self._names[terms].tolist(), weights.tolist()
        for start, end in pairwise(np.searchsorted(owners, np.arange(count + 1)).tolist()):
            yield dict(zip(names[start:end], listed[start:end], strict=True))


def queries() -> list[dict[str, int]]:
    vectors = Generator().vectors(0, QUERIES, 5 * QUERY_TERMS)
    return [dict(list(vector.items())[:QUERY_TERMS]) for vector in vectors]


def write(documents: int, folder: Path) -> None:
    folder.mkdir(parents=True)
    generator = Generator()
    for first in range(0, documents, _DOCUMENTS_A_FILE):
        vectors = enumerate(generator.vectors(first + 1, min(_DOCUMENTS_A_FILE, documents - first), _DRAWS), first)
        lines = (orjson.dumps({"id": str(number), "contents": "", "vector": vector}) for number, vector in vectors)
        (folder / f"{first:08}.jsonl").write_bytes(b"\n".join(lines) + b"\n")


if __name__ == "__main__":
    write(int(sys.argv[2]), Path(sys.argv[1]))
