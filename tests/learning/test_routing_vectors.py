"""Profiles with dense vectors. A stand-in encoder knows that "petroleum" means oil, which the terms cannot."""

import json
from dataclasses import replace

import numpy as np
import pytest

import testbed
from testbed import UserError
from testbed.api import router

TRAINING = [{"docno": f"r{n}", "text": f"{'oil' if n % 3 else 'crude'} news w{n}x"} for n in range(18)]
TRAINING += [{"docno": f"n{n}", "text": f"{'tea' if n % 3 else 'cake'} news w{n}y"} for n in range(42)]
NEW = [{"docno": word, "text": f"{word} news"} for word in ("oil", "petroleum", "tea", "zinc")]
NEW += [{"docno": "bare", "text": "petroleum"}]
QRELS = {"1": {f"r{n}": 1 for n in range(18)}}


def vector_of(text):
    return [3.0 * (text.split()[0] in ("oil", "crude", "petroleum")), 1.0, len(text) / 50]


def embedded(path, documents, **options):
    index = testbed.build(path, documents)
    vectors = np.array([vector_of(document["text"]) for document in documents])
    index.embed(vectors=vectors, docnos=[document["docno"] for document in documents], **options)
    return index


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return embedded(tmp_path_factory.mktemp("vectors") / "training", TRAINING)


@pytest.fixture(scope="module")
def trained(training):
    topics = {"1": "oil", "2": "tea"}
    return training.train(topics, QRELS), training.train(topics, QRELS, method="learned:dense=0")


def test_a_score_is_that_of_the_terms_and_the_product(trained, tmp_path):
    (both, plain), index = trained, embedded(tmp_path / "new", NEW)
    both.write(tmp_path / "profiles.json")
    assert testbed.read_profiles(tmp_path / "profiles.json").as_text() == both.as_text()
    run, terms = index.run(profiles=tmp_path / "profiles.json"), index.run(profiles=plain)
    products = {new["docno"]: np.dot(vector_of(new["text"]), both["1"].vector) for new in NEW}
    expected = {docno: product + dict(terms["1"]).get(docno, 0) for docno, product in products.items()}
    assert dict(run["1"]) == pytest.approx(expected, abs=1e-5)
    assert {docno for docno, _ in run["1"][:3]} == {"oil", "petroleum", "bare"} and "bare" not in dict(terms["1"])
    assert run["2"] == terms["2"] and plain.embedding is None  # Topic 2 had nothing to learn from.


def test_the_terms_serve_alone_where_the_vectors_cannot(trained, tmp_path, caplog):
    both, plain = trained
    others = {
        "has none": testbed.build(tmp_path / "bare", NEW),
        "has cosine": embedded(tmp_path / "other", NEW, similarity="cosine"),
    }
    for reason, index in others.items():
        assert dict(index.run(profiles=both)) == dict(index.run(profiles=plain)) and reason in caplog.text
    assert dict(testbed.route(both, NEW)) == dict(testbed.route(plain, NEW)) and "no encoder" in caplog.text
    assert both["1"].threshold != both["1"].threshold_without_vector == plain["1"].threshold


def test_new_documents_are_encoded(trained, tmp_path, monkeypatch):
    class StandIn:
        def __init__(self, embedding):
            assert embedding.encoder == "stand-in"

        def encode_documents(self, texts, batch_size, threads):
            return np.array(list(map(vector_of, texts)), np.float32)

    monkeypatch.setattr(router, "Encoder", StandIn)
    run = embedded(tmp_path / "new", NEW).run(profiles=trained[0])
    profiles = replace(trained[0], embedding=trained[0].embedding._replace(encoder="stand-in"))
    assert [docno for docno, _ in testbed.route(profiles, NEW)["1"]][:1] == ["oil"]
    profiles.topics = profiles.topics | {"1": replace(profiles["1"], threshold=run["1"][3][1])}
    assert dict(testbed.route(profiles, NEW)) == {"1": run["1"][:3], "2": []}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda content: content.pop("embedding"), "a vector needs"),
        (lambda content: content["topics"]["1"]["vector"].pop(), "vector: expected a list of 3 numbers"),
        (lambda content: content["embedding"].update(dimensions="3"), "dimensions: expected a whole"),
        (lambda content: content["embedding"].update(encoder=7), "encoder: expected a name"),
    ],
)
def test_bad_edits_are_explained(trained, tmp_path, edit, message):
    edit(content := json.loads(trained[0].as_text()))
    (tmp_path / "edited.json").write_text(json.dumps(content, indent=1))
    with pytest.raises(UserError, match=message):
        testbed.read_profiles(tmp_path / "edited.json")


def test_two_ranks_give_the_same_profiles_and_run(training, trained):
    shared = testbed.open(training.paths[0], ranks=2)
    assert shared.train({"1": "oil", "2": "tea"}, QRELS).as_text() == trained[0].as_text()
    assert dict(shared.run(profiles=trained[0], k=25)) == dict(training.run(profiles=trained[0], k=25))
