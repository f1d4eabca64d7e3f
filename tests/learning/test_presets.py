"""Boosting and blending against plain arithmetic, and the presets that they are part of."""

import json
import math
from itertools import pairwise, product

import generate
import numpy as np
import pytest
from golden.runs import FIRST_BEST
from oracle import as_text

import testbed
from testbed.pipeline import Rescore, Retrieve

DOCUMENTS, TOPICS = generate.documents(4, 300), generate.topics(4, 8) | {"9": "unheard", "10": "w1x w1x w0x w1x"}
DOCNOS = [document["docno"] for document in DOCUMENTS]
VECTORS = np.random.default_rng(4).normal(size=(300, 6)).astype(np.float32)
ASKED = dict(zip(TOPICS, np.random.default_rng(5).normal(size=(10, 6)).astype(np.float32), strict=True))
HYBRID = {"preset": "hybrid", "topic_vectors": ASKED}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    index = testbed.build(tmp_path_factory.mktemp("presets") / "index", map(as_text, DOCUMENTS))
    index.embed(vectors=VECTORS, docnos=DOCNOS)
    return index


def slots(document):
    """Return the document's words, with a gap after any title."""
    body = [word for paragraph in document["body"] for sentence in paragraph for word in sentence]
    return [*document["title"], None, *body] if document["title"] else body


def idf(df):
    return math.log(301 / (df + 0.5))


@pytest.mark.parametrize("text", ["w3x w0x w1x w9x", "w1x w1x w0x w1x", "w30x unheard"])
def test_boosted_scores_are_those_of_plain_arithmetic(index, text):
    texts, words, plain = dict(zip(DOCNOS, map(slots, DOCUMENTS), strict=True)), text.split(), index.run([text])["1"]
    top, expected = [docno for docno, _ in plain[:40]], dict(plain)
    df = {word: sum(word in own for own in texts.values()) for word in words}
    for docno in top:
        for word in set(words) & set(texts[docno]):
            expected[docno] += 0.7 * words.count(word) * idf(df[word]) * 20 / (20 + texts[docno].index(word))
    for pair in pairwise(words):
        tf, rarer = {docno: list(pairwise(texts[docno])).count(pair) for docno in top}, min(pair, key=df.get)
        share = sum(map(bool, tf.values())) / max(sum(rarer in texts[docno] for docno in top), 1)
        for docno, count in tf.items():
            expected[docno] += 0.3 * min(map(words.count, pair)) * idf(df[rarer] * share) * 2 * count / (count + 1)
    run = index.run([text], boost_docs=40, boost_lead=0.7, boost_phrases=0.3)
    generate.assert_close(run["1"], list(expected.items()))


def test_best_keeps_a_phrase_of_common_words_in_a_large_collection(tmp_path):
    texts = ["red fox", "fox red", *(f"{word} den" for word in ("red", "fox") for _ in range(10_001))]
    index = testbed.build(tmp_path / "index", [{"docno": f"d{at}", "text": text} for at, text in enumerate(texts)])
    for phrases, first in ((None, "d0"), (False, "d1")):
        assert index.run(["red fox"], preset="best", smooth=None, boost_lead=0, phrases=phrases)["1"][0][0] == first


def test_boosting_reads_every_form_of_a_word_that_is_stemmed_at_run_time(tmp_path):
    texts = ["Prices rise, price rises", "rising prices, price rise", "a b Price rising prices", "rises", "PRICE rise"]
    documents = [{"docno": f"d{at}", "text": text} for at, text in enumerate(texts)]
    raw, stemmed = (
        testbed.build(tmp_path / "a", documents, case="keep", stem="none"),
        testbed.build(tmp_path / "b", documents),
    )
    topics = ["price rise", "unheard", ""]
    assert dict(raw.run(topics, boost=True, case="fold", stem="english")) == dict(stemmed.run(topics, boost=True))


