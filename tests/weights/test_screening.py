"""The screen changes no run over term vectors, whatever the range of their weights."""

import numpy as np
import pytest

import testbed

DRAWS = {
    "few": lambda random, size: random.integers(1, 4, size),
    "bytes": lambda random, size: random.integers(1, 257, size),
    "beyond a byte": lambda random, size: np.ceil(random.exponential(60, size)).clip(1, 500).astype(int),
    "large": lambda random, size: np.ceil(random.lognormal(9, 2, size)).clip(1, 1 << 22).astype(int),
    "fractions": lambda random, size: random.exponential(0.5, size) + 1e-9,
    "tiny": lambda random, size: random.lognormal(-14, 1, size),
}


def documents(random, draw, numbers):
    for number in numbers:
        terms = np.flatnonzero(random.random(40) < 0.9 * 0.87 ** np.arange(40))
        weights = DRAWS[draw](random, len(terms)).tolist()
        yield {"id": f"d{number}", "vector": {f"t{term}": own for term, own in zip(terms, weights, strict=True)}}


@pytest.mark.parametrize("draws", [*((draw, draw) for draw in DRAWS), ("bytes", "fractions")], ids=" and ".join)
def test_the_best_few_are_the_start_of_the_whole_ranking(tmp_path, monkeypatch, draws):
    random = np.random.default_rng(0)
    index = testbed.build(tmp_path / "index", documents(random, draws[0], range(3000)))
    index.add(documents(random, draws[1], range(3000, 3500)))
    topics = {
        str(topic): {f"t{term}": float(random.choice([0.2, 1, 7, 30, -1])) for term in random.choice(40, 1 + topic)}
        for topic in range(12)
    }
    for model in ("impact", "bm25", "dirichlet"):
        for asked, syntax in ((topics, False), ({"1": "SYN(t1 t2) t3^2 t20"}, True)):
            everything = index.run(asked, model=model, k=3500, syntax=syntax)
            for window in ("700", "32768"):
                monkeypatch.setenv("TESTBED_WINDOW", window)
                for k in (1, 10):
                    run = testbed.open(index.paths).run(asked, model=model, k=k, syntax=syntax)
                    assert dict(run) == {topic: results[:k] for topic, results in everything.items()}
