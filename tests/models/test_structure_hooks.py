"""Hooks over places and positions, priors and passages give the oracle's scores, screened or not."""

import json
import math
import random
import shutil
from collections import Counter
from functools import partial

import generate
import numba
import numpy as np
import pytest
from oracle import as_text, bm25
from structure_oracle import StructureOracle, bm25tp, mindist, plm, plm_addend

import testbed
from testbed.errors import UserError
from testbed.models import position
from testbed.models.registry import find_model
from testbed.models.statistics import Doc, Place

TOPICS = generate.topics(5, 7) | {"8": "w39x", "9": "absent w0x w1x w1x"}
QUERIES = {topic: dict(Counter(text.split())) for topic, text in TOPICS.items()} | {
    "10": {"w2x": 0.4, "w3x": -1, "w0x": 3}
}


def early(place, doc):
    return 1 / place.sentence


def everywhere(place, doc):
    return (place.word**-1 + 2**-place.paragraph + place.field % 2) / (2 + place.sentence / doc.length)


def in_company(place, doc):
    return place.sentence_terms + 0.25 * place.paragraph_terms


def adjacent(matches, doc, collection):
    total = 0.0
    for i in range(1, len(matches.word)):
        if matches.term[i] != matches.term[i - 1]:
            total += 1 / (matches.word[i] - matches.word[i - 1]) ** 2
    return total


def tf_itself(tf, weight, doc, term, collection):
    return tf


def all_it_sees(matches, doc, collection):
    total = len(matches.df) / doc.length
    for i in range(len(matches.word)):
        own = matches.term[i]
        total += (1 + own) / (i + matches.sentence[i] + 2 * matches.paragraph[i] + 3 * matches.field[i])
        total -= matches.weight[own] * matches.df[own] / matches.cf[own] / matches.word[i]
    return total


def by_length(doc, collection):
    return 4 * abs(math.sin(doc.length)) - 7


def dirichlet(tf, doc, term, collection):
    return math.log(1 + tf * collection.words / (30 * term.cf))


def smoothing(doc, collection):
    return math.log(30 / (doc.length + 30))


def cosine(doc, collection):
    return doc.vector_length + doc.distinct / collection.mean_distinct + doc.max_tf


CASES = {
    "table": ({"occurrence": early}, {}),
    "general": ({"occurrence": everywhere}, {}),
    "bounded": ({"occurrence": everywhere}, {"occurrence": 1.25}),
    "title-only": ({"occurrence": lambda place, doc: 1.0 * (place.field == 1)}, {}),
    "company": ({"occurrence": in_company}, {}),
    "near": ({"occurrence": position.near_in_sentence}, {}),
    "positions": ({"positions": all_it_sees}, {}),
    "adjacent": ({"positions": adjacent}, {"positions": tf_itself}),
    "nearness": ({"positions": adjacent}, {"positions": tf_itself, "decay": 2}),
    "prior": ({"prior": by_length}, {}),
    "all": (
        {"weight": dirichlet, "addend": smoothing, "occurrence": early, "positions": adjacent, "prior": by_length},
        {"positions": tf_itself},
    ),
    "all-near": (
        {"weight": dirichlet, "addend": smoothing, "occurrence": early, "positions": adjacent, "prior": by_length},
        {"positions": tf_itself, "decay": 1.5},
    ),
    "cosine": ({"norm": cosine, "prior": by_length}, {}),
}
PASSAGES = {
    "sentence": "sentence",
    "paragraph": "paragraph",
    "window:size=7,step=3": (7, 3),
    "window:size=5,step=5": (5, 5),
}


def make_model(name):
    hooks, bounds = CASES[name]
    model = testbed.weighting(monotone=True)(hooks.get("weight", bm25))
    for part in hooks.keys() - {"weight"}:
        declared = {"bound": bounds[part]} if part in bounds else {}
        if part == "positions":
            declared["decay"] = bounds.get("decay", 0)
        getattr(model, part)(hooks[part], **declared)
    return model


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    documents, path = generate.documents(77, 900), tmp_path_factory.mktemp("structure") / "index"
    index = testbed.build(path, map(as_text, documents[:700]))
    index.add(map(as_text, documents[700:]))
    index.delete(document["docno"] for document in documents[::9])
    return index, StructureOracle([document for number, document in enumerate(documents) if number % 9])