def test_only_a_preset_goes_without_positions(tmp_path):
    index = testbed.build(tmp_path / "index", map(as_text, DOCUMENTS[:20]), positions=False)
    run = index.run(["w0x w1x"], preset="best", phrases=False)
    assert run["1"]
    assert run.record["settings"]["boost"] is False
    assert index.run(["w0x w1x"], **run.record["settings"]) == run
    assert testbed.sweep(index, ["w0x"], {"1": dict.fromkeys(DOCNOS, 1)}, "b=0.5", preset="best").best_score > 0
    for preset, typed in product([None, "best"], [{"boost": True}, {"boost_lead": 1}, {"phrase_budget": 9}]):
        with pytest.raises(testbed.UserError, match=r"^--(boost needs|phrase-budget .* need) word positions") as error:
            index.run(["w0x w1x"], preset=preset, **typed)
        assert "--phrases" not in str(error.value)


@pytest.mark.parametrize("settings", [{"preset": "best", "boost": False}, {"feedback": "rm3"}, {"feedback": "rocchio"}])
@pytest.mark.parametrize("has_training", [False, True])
def test_a_threshold_drops_the_topics_common_words_before_feedback(index, settings, has_training):
    settings = settings | {"idf_from": index if has_training else None}
    idf = {word: math.log(300 / term["df"]) for word, term in index.stats(["w0x", "w30x"])["terms"].items()}
    assert idf["w0x"] < 1 < idf["w30x"]
    run = index.run(["w0x w30x unheard", "w0x"], threshold=1, **settings)
    assert run["1"] == index.run(["w30x" + " unheard" * has_training], **settings)["1"] != []
    assert run["2"] == []
    assert index.run(["w0x w30x unheard", "w0x"], **run.record["settings"]) == run


@pytest.mark.parametrize(
    "settings",
    [
        {"feedback": "rm3", "rescore": "bm25:threshold=1"},
        {"preset": "best", "rescore": "bm25:threshold=1"},
        {"stages": ["retrieve", "feedback", {"stage": "fuse", "branches": [Rescore(Retrieve(threshold=1))]}]},
    ],
)
def test_a_rescoring_after_feedback_has_no_threshold_of_its_own(index, settings):
    with pytest.raises(testbed.UserError, match="give it as --threshold"):
        index.run(["w0x w30x"], **settings)


def test_a_dense_runs_record_names_no_model(index):
    run = index.run(TOPICS, dense=True, topic_vectors=ASKED)
    assert run.record["settings"]["model"] is None
    assert index.run(TOPICS, **run.record["settings"]) == run


@pytest.mark.parametrize("topic", ["1", "9", "10"])
def test_blended_scores_are_those_of_plain_arithmetic(index, topic):
    topics, stored = {topic: TOPICS[topic]}, VECTORS.astype(np.float64)
    found = dict(index.run(topics)[topic])
    lexical = np.array([found.get(docno, 0.0) for docno in DOCNOS])

    def blend(vector):
        leads = [scores - scores.min() for scores in (lexical, stored @ vector)]
        return sum(share * own / (own.mean() or 1) for share, own in zip((0.7, 0.3), leads, strict=True))

    best, shares = stored[np.argsort(-blend(ASKED[topic]))], 1 / np.arange(1, 11)
    moved = ASKED[topic] + 2 * (shares @ best[:10] / shares.sum() - best[10:100].mean(axis=0))
    for feedback, vector in ((0, ASKED[topic]), (2, moved)):
        run = index.run(topics, blend_weight=0.3, blend_feedback=feedback, topic_vectors={topic: ASKED[topic]})
        generate.assert_close(run[topic], list(zip(DOCNOS, blend(vector), strict=True)))


@pytest.mark.parametrize("model", ["bm25", "dirichlet"])
def test_neither_k_nor_the_batch_changes_a_hybrid_result(index, model, monkeypatch):
    monkeypatch.setattr("testbed.learning.blending.POOL", 120)
    settings = {"preset": "hybrid", "model": model, "smooth": "cosine:docs=50"}
    whole = index.run(TOPICS, topic_vectors=ASKED, **settings)
    for k, (topic, text) in enumerate(TOPICS.items(), 1):
        alone = index.run({topic: text}, k=25 * k, topic_vectors={topic: ASKED[topic]}, **settings)
        assert alone[topic] == whole[topic][: 25 * k]


