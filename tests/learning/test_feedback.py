import math

import generate
import pytest

import testbed
from testbed.errors import UserError

TEXTS = {
    "a": "cat cat dog the 1987 x",
    "b": "cat fish fish fish",
    "c": "dog bone",
    "d": "fish net",
    "e": "bird seed",
    "f": "cat bird",
}
METHODS = ["rm3", "rocchio", "ide", "ide-dec-hi", "rsj", "topical"]


@pytest.fixture(scope="module")
def pets(tmp_path_factory):
    documents = [{"docno": docno, "text": text} for docno, text in TEXTS.items()]
    return testbed.build(tmp_path_factory.mktemp("pets") / "index", documents)


@pytest.fixture(scope="module")
def random_index(tmp_path_factory):
    return generate.built(tmp_path_factory.mktemp("random") / "index", generate.documents(1, 300))[0]


@pytest.fixture
def expanded(pets, tmp_path):
    def weights(text, feedback, grades=None):
        judgments = grades and {"1": grades}
        pets.run({"1": text}, feedback=feedback, judgments=judgments, save_queries=tmp_path / "q.tsv")
        terms = (term[1:].partition("^") for term in testbed.read_topics(tmp_path / "q.tsv")["1"].split())
        return pytest.approx({word: float(weight or 1) for word, _, weight in terms}, rel=1e-5)

    return weights


def idf(word):
    return math.log(7 / (sum(word in text.split() for text in TEXTS.values()) + 0.5))


def unit(**counts):
    length = math.hypot(*((1 + math.log(count)) * idf(word) for word, count in counts.items()))
    return {word: (1 + math.log(count)) / length for word, count in counts.items()}


A, B, F, QUERY = unit(cat=2, dog=1), unit(cat=1, fish=3), unit(cat=1, bird=1), 1 / idf("cat")


def test_rm3_mixes_the_query_with_the_documents_less_stop_words_numbers_and_letters(expanded):
    model = {"cat": 0.5 + (2 / 3 + 1 / 4) / 4, "dog": 1 / 3 / 4, "fish": 3 / 4 / 4}
    assert expanded("cat", "rm3:docs=0", {"a": 1, "b": 2}) == model


def test_pseudo_feedback_trusts_a_document_as_far_as_its_score(pets, expanded):
    scores = dict(pets.run({"1": "dog"})["1"])
    a, c = (scores[docno] / sum(scores.values()) for docno in "ac")
    assert expanded("dog", "rm3:original=0") == {"cat": a * 2 / 3, "dog": a / 3 + c / 2, "bone": c / 2}


def test_rocchio_takes_means_and_ide_sums(expanded):
    grades = {"a": 1, "b": 0, "f": 0}
    mean = QUERY + 0.75 * A["cat"] - 0.15 * (B["cat"] + F["cat"]) / 2
    assert expanded("cat", "rocchio:docs=0", grades) == {"cat": mean, "dog": 0.75 * A["dog"]}
    assert expanded("cat", "ide:docs=0", grades) == {"cat": QUERY + A["cat"] - B["cat"] - F["cat"], "dog": A["dog"]}
    moved = {"cat": QUERY + A["cat"] - B["cat"], "dog": A["dog"], "fish": -B["fish"]}
    assert expanded("cat", "ide-dec-hi:docs=0,negative=5", grades) == moved


def test_topical_feedback_favours_repeated_words_and_raises_no_query_word(expanded):
    cat, net = math.sqrt(4 / 3), 1
    length = math.hypot(cat * idf("cat"), net * idf("net"))
    dog, fish = A["dog"], B["fish"] * math.sqrt(4 / 2)
    added = math.hypot(dog * idf("dog"), fish * idf("fish")) / 0.25
    moved = {"cat": cat / length, "net": net / length, "dog": dog / added, "fish": fish / added}
    assert expanded("cat net unheard", "topical:docs=0,beta=0.25", {"a": 1, "b": 1}) == moved
    one = {"cat": 1 / idf("cat"), "fish": 0.25 / idf("fish")}
    assert expanded("cat", "topical:docs=0,beta=0.25,terms=1", {"a": 1, "b": 1}) == one


def test_relevance_weights_replace_the_idf(expanded):
    cat, dog = math.log(1.5 * 3.5 / (2.5 * 0.5)), math.log(1.5 * 4.5 / (1.5 * 0.5))
    assert expanded("cat", "rsj:docs=0", {"a": 1}) == {"cat": cat / idf("cat"), "dog": 0.25 * dog / idf("dog")}


