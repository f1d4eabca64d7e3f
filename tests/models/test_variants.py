"""Phrases, position, proximity, document length, field weights, the threshold and borrowed statistics."""

import math
from collections import Counter
from itertools import pairwise

import generate
import pytest

import testbed

TOPICS = generate.topics(21, 8)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return generate.built(tmp_path_factory.mktemp("variants") / "index", generate.documents(21, 260), memory="1M")


def by_paragraph(places):
    return sum(1 / place.paragraph for place in places)


def by_both(places):
    return sum((2.5 if place.field == "title" else 1) / place.paragraph for place in places)


VARIANTS = [
    ({"phrases": True}, {}),
    ({"position": "ip"}, {"frequency": by_paragraph}),
    ({"position": "lead:rest=0"}, {"frequency": lambda places: sum(place.paragraph == 1 for place in places)}),
    ({"position": lambda paragraph: 1 / paragraph}, {"frequency": by_paragraph}),
    ({"proximity": "sentence"}, {"proximity": "sentence"}),
    ({"proximity": "paragraph"}, {"proximity": "paragraph"}),
    ({"doc_length": True}, {"norm": lambda doc: math.sqrt(doc.length)}),
    ({"field_weights": "text=0"}, {"frequency": lambda places: sum(place.field == "title" for place in places)}),
    (
        {"phrases": True, "position": "ip", "proximity": "sentence", "field_weights": "head=2.5", "doc_length": True},
        {"frequency": by_both, "proximity": "sentence", "norm": lambda doc: math.sqrt(doc.length)},
    ),
]


@pytest.mark.parametrize(("options", "meaning"), VARIANTS, ids=lambda value: "+".join(value))
def test_agrees_with_the_oracle(pair, options, meaning):
    index, oracle = pair
    run = index.run(TOPICS, **options)
    for topic, text in TOPICS.items():
        terms = Counter(text.split())
        if "phrases" in options:
            terms.update(("phrase", *words) for words in pairwise(text.split()))
        generate.assert_close(run[topic], oracle.search(terms, **meaning))


@pytest.mark.parametrize("options", [options for options, _ in VARIANTS], ids="+".join)
def test_little_memory_changes_nothing(pair, options, monkeypatch):
    expected = pair[0].run(TOPICS, **options)
    monkeypatch.setattr("testbed.engine.match.terms._MOST_KEPT", 20)
    monkeypatch.setattr("testbed.engine.score.query_plan._MOST_UNPACKED", 900)
    monkeypatch.setenv("TESTBED_WINDOW", "16")
    monkeypatch.setattr("testbed.engine.batch._MOST_QUERIES", 3)
    assert testbed.open(pair[0].paths).run(TOPICS, **options) == expected


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    documents = [
        {"docno": "a", "title": "Oil", "text": "Oil prices rose. Gas fell.\n\nOil again, four more words."},
        {"docno": "b", "text": "Prices rose. Oil too."},
        {"docno": "c", "text": "Gas."},
    ]
    return testbed.build(tmp_path_factory.mktemp("small") / "index", documents)


@pytest.mark.parametrize(
    ("options", "a", "b"),
    [
        ({}, 3 + 1, 2),
        ({"phrases": True}, 3 + 1 + 1, 2),
        ({"phrases": 0.25}, 3 + 1 + 0.25, 2),
        ({"position": "ip"}, (1 + 1 + 1 / 2) + 1, 2),
        ({"proximity": "sentence"}, 4 + 2, 2),
        ({"proximity": "paragraph:weight=0.5"}, 4 + 0.5 * 3, 2 + 0.5 * 2),
        ({"doc_length": True}, 4 / math.sqrt(11), 2 / 2),
        ({"field_weights": {"title": 5}}, (5 + 2) + 1, 2),
    ],
    ids=str,
)
def test_worked_cases_with_raw_frequencies(small, options, a, b):
    run = small.run({"1": "oil prices"}, model="smart:scheme=nnn.nnn", **options)
    assert dict(run["1"]) == pytest.approx({"a": a, "b": b})


def test_no_phrase_spans_a_comma_a_sentence_or_a_stop_word(small):
    topics = {"1": "oil, prices", "2": "Oil. Prices", "3": "oil of prices"}
    assert small.run(topics, phrases=True) == small.run(topics)


def test_the_threshold_drops_light_terms(small):
    """oil weighs ln 1.5 = 0.41 for each mention, and fell ln 3 = 1.10."""
    assert small.run({"1": "oil fell"}, threshold=0.5) == small.run({"1": "fell"})
    assert small.run({"1": "oil oil fell"}, threshold=0.5) == small.run({"1": "oil oil fell"})


def test_idf_comes_from_the_training_index(small, tmp_path):
    texts = ["oil", "gas", "gas", "gas", "gas", "coal", "coal", "coal"]
    testbed.build(tmp_path / "training", [{"docno": str(n), "text": text} for n, text in enumerate(texts)])
    run = small.run({"1": "gas", "2": "fell"}, model="tfidf", idf_from=tmp_path / "training")
    assert dict(run["1"]) == pytest.approx({"a": math.log(2), "c": math.log(2)})
    assert dict(run["2"]) == pytest.approx({"a": math.log(8)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"position": "first"}, "choose from ip"),
        ({"proximity": "page"}, "choose from sentence"),
        ({"field_weights": "tilte=2"}, "no field 'tilte'"),
        ({"field_weights": "title"}, "key=value"),
        ({"model": "bm26"}, "choose from bm25"),
        ({"model": "bm25:k=1"}, "it has k1, b"),
        ({"model": "bm25:k1=high"}, "must be a number"),
        ({"model": "smart:scheme=xyz"}, "two triples"),
        ({"model": "dirichlet:mu=0"}, "mu must be at least"),
        ({"model": "bm25:b=75"}, "b must be from 0 to 1, not 75"),
        ({"doc_length": "no"}, "True or False"),
        ({"modle": "bm25"}, "did you mean model"),
        ({"stem": "none"}, "--case keep --stem none answers"),
        ({"case": "keep"}, "cannot answer"),
        ({"stop": "missing.txt"}, "no such file"),
        ({"position": "ip:power=-2000"}, "paragraph's weight"),
        ({"model": "sdm:window=1e30"}, "window must be"),
        ({"threshold": "high"}, "must be a number"),
        ({"phrases": math.nan}, "True, False or a weight"),
        ({"proximity": True}, "sentence or paragraph"),
        ({"stop": 5}, "stop must be"),
        ({"k": 0}, "from 1 up"),
    ],
    ids=str,
)
def test_mistakes_are_explained(small, options, message):
    with pytest.raises(testbed.UserError, match=message):
        small.run({"1": "oil"}, **options)


@pytest.mark.parametrize("model", ["bm25", "smart:scheme=atc.ltc", "smart:scheme=Lnu.ltu"])
@pytest.mark.parametrize("analysis", [("fold", "english"), ("fold", "none"), ("keep", "porter")], ids="-".join)
def test_a_fine_index_answers_for_a_coarser_analysis(root, tmp_path, model, analysis):
    coarse = dict(zip(("case", "stem"), analysis, strict=True))
    fine = testbed.build(tmp_path / "fine", root / "demo/test.sgml", case="keep", stem="none", memory="1M")
    options = {"model": model, "fields": "title,desc,con", "phrases": True, "proximity": "sentence"}
    expected = testbed.build(tmp_path / "coarse", root / "demo/test.sgml", **coarse).run(
        root / "topics/demo.txt", **options
    )
    assert fine.run(root / "topics/demo.txt", **options, **coarse) == expected