def test_a_blend_with_no_dense_share_is_the_models_ranking(index):
    assert dict(index.run(TOPICS, blend_weight=0, topic_vectors=ASKED)) == dict(index.run(TOPICS))
    assert index.search("w30x", blend_weight=0, topic_vectors=VECTORS[:1]).matches == index.search("w30x").matches


def test_a_preset_beside_dense_is_refused_in_its_own_name(index):
    with pytest.raises(testbed.UserError, match="give --preset hybrid alone"):
        index.run(TOPICS, dense=True, **HYBRID)


def test_a_cross_validated_preset_is_repeated_with_its_boost(index, tmp_path):
    qrels = {topic: dict.fromkeys(DOCNOS[:30], 1) for topic in TOPICS}
    run = testbed.sweep(index, TOPICS, qrels, {"boost_lead": [1, 2]}, folds=2, preset="best").run()
    run.write(tmp_path / "run")
    assert dict(testbed.experiment(tmp_path / "run.json")) == dict(run)


def test_saved_queries_repeat_a_preset_that_has_no_boost(index, tmp_path):
    run = index.run(TOPICS, preset="best", boost=False, save_queries=tmp_path / "saved.tsv")
    scoring = {name: run.record["settings"][name] for name in ("model", "smooth")}
    assert dict(index.run(tmp_path / "saved.tsv", syntax=True, **scoring)) == dict(run)


def test_hybrid_ranks_only_the_documents_that_are_allowed(index):
    one, vector = {DOCNOS[0]: "w0x w5x"}, {DOCNOS[0]: VECTORS[0]}
    assert set(dict(index.run(one, preset="hybrid", topic_vectors=vector, exclude_self=True)[DOCNOS[0]])) == {
        *DOCNOS[1:]
    }
    listed = {"1": dict.fromkeys(DOCNOS[:7], 1.0)}
    run = index.run(TOPICS, rerank=listed, **HYBRID)
    assert (set(dict(run["1"])), run["2"]) == (set(DOCNOS[:7]), [])
    hits = index.search("w5x AND w0x", k=300, preset="hybrid", topic_vectors=VECTORS[:1], explain=True)
    assert {hit.docno for hit in hits} == {hit.docno for hit in index.search("w5x AND w0x", k=300)}


def test_hybrid_says_how_to_make_the_vectors(tmp_path):
    with pytest.raises(testbed.UserError, match="Make them with `testbed embed"):
        testbed.build(tmp_path / "index", map(as_text, DOCUMENTS[:5])).run(TOPICS, preset="hybrid")


def test_a_record_of_the_first_release_repeats_the_preset_as_it_was(index, tmp_path):
    run = index.run(TOPICS, **FIRST_BEST)
    run.write(tmp_path / "run")
    record = json.loads((tmp_path / "run.json").read_text())
    record["settings"] = FIRST_BEST | {"preset": "best", "k": 1000}
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert dict(testbed.experiment(tmp_path / "run.json")) == dict(run) != dict(index.run(TOPICS, preset="best"))


def test_hybrid_has_one_answer_for_any_ranks_and_history(index, python, tmp_path):
    extra = generate.documents(3, 30, "extra")
    changed = testbed.build(tmp_path / "changed", map(as_text, DOCUMENTS[:150:-1] + extra))
    changed.add(map(as_text, DOCUMENTS[:151]))
    changed.delete(document["docno"] for document in extra)
    changed.embed(vectors=VECTORS, docnos=DOCNOS)
    np.save(tmp_path / "asked.npy", list(ASKED.values()))
    (tmp_path / "topics").write_text("".join(f"{topic}\t{text}\n" for topic, text in TOPICS.items()))
    options = "--topics", tmp_path / "topics", "--topic-vectors", tmp_path / "asked.npy", "--preset", "hybrid"
    python("-m", "testbed", "run", tmp_path / "changed", *options, "--out", tmp_path / "three", ranks=3)
    index.run(TOPICS, **HYBRID).write(tmp_path / "one")
    assert (tmp_path / "three").read_bytes() == (tmp_path / "one").read_bytes()
