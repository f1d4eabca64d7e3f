"""The screen never changes a run, whatever the windows, the lists, the deletions, the guesses or the ranks."""

import json
import random
from collections import Counter

import generate
import pytest
from oracle import Oracle, as_text

import testbed
from testbed.models.registry import find_model, model_names

RARE = [f"r{number}x" for number in range(30)]
MODELS = [*model_names(), "smart:scheme=nnn.nnn", "smart:scheme=ltb.ltc", "smart:scheme=dnu.nnn", "sdm:base=bm25"]
MODELS += ["smart:scheme=Lnu.ltu", "smart:scheme=atc.atc", "smart:scheme=mtn.nnn", "pl2:c=0.05"]
VARIANTS = [
    {"phrases": 0.3},
    {"position": "ip"},
    {"position": "lead:rest=0"},
    {"position": "ip:power=-1"},
    {"proximity": "sentence"},
    {"proximity": "paragraph:weight=-0.5"},
    {"field_weights": "title=3"},
    {"field_weights": "text=0"},
    {"field_weights": "title=0.1,text=0.7", "phrases": 0.3},
    {"model": "bm25f:b=1", "field_weights": "title=9"},
    {"model": "bm25f", "field_weights": "title=0", "phrases": 0.3},
    {"model": "dirichlet", "field_weights": "title=2"},
    {"model": "smart:scheme=Lnu.ltu", "field_weights": "title=2"},
    {"doc_length": True},
    {"model": "bm25f", "field_weights": "title=2", "position": "ip", "proximity": "sentence"},
    {"model": "dirichlet:mu=20", "position": "ip", "proximity": "sentence"},
    {"model": "dph", "proximity": "sentence"},
    {"model": "pl2", "position": "ip", "proximity": "sentence"},
    {"model": "smart:scheme=atc.atc", "proximity": "sentence"},
    {"phrases": True, "position": "ip", "proximity": "sentence", "field_weights": "title=2", "doc_length": True},
]
OPERATORS = [
    "w0x^3 w5x^-1 r1x",
    "w2x^0 r2x",
    "w1x^-2",
    "(w0x OR w1x OR r3x) NOT w4x",
    "w3x AND w0x",
    "w0x AND r1x NOT w4x NOT absent",
    "w2x^-1 AND r2x^0",
    "w1x NOT r1x",
    "ATLEAST/2(w0x w1x w9x r4x)",
    "(w2x w7x) OR (NOT w0x)",
    '"w0x w1x" w6x NEAR/3 w0x',
    "SYN(w1x r5x) w3* title:w0x",
    "w0x /s w2x r6x",
]


def make_documents():
    """There are dense lists and sparse ones, and frequencies beyond the table and beyond a byte."""
    rng, documents = random.Random(41), generate.documents(41, 2400)
    for document in documents:
        if rng.random() < 0.3:
            document["body"].append([[rng.choice(RARE)] * rng.choice([1, 1, 2, 5])])
        if rng.random() < 0.02:
            document["body"].append([[rng.choice(["w0x", "w9x", "r1x"])] * rng.choice([14, 15, 16, 130, 255, 300])])
    return documents


def make_topics():
    rng = random.Random(42)
    texts = [" ".join(generate.words(rng, size) + rng.sample(RARE, size % 3)) for size in (1, 1, 2, 2, 3, 4, 8, 20)]
    return dict(enumerate([*texts, "r1x", "r7x r8x", "w9x r1x", "absent w0x"], 1))