def assert_agrees(pair, monkeypatch, model, hooks, meaning=None, **options):
    everything = pair[0].run(QUERIES, model=model, k=1000, **options)
    for topic, terms in QUERIES.items():
        expected = pair[1].rank(terms, {"weight": bm25} | hooks, **(meaning or {}))
        assert dict(everything[topic]) == pytest.approx(expected, rel=2e-5, abs=2e-5)
    for window in (32768, 90):
        monkeypatch.setenv("TESTBED_WINDOW", str(window))
        index = testbed.open(pair[0].paths)
        for k in (1, 8):
            assert dict(index.run(QUERIES, model=model, k=k, **options)) == {t: r[:k] for t, r in everything.items()}
            assert index.run({"1": QUERIES["1"]}, model=model, k=k, **options)["1"] == everything["1"][:k]


@pytest.mark.parametrize("proximity", [None, "sentence"])
@pytest.mark.parametrize("name", CASES)
def test_hooks(pair, monkeypatch, caplog, name, proximity):
    assert_agrees(pair, monkeypatch, make_model(name), CASES[name][0], {"proximity": proximity}, proximity=proximity)
    assert "without pruning" not in caplog.text


@pytest.mark.parametrize("passages", PASSAGES)
@pytest.mark.parametrize(
    ("name", "proximity"),
    [("prior", None), ("cosine", None), ("table", "paragraph"), ("positions", None), ("all", None), ("company", None)],
)
def test_passages(pair, monkeypatch, passages, name, proximity):
    meaning = {"passages": PASSAGES[passages], "proximity": proximity}
    assert_agrees(pair, monkeypatch, make_model(name), CASES[name][0], meaning, passages=passages, proximity=proximity)


BUILT_IN = {
    "bm25tp": {"positions": bm25tp},
    "mindist": {"positions": mindist},
    "plm:mu=30,sigma=4,gamma=0.25": {
        "weight": lambda *given: 0.75 * dirichlet(*given),
        "addend": partial(plm_addend, mu=30, sigma=4, gamma=0.25),
        "positions": partial(plm, mu=30, sigma=4, gamma=0.25),
    },
}


@pytest.mark.parametrize("passages", [None, "paragraph"])
@pytest.mark.parametrize("model", BUILT_IN)
def test_the_built_in_models(pair, monkeypatch, caplog, model, passages):
    assert_agrees(pair, monkeypatch, model, BUILT_IN[model], {"passages": passages}, passages=passages)
    assert "without pruning" not in caplog.text


def assert_agrees_at_random(rng, index, documents, monkeypatch, trials):
    """Each trial draws the hooks, the passages, the proximity, the size of a window and k."""
    oracle = StructureOracle(documents)
    for _ in range(trials):
        name, size = rng.choice([*CASES, *BUILT_IN]), rng.randint(1, 12)
        model, hooks = (make_model(name), CASES[name][0]) if name in CASES else (name, BUILT_IN[name])
        meaning = rng.choice([None, None, "sentence", "paragraph", (size, rng.randint(1, size))])
        passages = "window:size={},step={}".format(*meaning) if isinstance(meaning, tuple) else meaning
        proximity, k = rng.choice([None, None, "sentence", "paragraph"]), rng.randint(1, 5)
        terms = {word: rng.choice([1, 1, 2, 0.3, -1]) for word in generate.words(rng, rng.randint(1, 6))}
        monkeypatch.setenv("TESTBED_WINDOW", str(rng.choice([7, 64, 32768])))
        run = partial(testbed.open(index.paths).run, {"1": terms}, model=model, passages=passages, proximity=proximity)
        everything, expected = run()["1"], oracle.rank(terms, {"weight": bm25} | hooks, meaning, proximity)
        assert dict(everything) == pytest.approx(expected, rel=1e-4, abs=2e-5), (name, passages, proximity, terms)
        assert run(k=k)["1"] == everything[:k]


