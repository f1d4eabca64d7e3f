"""Seeded random term vectors."""

import numpy as np

TERMS = [f"t{number}" for number in range(150)] + ["##s", "Rain", "rain", "the", ",", '"', "a b", "é", "=x", "2054"]


def make_vectors(count, kind, seed=1):
    """Whole weights, fractions, or whole weights but for the last document's."""
    random, documents = np.random.default_rng(seed), []
    chances = 1 / (1 + random.permutation(len(TERMS))) ** 0.8
    for number in range(count):
        terms = random.choice(len(TERMS), random.integers(0, 25), replace=False, p=chances / chances.sum())
        weights = random.exponential(1, len(terms)) + 0.01
        if kind == "whole" or (kind == "mixed" and number < count - 1):
            weights = np.ceil(weights * 70)
        vector = {TERMS[term]: float(np.float32(weight)) for term, weight in zip(terms, weights, strict=True)}
        documents.append(
            {"id": f"d{number}", "contents": f"Text {number}.", "year": 2000 + number % 9, "vector": vector}
        )
    return documents
