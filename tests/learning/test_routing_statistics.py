"""A routed document's score depends on the profile alone, whatever the model takes from a collection."""

import json

import generate
import pytest
from oracle import as_text

import testbed

TRAINING = list(map(as_text, generate.documents(5, 80)))
TOPICS = {"1": "w3x w9x", "2": "w5x w12x w1x"}
QRELS = {topic: {document["docno"]: 1 for document in TRAINING[int(topic) :: 4]} for topic in TOPICS}
ARRIVALS = [
    {"docno": "short", "text": "w3x w5x unheard"},
    {"docno": "titled", "title": "w9x w5x", "text": "w1x w2x w3x w3x w12x " * 9},
    {"docno": "odd", "preface": "w3x w5x w5x", "text": "w9x w7x"},
]
MODELS = ["bm25f", "bm25", *(f"smart:scheme={scheme}" for scheme in ("ltc.ltc", "atp.ntn", "Lnu.ltu", "npc.nnn"))]


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("training") / "index", TRAINING)


def saved_profiles(training, path, model):
    profiles = training.train(TOPICS, QRELS, method="paper:steps=1", model=model)
    for profile in profiles.values():
        profile.threshold = -1.0
    profiles.write(path)
    return path


def scores(run):
    return {(topic, docno): score for topic in run for docno, score in run[topic]}


@pytest.mark.parametrize("model", MODELS)
def test_a_document_scores_the_same_alone_and_with_others(training, tmp_path, caplog, model):
    profiles = saved_profiles(training, tmp_path / "profiles.json", model)
    together = scores(testbed.route(profiles, ARRIVALS + TRAINING[:9]))
    alone = {key: score for new in ARRIVALS for key, score in scores(testbed.route(profiles, [new])).items()}
    assert len(alone) == 6 and alone.items() <= together.items()
    assert together == scores(testbed.build(tmp_path / "new", ARRIVALS + TRAINING[:9]).run(profiles=profiles))
    assert "Train again" not in caplog.text


@pytest.mark.parametrize("model", MODELS)
def test_the_scale_is_that_of_training(training, tmp_path, model):
    """A training document that arrives again gets the score for which the thresholds were set."""
    profiles = saved_profiles(training, tmp_path / "profiles.json", model)
    terms = json.loads(profiles.read_text())["topics"]["1"]["terms"]
    query = " ".join(f"{term}^{weight}" for term, weight in terms.items())
    expected = dict(training.run({"1": query}, syntax=True, model=model)["1"])
    delivered = dict(testbed.route(profiles, TRAINING[:12])["1"])
    assert delivered and delivered.items() <= expected.items()


@pytest.mark.parametrize("model", ["bm25f", "smart:scheme=ltc.ltc"])
def test_profiles_without_those_statistics_apply_as_they_did(training, tmp_path, caplog, model):
    path = saved_profiles(training, tmp_path / "profiles.json", model)
    expected, content = dict(training.run(profiles=path)), json.loads(path.read_text())
    content.pop("vocabulary", None), content["collection"].pop("mean_field_lengths")
    (tmp_path / "old.json").write_text(json.dumps(content))
    assert dict(testbed.route(tmp_path / "old.json", TRAINING)) == expected
    assert "Train again with this model" in caplog.text


def test_only_a_model_that_needs_the_vocabulary_stores_it(training):
    stored = [training.train(TOPICS, QRELS, method="paper", model=model).vocabulary for model in ("smart", "ltc.nnn")]
    counts = training.stats("w9x")["terms"]["w9x"]
    assert stored[0] is None and stored[1]["w9x"] == (counts["cf"], counts["df"], counts["max_tf"])