@pytest.mark.parametrize("seed", range(8))
def test_random_collections_with_empty_documents(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    documents = generate.documents(seed, rng.choice([1, 3, 30, 150]))
    documents += [{"docno": "empty", "title": [], "body": []}, {"docno": "word", "title": [], "body": [[["w0x"]]]}]
    rng.shuffle(documents)
    index = testbed.build(tmp_path / "index", map(as_text, documents))
    assert_agrees_at_random(rng, index, documents, monkeypatch, 20)


def test_an_index_of_format_1(root, tmp_path, monkeypatch):
    folder = shutil.copytree(root / "tests/fixtures/index-format-1", tmp_path / "copy")
    documents = list(map(json.loads, (folder / "documents.jsonl").read_text(encoding="utf-8").splitlines()))
    assert_agrees_at_random(random.Random(1), testbed.open(folder / "index"), documents, monkeypatch, 20)


def test_one_giant_document(tmp_path):
    """It has more sentences and more matches than 16 bits can count, and more than the engine takes at a time."""
    count, ending = 70_000, [[["w0x", "w1x", "w1x"]]]
    giant = {"docno": "giant", "title": [], "body": [[["w0x", "w2x"]] * 7] * (count // 7) + ending}
    index, _ = generate.built(tmp_path / "index", [giant, *generate.documents(3, 20)])

    def score(text, model, **options):
        return dict(index.run([text], model=model, **options)["1"])["giant"]

    assert score("w0x w2x", make_model("adjacent")) - score("w0x w2x", bm25) == pytest.approx(2 * count, rel=1e-6)
    for name, hook in {"table": early, "general": everywhere}.items():
        hits = index.search("w1x", 30, model=make_model(name), explain=True)
        [part] = next(hit.explanation for hit in hits if hit.docno == "giant")
        places = [Place(2 * count + word, count + 1, count // 7 + 1, 1, 1, 1) for word in (2, 3)]
        assert part.tf == pytest.approx(sum(hook(place, Doc(2 * count + 3, 0, 0, 0)) for place in places))
    for passages in ("sentence", "paragraph", "window:size=3,step=1"):
        hit = next(hit for hit in index.search("w0x w1x", 30, passages=passages) if hit.docno == "giant")
        assert hit.passage[:2] == (2 * count + 1, 2 * count + 3)


@pytest.mark.parametrize("window", ["64", "32768"])
def test_words_are_near_across_the_end_of_a_field(tmp_path, monkeypatch, window):
    """The last word of a title and the first of the text are one word apart, though an empty slot lies between."""
    documents = [{"docno": f"d{at}", "title": "elk", "text": "cat elk dog elk cat"} for at in range(300)]
    documents.append({"docno": "best", "title": "cat", "text": "dog" + " elk" * 6})
    monkeypatch.setenv("TESTBED_WINDOW", window)
    run = testbed.build(tmp_path / "index", documents).run(["cat dog"], model=make_model("nearness"), k=2)
    assert run["1"][0][0] == "best"


def test_a_users_copy_of_ip_gives_its_run(pair):
    model = find_model("bm25").using()
    model.occurrence(lambda place, doc: 1 / place.paragraph)
    assert pair[0].run(TOPICS, model=model, k=20) == pair[0].run(TOPICS, position="ip", k=20)


@pytest.mark.parametrize("options", [{}, {"passages": "window:size=6,step=2"}], ids=str)
@pytest.mark.parametrize("name", ["all", "cosine", "company"])
def test_an_explanation_accounts_for_the_whole_score(pair, name, options):
    hits = pair[0].search("w0x w3x w7x", model=make_model(name), explain=True, proximity="sentence", **options)
    for hit in hits:
        kinds = {part.kind for part in hit.explanation}
        assert kinds >= {"term", *CASES[name][0].keys() & {"addend", "positions", "prior"}}
        assert "adjustment" not in kinds
    assert len(hits) == 10


@pytest.mark.parametrize("name", ["prior", "all"])
@pytest.mark.parametrize("options", [{}, {"passages": "paragraph"}], ids=str)
def test_boolean_queries_and_phrases(pair, monkeypatch, name, options):
    queries = ['"w0x w1x" w2x', "w1x AND w2x", "w5x OR (NOT w0x)", "SYN(w0x w1x) w0x w4*"]
    everything = pair[0].run(queries, syntax=True, model=make_model(name), **options)
    plain = pair[0].run(queries, syntax=True)
    assert {topic: set(dict(found)) for topic, found in everything.items()} == {
        t: set(dict(r)) for t, r in plain.items()
    }
    monkeypatch.setenv("TESTBED_WINDOW", "90")
    few = testbed.open(pair[0].paths).run(queries, syntax=True, model=make_model(name), k=5, **options)
    assert dict(few) == {topic: found[:5] for topic, found in everything.items()}


@pytest.mark.mpi
def test_three_ranks(pair, python):
    settings = [
        *({"model": model} for model in BUILT_IN),
        *({"passages": unit, "model": "lnc.ltc"} for unit in PASSAGES),
    ]
    settings += [{"model": "bm25tp", "phrases": True, "feedback": "rm3"}, {"model": "bm25f", "passages": "paragraph"}]
    script = """
import json, sys, testbed
from testbed.machine.world import world
index, topics, settings = testbed.open(sys.argv[1]), *map(json.loads, sys.argv[2:])
model = testbed.weighting(monotone=True)(lambda tf, doc, term, collection: tf / (tf + 1) / term.df)
model.occurrence(lambda place, doc: 1 / place.word)
model.prior(lambda doc, collection: doc.length % 7 / 1000)
runs = [dict(index.run(topics, k=9, **options)) for options in [*settings, {"model": model}]]
world().on_root(lambda: print(json.dumps(runs)))
"""
    arguments = pair[0].paths[0], json.dumps(TOPICS), json.dumps(settings)
    runs = [python("-c", script, *arguments, ranks=ranks, env={"TESTBED_WINDOW": "50"}).stdout for ranks in (1, 3)]
    assert runs[0] == runs[1]
    assert all(run["1"] for run in json.loads(runs[0]))


@pytest.mark.parametrize("query", ["NOT absent", "w OR (NOT absent)"])
@pytest.mark.parametrize("text", ["y", ""])
def test_a_prior_alone_lifts_a_selected_document(tmp_path, monkeypatch, query, text):
    """The best document has none of the terms, nor has its partition. If it is empty, it also has the best addend."""
    monkeypatch.setenv("TESTBED_WINDOW", "64")
    index = testbed.build(tmp_path / "index", [{"docno": f"a{n}", "text": "w x", "fame": n % 10} for n in range(300)])
    index.add({"docno": f"b{n}", "text": text if n == 70 else "y", "fame": 50 * (n == 70)} for n in range(99))
    model = testbed.weighting(monotone=True)(lambda tf, doc, term, collection: tf)
    model.prior(lambda doc, collection: doc.fame)
    model.addend(lambda doc, collection: -1.0 * (doc.length > 1))
    assert index.run([query], syntax=True, model=model, k=1)["1"] == [("b70", 50)]


def test_a_hook_on_a_copy_of_a_built_in_model_takes_effect(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": "a", "text": "w", "year": 1993}])
    model = find_model("coordination").using()
    assert index.run(["w"], model=model)["1"] == [("a", 1)]
    model.prior(lambda doc, collection: doc.year)
    assert index.run(["w"], model=model)["1"] == [("a", 1994)]


def raised_in_place(place, doc):
    power = place.word
    power **= 12
    return power / 1e24


@pytest.mark.parametrize(
    "hook",
    [
        raised_in_place,
        lambda place, doc: 2 ** (1 - place.word) + pow(3, 2 - place.word) + 1 / 2**place.word + place.word**12 / 1e24,
        lambda place, doc: (0.5, 1.0, 3.0)[2 ** (place.word % 2)] + 2**-place.word,
    ],
    ids=["in-place", "beyond-integers", "as-an-index"],
)
def test_powers_of_integers_are_pythons(tmp_path, hook):
    index = testbed.build(tmp_path / "index", [{"docno": "a", "text": "w " * 99}])
    model = testbed.weighting(lambda tf, doc, term, collection: tf)
    model.occurrence(hook)
    expected = sum(hook(Place(word, 1, 1, 1, 1, 1), None) for word in range(1, 100))
    assert index.run(["w"], model=model)["1"] == [("a", pytest.approx(expected))]


@numba.njit
def twelfth_power(number):
    return number**12


def raised_array(place, doc):
    words = np.full(2, place.word)
    words **= 12
    return words[0]


@pytest.mark.parametrize(
    "hook",
    [
        lambda place, doc: twelfth_power(place.word),
        lambda place, doc: place.word ** (12, 12)[1**place.word],
        raised_array,
    ],
    ids=["helper", "beside-an-index", "array"],
)
def test_a_power_that_stays_an_integer_never_wraps_round(tmp_path, hook):
    model = testbed.weighting(lambda tf, doc, term, collection: tf)
    model.occurrence(hook)
    index = testbed.build(tmp_path / "index", [{"docno": "a", "text": "x " * 37 + "fits " + "x " * 2 + "wraps"}])
    assert index.run(["fits"], model=model)["1"] == [("a", pytest.approx(38**12))]
    with pytest.raises(UserError, match=r"Compiled integers have 64 bits.*2\.0 \*\* n"):
        index.run(["wraps"], model=model)
