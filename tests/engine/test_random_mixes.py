"""Seeded mixes of hooks, options, operators, filters and windows give the same run screened as unscreened."""

import math
import random

import generate
import pytest
from oracle import as_text

import testbed
from testbed.engine.match import terms
from testbed.engine.score import query_plan, state
from testbed.models.registry import find_model

RARE = [f"r{number}x" for number in range(12)]
BUILT_IN = [
    "bm25",
    "bm25f",
    "dirichlet:mu=9",
    "dph",
    "pl2:c=0.1",
    "bm25tp",
    "mindist",
    "plm:mu=9",
    "Lnu.ltu",
    "atc.atc",
]


def weight(tf, doc, term, collection, size=1.0, shift=0.0):
    return size * (tf / (tf + doc.length / 9) * math.log(1 + collection.size / term.df) + shift)


def norm(doc, collection, least=0.0):
    return doc.length % 5 + least


def addend(doc, collection, slope=1.0):
    return slope * math.log(9 / (doc.length + 9))


def prior(doc, collection, spread=1.0, middle=0.0):
    return middle + spread * doc.luck


def field_frequency(tf, field, doc, collection):
    return field.weight * tf / (0.5 + field.length / field.mean_length)


def by_sentence(place, doc):
    return (place.sentence % 3) / 2


def in_company(place, doc):
    return min(place.sentence_terms + 1 / place.word, 3)


def repeats(matches, doc, collection):
    return min(len(matches.word), 9) / 3 - 1


VALUES = {
    "size": [1, 1, 1, 1e-20, 1e20],
    "shift": [0, 0, -0.4, 2],
    "least": [0, 0.01, 3],
    "slope": [1, -1, 0.1, 1e4],
    "spread": [1, 0.1, 9, -3, 1e9, 0],
    "middle": [0, 0, -50, 1e6],
}


def random_model(rng):
    if rng.random() < 0.35:
        model = find_model(rng.choice(BUILT_IN)).using()
    else:
        model = testbed.weighting(monotone=True)(weight)
        for hook in (norm, addend, field_frequency):
            if rng.random() < 0.25:
                getattr(model, hook.__name__)(hook)
        if rng.random() < 0.2:
            model.occurrence(rng.choice([by_sentence, in_company]), bound=3)
        if rng.random() < 0.2:
            model.positions(repeats, bound=rng.choice([2, lambda tf, weight, doc, term, collection: tf / 3]))
        if rng.random() < 0.5:
            model.prior(prior)
        model = model.using(**{name: rng.choice(VALUES[name]) for name in model.parameters})
    return model


def random_options(rng):
    choices = {
        "position": ["ip", "lead:rest=0", "ip:power=-1"],
        "proximity": ["sentence", "paragraph:weight=-0.5", "paragraph:weight=4"],
        "field_weights": ["title=7", "title=0", "text=0", "title=0.1,text=0.7"],
        "where": ["luck > 0.9", "luck < 0.7", "luck < 0.002"],
        "doc_length": [True],
    }
    options = {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.22}
    return options | ({"passages": rng.choice(["sentence", "window:size=6,step=2"])} if rng.random() < 0.08 else {})


def random_query(rng):
    a, b, c = (rng.choice([*generate.words(rng, 2), rng.choice(RARE)]) for _ in range(3))
    shapes = [a, f"{a} {b}", f"{a}^0.01 {b}^9 {c}", f"{a} {b}^-1 {c}^0", f'"{a} {b}" {c}', f"{a} NEAR/4 {b} {c}"]
    shapes += [f"NOT {a}", f"{a} OR (NOT {b})", f"({a} OR {b}) NOT {c}", f"SYN({a} {b}) {a} w3*", f"title:{a} {b}"]
    return rng.choice([*shapes, *[" ".join(generate.words(rng, rng.choice([3, 9, 30])))] * 4])


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """Only the first partition has the rare words, and the last has only titles."""
    rng, documents = random.Random(7), generate.documents(7, 3000)
    for document in rng.sample(documents[:1800], 500):
        document["body"].append([[rng.choice([*RARE, "w0x"])] * rng.choice([1, 1, 1, 2, 5, 14, 15, 16, 255, 300])])
    for document in rng.sample(documents, 60):
        document["title"] = [rng.choice(["w0x", "w5x"])] * rng.choice([1, 9, 20])
    for document in documents[2800:]:
        document["body"] = []
    rows = [as_text(document) | {"luck": rng.random()} for document in documents]
    index = testbed.build(tmp_path_factory.mktemp("mixes") / "index", rows[:1800])
    index.add(rows[1800:2800])
    index.add(rows[2800:])
    index.delete(row["docno"] for row in rows[:2800:7])
    return index.paths


@pytest.mark.parametrize("seed", range(60))
def test_the_screen_changes_nothing(paths, seed, monkeypatch):
    rng = random.Random(seed)
    model, options, queries = random_model(rng), random_options(rng), [random_query(rng) for _ in range(8)]
    unscreened = model.using()
    unscreened.monotone = False
    unscreened.parts.pop("bound", None)
    everything = testbed.open(paths).run(queries, syntax=True, model=unscreened, k=3000, **options)
    if rng.random() < 0.3:  # Operators are then matched for a few windows at a time, and the arena has to grow.
        monkeypatch.setattr(terms, "_MOST_KEPT", rng.choice([0, 900]))
        monkeypatch.setattr(query_plan, "_MOST_UNPACKED", 3000)
        monkeypatch.setattr(query_plan._room, "arena", query_plan._room.arena[: state.SHARED_BYTES + 64])
    for window in (32768, rng.choice([900, 300, 65, 20])):
        monkeypatch.setenv("TESTBED_WINDOW", str(window))
        index = testbed.open(paths)
        for k in (1, rng.choice([3, 10, 80])):
            some = {topic: queries[int(topic) - 1] for topic in rng.sample(list(everything), rng.choice([1, 8]))}
            run = index.run(some, syntax=True, model=model, k=k, **options)
            assert dict(run) == {topic: everything[topic][:k] for topic in some}, (str(model), model.parts, options)