TOPICS = make_topics()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The index has two partitions, and a fifth of its documents are deleted."""
    documents, path = make_documents(), tmp_path_factory.mktemp("screening") / "index"
    index = testbed.build(path, map(as_text, documents[:1900]))
    index.add(map(as_text, documents[1900:]))
    index.delete(document["docno"] for document in documents[::5])
    return index, Oracle([document for number, document in enumerate(documents) if number % 5])


def unscreened(model):
    model = find_model(model).using()
    model.monotone = False
    model.parts.pop("bound", None)
    return model


def assert_screening_changes_nothing(index, topics, monkeypatch, model="bm25", **options):
    everything = index.run(topics, k=len(index), model=unscreened(model), **options)
    for window in (32768, 700, 64, 7):
        monkeypatch.setenv("TESTBED_WINDOW", str(window))
        index = testbed.open(index.paths)
        for k in (1, 10, 200):
            run = index.run(topics, k=k, model=model, **options)
            assert {topic: run[topic] for topic in run} == {topic: everything[topic][:k] for topic in everything}


@pytest.mark.parametrize("window", [32768, 256, 5])
@pytest.mark.parametrize("k", [1, 10, 200])
def test_bm25_is_the_oracles_to_the_bit(pair, window, k, monkeypatch):
    monkeypatch.setenv("TESTBED_WINDOW", str(window))
    run = testbed.open(pair[0].paths).run(TOPICS, k=k)
    for topic in (1, 5, 9, 11):
        assert run[topic] == pair[1].search(Counter(TOPICS[topic].split()), k)


@pytest.mark.parametrize("model", MODELS)
def test_every_model(pair, model, monkeypatch):
    assert_screening_changes_nothing(pair[0], TOPICS, monkeypatch, model)


@pytest.mark.parametrize("options", VARIANTS, ids=lambda options: "+".join(map(str, options.values())))
def test_every_variant(pair, options, monkeypatch):
    assert_screening_changes_nothing(pair[0], TOPICS, monkeypatch, **options)


@pytest.mark.parametrize("options", [{}, {"model": "dirichlet"}, {"position": "ip", "proximity": "sentence"}], ids=str)
def test_every_operator(pair, options, monkeypatch):
    assert_screening_changes_nothing(pair[0], OPERATORS, monkeypatch, syntax=True, **options)


@pytest.mark.parametrize("options", [{}, {"model": "dirichlet"}, {"model": "bm25tp"}, {"threshold": 2}], ids=str)
def test_a_conjunction_of_words_selects_what_any_other_node_would(pair, options, monkeypatch):
    """A double negation changes no result, but it is matched as a list of documents."""
    monkeypatch.setenv("TESTBED_WINDOW", "300")
    texts = ["w0x AND w1x", "r1x AND w0x", "w9x NOT w0x NOT r1x", "w0x NOT w0x", "w0x AND absent", "w0x AND w0x"]
    index, listed = testbed.open(pair[0].paths), [f"{text} NOT NOT {text.split()[0]}" for text in texts]
    for k in (3, 3000):
        run = index.run(texts, k=k, syntax=True, **options)
        assert run == index.run(listed, k=k, syntax=True, **options)
        assert [bool(run.get(topic)) for topic in "123456"] == [True, True, True, False, False, True]


def test_a_model_whose_weights_may_be_negative(pair, monkeypatch):
    model = testbed.weighting(monotone=True)(lambda tf, doc, term, collection: tf / (tf + doc.length / 9) - 0.3)
    assert_screening_changes_nothing(pair[0], OPERATORS, monkeypatch, model, syntax=True)


def test_proximity_with_a_hook_that_falls_as_tf_grows(pair, monkeypatch):
    model = testbed.weighting(monotone=True)(lambda tf, doc, term, collection: tf / (tf + 1))
    model.field_frequency(lambda tf, field, doc, collection: 1 / tf)
    assert_screening_changes_nothing(pair[0], TOPICS, monkeypatch, model, proximity="sentence:weight=3")


def test_weights_near_underflow(pair, monkeypatch):
    model = testbed.weighting(monotone=True)(lambda tf, doc, term, collection: 1e-43 * tf / (tf + doc.length / 9))
    assert_screening_changes_nothing(pair[0], OPERATORS, monkeypatch, model, syntax=True)


def test_a_false_bound_is_not_used(pair, monkeypatch, caplog):
    model = testbed.weighting(lambda tf, doc, term, collection: tf / term.df)
    model.bound(lambda tf, doc, term, collection: 1 / term.df)
    assert_screening_changes_nothing(pair[0], TOPICS, monkeypatch, model)
    assert "weighs more than its bound" in caplog.text


def test_a_query_with_too_many_terms_to_screen_shares_a_batch(pair, monkeypatch):
    many = " ".join(f'"{first} {second}"' for first in generate.WORDS[:20] for second in generate.WORDS[:20])
    assert_screening_changes_nothing(pair[0], [many, "w0x w1x", many], monkeypatch, syntax=True)


@pytest.mark.parametrize("options", [{}, {"model": "dph"}, {"position": "ip"}, {"model": "dirichlet"}], ids=str)
def test_a_threshold_that_was_guessed_too_high(tmp_path, options, monkeypatch):
    """The first partition has all the good documents, and too few of them."""
    index = testbed.build(tmp_path / "index", [{"docno": f"a{n}", "text": "w " * (9 + n % 7)} for n in range(150)])
    index.add({"docno": f"b{n}", "text": "w " + "x " * (n % 50) if n % 9 else "y"} for n in range(4000))
    assert_screening_changes_nothing(index, ["w", "w y", "y"], monkeypatch, **options)


def test_an_arena_that_is_too_small_grows(pair, monkeypatch):
    from testbed.engine.score import query_plan, state

    expected = pair[0].run(TOPICS, position="ip", proximity="sentence")
    monkeypatch.setattr(query_plan._room, "arena", query_plan._room.arena[: state.SHARED_BYTES + 256])
    assert pair[0].run(TOPICS, position="ip", proximity="sentence") == expected
    assert len(query_plan._room.arena) > state.SHARED_BYTES + 256


@pytest.mark.mpi
def test_three_ranks_with_tiny_windows(pair, python):
    settings = [*({"model": model} for model in MODELS), *VARIANTS]
    script = """
import json, sys, testbed
from testbed.machine.world import world
from testbed.pipeline.stages import parse
parse._WORTH_SHARING = 0
index, topics, settings = testbed.open(sys.argv[1]), *map(json.loads, sys.argv[2:])
runs = [dict(index.run(topics, k=k, syntax=True, **options)) for options in settings for k in (3, 60)]
runs += [dict(index.run(topics[:2], phrases=True, syntax=syntax)) for syntax in (False, True)]
try:
    index.run([*topics, "w0x AND", "w1x && w2x"], syntax=True)
except testbed.UserError as error:
    runs.append(str(error).partition(",")[0])
world().on_root(lambda: print(json.dumps(runs)))
"""
    topics = [*TOPICS.values(), *OPERATORS]
    arguments = pair[0].paths[0], json.dumps(topics), json.dumps(settings)
    runs = [dict(pair[0].run(topics, k=k, syntax=True, **options)) for options in settings for k in (3, 60)]
    runs += [*[dict(pair[0].run(topics[:2], phrases=True))] * 2, f"topic {len(topics) + 1}"]
    found = python("-c", script, *arguments, ranks=3, env={"TESTBED_WINDOW": "50"}).stdout
    assert json.loads(found) == json.loads(json.dumps(runs))