def test_the_simulated_user_sees_only_the_top_and_takes_unjudged_as_not_relevant(expanded):
    seen = expanded("cat", "rocchio:docs=0", {"a": 1, "b": 0, "f": 0}).expected
    assert expanded("cat", None, {"a": 1, "e": 1}) == seen


@pytest.mark.parametrize("method", METHODS)
def test_a_document_alone_is_a_query(pets, method):
    run = pets.run({"1": ""}, feedback=f"{method}:docs=0", judgments={1: {"c": 1}})
    assert [docno for docno, _ in run["1"]] == ["c", "a"]


@pytest.mark.parametrize("model", ["bm25", "dirichlet", "smart"])
@pytest.mark.parametrize("method", METHODS)
def test_saved_queries_reproduce_the_run(random_index, tmp_path, method, model):
    texts = ["", "w9x w3x", '"w0x w1x" w7x', "w5x AND NOT w1x", "unheard", "title:w2x w1*", "слово NEAR/9 w0x"]
    topics, saved = dict(enumerate(texts)), tmp_path / "saved.tsv"
    run = random_index.run(topics, syntax=True, model=model, feedback=f"{method}:common=1", save_queries=saved)
    assert dict(run) == dict(random_index.run(saved, syntax=True, model=model))
    plain = random_index.run(topics, syntax=True, model=model)
    assert run["3"] != plain["3"]
    assert dict(run["3"]).keys() == dict(plain["3"]).keys()


def test_run_time_analysis_gives_what_an_index_built_so_gives(root, tmp_path):
    source, topics = root / "demo/test.sgml", root / "topics/demo.txt"
    raw = testbed.build(tmp_path / "raw", source, case="keep", stem="none")
    stemmed = testbed.build(tmp_path / "stemmed", source)
    assert dict(raw.run(topics, preset="best", case="fold", stem="english")) == dict(stemmed.run(topics, preset="best"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"feedback": "rm4"}, "choose from rm3"),
        ({"feedback": "rm3:docs=2.5"}, "whole number"),
        ({"feedback": "rm3:original=2"}, "from 0 to 1"),
        ({"feedback": "rm3:docs=0"}, "needs --judgments"),
        ({"judgments": {"7": {"a": 1}}}, "no topic in common"),
        ({"judgments": {"1": {"z": 1}}}, "none of the documents"),
        ({"feedback": "ide:docs=0", "judgments": {"1": {"z": 1}}}, "none of the documents"),
        ({"preset": "worst"}, "choose from best"),
        ({"smooth": "cosine:docs=0"}, "from 1 to"),
    ],
)
def test_mistakes_are_named(pets, settings, message):
    with pytest.raises(UserError, match=message):
        pets.run({"1": "cat"}, **settings)


def test_saving_does_not_overwrite_the_topics(pets, tmp_path):
    (topics := tmp_path / "topics.tsv").write_text("1\tcat\n")
    with pytest.raises(UserError, match="one of the inputs"):
        pets.run(topics, feedback="rm3", save_queries=topics)
    assert topics.read_text() == "1\tcat\n"


@pytest.mark.parametrize(
    "files",
    [("cranfield", "cran.all.1400.gz", "cran.qry", "cranqrel"), ("cacm", "cacm.all.gz", "query.text", "qrels.text")],
)
def test_rocchio_beats_the_first_query_on_the_residual_collection(collections, tmp_path, files):
    documents, topics, qrels = (collections / files[0] / name for name in files[1:])
    index = testbed.build(tmp_path / "index", documents)
    first, second = (index.run(topics, renumber=True, judgments=judgments) for judgments in (None, qrels))
    before, after = (testbed.evaluate(qrels, run, ["map"], residual=(first, 10))["map"] for run in (first, second))
    assert after > 1.1 * before


def test_a_run_does_not_overwrite_its_judgments(pets, cli, tmp_path):
    (topics := tmp_path / "topics.tsv").write_text("1\tcat\n")
    (qrels := tmp_path / "qrels").write_text("1 0 a 1\n")
    done = cli("run", pets.paths[0], "--topics", topics, "--judgments", qrels, "--out", qrels, ok=False)
    assert "one of the inputs" in done.stderr
    assert qrels.read_text() == "1 0 a 1\n"
