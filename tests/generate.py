"""Seeded random collections and queries, in the oracle's form."""

import random

import pytest
from oracle import as_text
from structure_oracle import StructureOracle

import testbed

# No stemmer changes these and no stop list has them. Some share a prefix; some are long or not ASCII.
WORDS = [*(f"w{number}x" for number in range(40)), "żółw", "слово", "9", "x" * 17 + "1", "x" * 17 + "2"]
_ZIPF = [1 / (rank + 1) for rank in range(len(WORDS))]


def words(rng, count):
    return rng.choices(WORDS, _ZIPF, k=count)


def documents(seed, count, prefix=""):
    """Short and alike enough for many ties, with docnos whose order is not the order of input."""
    rng = random.Random(seed)
    docnos = [f"{prefix}{rng.choice(['', 'D', 'long-docno-', 'é', '00'])}{number}" for number in range(count)]
    rng.shuffle(docnos)
    return [
        {
            "docno": docno,
            "title": words(rng, rng.choice([0, 2, 3])),
            "body": [
                [words(rng, rng.choice([1, 2, 5, 40 if rng.random() < 0.1 else 3])) for _ in range(rng.randint(1, 3))]
                for _ in range(rng.choice([0, 1, 1, 2, 4]))
            ],
        }
        for docno in docnos
    ]


def built(path, documents, **options):
    """An index of the documents, and the oracle for it."""
    return testbed.build(path, map(as_text, documents), **options), StructureOracle(documents)


def topics(seed, count):
    rng = random.Random(seed)
    return {str(number): " ".join(words(rng, rng.choice([1, 2, 3, 8]))) for number in range(1, count + 1)}


def assert_close(results, expected):
    """For scores that the oracle does not round as the engine does: equal scores, in a proper order."""
    assert dict(results) == pytest.approx(dict(expected), rel=2e-5, abs=2e-6)
    assert results == sorted(results, key=lambda result: (result[1], result[0].encode()), reverse=True)
