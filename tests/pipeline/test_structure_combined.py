"""Hooks, the models of positions and passages keep their scores in every stage, and in sweeps, records and routing."""

import json
import pickle
from pathlib import Path

import generate
import pytest
from oracle import as_text

import testbed
from testbed.models.registry import find_model
from testbed.pipeline import Retrieve

DOCUMENTS = list(map(as_text, generate.documents(5, 120)))
ARRIVALS = [
    {"docno": "short", "text": "w3x w5x unheard"},
    {"docno": "long", "title": "w9x w5x", "text": "w1x w2x w3x w3x w12x.\n\n" * 9},
]
TOPICS = {"1": "w3x w9x", "2": "w5x w12x w1x", "3": "w0x w2x w0x w1x"}
QRELS = {topic: {document["docno"]: 1 for document in DOCUMENTS[int(topic) :: 4]} for topic in TOPICS}
MINE = """
import testbed

@testbed.weighting(monotone=True)
def mine(tf, doc, term, collection):
    return tf / (tf + doc.length / collection.mean_length)

@mine.occurrence
def early(place, doc, power=0.5):
    return place.word ** -power

@mine.positions(bound=1)
def first(matches, doc, collection):
    return 1 / (matches.word[0] + len(matches.df))

@mine.prior
def varied(doc, collection):
    return doc.distinct / collection.mean_distinct / 4 - doc.length / collection.mean_length / 8
"""
CASES = [
    {"model": "mine.py:mine"},
    {"model": "mine.py:mine", "passages": "paragraph"},
    {"model": "bm25tp"},
    {"model": "mindist", "passages": "window:size=8"},
    {"model": "plm:mu=30,sigma=4"},
    {"model": "bm25f", "passages": "sentence"},
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(case.values()))


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("combined") / "index", DOCUMENTS, store_text=True)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)
    Path("topics.tsv").write_text("".join(f"{topic}\t{text}\n" for topic, text in TOPICS.items()))
    Path("qrels.txt").write_text("".join(f"{topic} 0 {docno} 1\n" for topic in QRELS for docno in QRELS[topic]))


def scores(run):
    return {(topic, docno): score for topic in run for docno, score in run[topic]}


def inline(case):
    model = case["model"]
    return f"{model}{',' if '=' in model else ':'}passages={case['passages']}" if "passages" in case else model


@each_case
def test_feedback_and_phrases_give_the_run_of_their_queries(index, case):
    run = index.run(TOPICS, feedback="rm3:docs=3", phrases=True, k=7, save_queries="queries.jsonl", **case)
    assert scores(run) == scores(index.run("queries.jsonl", syntax=True, k=7, **case))
    assert scores(run) != scores(index.run(TOPICS, phrases=True, k=7, **case))


@each_case
def test_smoothing_starts_from_the_explained_score(index, case):
    plain = dict(index.run(TOPICS, phrases=True, **case)["2"])
    hits = index.search(TOPICS["2"], phrases=True, smooth="cosine", explain=True, **case)
    own = {hit.docno: sum(part.value for part in hit.explanation if part.kind != "adjustment") for hit in hits}
    assert own == pytest.approx({docno: plain[docno] for docno in own}, abs=1e-5)
    assert all(bool(hit.passage) == ("passages" in case) for hit in hits) and len(hits) == 10


@each_case
def test_rescoring_and_features_give_the_runs_scores(index, case):
    expected, first = scores(index.run(TOPICS, **case)), index.run(TOPICS, k=20)
    scorer = Retrieve(**case) if ".py" in case["model"] else inline(case)
    rescored = scores(index.run(TOPICS, rescore=scorer, rescore_depth=20, k=20))
    assert rescored == {key: expected[key] for key in scores(first)}
    frame = index.features(TOPICS, first, {"plain": "bm25", "own": scorer})
    assert dict(zip(zip(frame.qid, frame.docno, strict=True), frame.own, strict=True)) == rescored


@each_case
def test_idf_from_an_equal_index_changes_nothing(index, case):
    assert scores(index.run(TOPICS, idf_from=index.paths[0], **case)) == scores(index.run(TOPICS, **case))


@pytest.mark.parametrize(
    ("fixed", "name", "values", "spelling"),
    [
        ({"model": "mine.py:mine"}, "power", [0, 1, 2], ("model", "mine.py:mine:power={}")),
        ({"model": "plm", "passages": "paragraph"}, "sigma", [1, 50], ("model", "plm:sigma={}")),
        ({"model": "mindist"}, "alpha", [0.001, 1], ("model", "mindist:alpha={}")),
        ({"passages": "sentence"}, "b", [at / 10 for at in range(11)], ("model", "bm25:b={}")),
        ({"model": "bm25tp"}, "passages", ["none", "sentence", "window:size=4,step=1"], ("passages", "{}")),
        ({"passages": "window"}, "passages.size", [2, 9], ("passages", "window:size={}")),
    ],
)
def test_a_sweep_gives_each_runs_figure(index, fixed, name, values, spelling):
    sweep = testbed.sweep(index, TOPICS, QRELS, {name: values}, k=10, **fixed)
    runs = [index.run(TOPICS, k=10, **fixed | {spelling[0]: spelling[1].format(value)}) for value in values]
    expected = [testbed.evaluate(QRELS, run, ["map"])["map"] for run in runs]
    assert sweep.to_frame()["map"].tolist() == pytest.approx(expected) and len(set(expected)) > 1


def test_an_experiment_and_its_records(index):
    Path("plan.toml").write_text(f"""
topics = "topics.tsv"
qrels = "qrels.txt"
index = "{index.paths[0]}"
settings = {{ model = "bm25tp", passages = "window:size=8" }}
[variants]
window = {{}}
whole = {{ passages = false }}
routed = {{ train = {{ index = "{index.paths[0]}", qrels = "qrels.txt", method = "paper" }} }}
""")
    testbed.experiment("plan.toml", out="out")
    profiles = index.train(TOPICS, QRELS, method="paper", model="bm25tp", passages="window:size=8")
    expected = {
        "window": index.run(TOPICS, model="bm25tp", passages="window:size=8"),
        "whole": index.run(TOPICS, model="bm25tp"),
        "routed": index.run(profiles=profiles),
    }
    for name, run in expected.items():
        assert scores(testbed.read_run(f"out/runs/{name}.txt")) == pytest.approx(scores(run))
        assert scores(testbed.experiment(f"out/runs/{name}.txt.json", out="again.txt")) == scores(run)


def test_a_pickled_model_keeps_its_hooks_and_bounds(index):
    for name in ("mine.py:mine:power=2", "bm25tp", "mindist:alpha=0.1", "plm"):
        model = pickle.loads(pickle.dumps(find_model(name)))
        assert scores(index.run(TOPICS, model=model)) == scores(index.run(TOPICS, model=name))
        assert (model.limits, model.parts.keys()) == (find_model(name).limits, find_model(name).parts.keys())


def train(index, case, method="paper:steps=1"):
    """Save profiles that deliver every match, and return the settings that must be given again."""
    profiles = index.train(TOPICS, QRELS, method=method, **case)
    for profile in profiles.values():
        profile.threshold = -1000.0
    profiles.write("profiles.json")
    return {"model": case["model"]} if ".py" in case.get("model", "") else {}


def saved_queries():
    topics = json.loads(Path("profiles.json").read_text())["topics"]
    return {topic: " ".join(map("{0[0]}^{0[1]}".format, own["terms"].items())) for topic, own in topics.items()}


@pytest.mark.parametrize(
    ("method", "case"),
    [
        *(("paper:steps=1", case) for case in CASES),
        ("paper:steps=1", {"model": "smart:scheme=ltp.nnn", "passages": "paragraph"}),
        ("rocchio", {"passages": "sentence", "model": "smart:scheme=Lnu.nnn"}),
        ("rocchio", CASES[1]),
        ("learned", CASES[0]),
    ],
    ids=str,
)
def test_a_routed_documents_score_depends_on_the_profile_alone(index, caplog, method, case):
    code = train(index, case, method)
    together = scores(testbed.route("profiles.json", ARRIVALS + DOCUMENTS[:12], **code))
    for new in ARRIVALS:
        alone = scores(testbed.route("profiles.json", [new], **code))
        assert alone and alone.items() <= together.items()
    in_training = scores(index.run(saved_queries(), syntax=True, **case))
    again = {key: score for key, score in together.items() if key[1] not in ("short", "long")}
    assert again and again.items() <= in_training.items()
    assert "Train again" not in caplog.text


def test_other_passages_than_those_of_training(index, caplog):
    train(index, {"model": "bm25"})
    assert "passages" not in Path("profiles.json").read_text()
    train(index, {"model": "bm25", "passages": "sentence"})
    for passages in ("none", "sentence", "paragraph"):
        assert "Train again" not in caplog.text
        expected = scores(index.run(saved_queries(), syntax=True, passages=passages))
        assert scores(index.run(profiles="profiles.json", passages=passages)) == expected
    assert "mean_length of these passages" in caplog.text


def test_what_a_method_cannot_use_is_refused(index):
    with pytest.raises(testbed.UserError, match=r"learned .* cannot use --passages"):
        index.train(TOPICS, QRELS, passages="paragraph")
    with pytest.raises(testbed.UserError, match="--method paper takes any model"):
        index.train(TOPICS, QRELS, method="rocchio", model="bm25tp")
    Path("mine.py").write_text(MINE.replace("place.word", "place.sentence_terms"))
    with pytest.raises(testbed.UserError, match="no sentence_terms"):
        index.train(TOPICS, QRELS, model="mine.py:mine")


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (("scoring", "passages"), "page", "no 'page'"),
        (("scoring", "passages"), 3, r":\d+: scoring > passages: expected a name"),
        (("collection", "passages"), {"mean_length": "9"}, r":\d+: collection > passages > mean_length: expected"),
    ],
)
def test_bad_edits_of_a_profiles_passages(index, keys, value, message):
    train(index, {"model": "bm25", "passages": "sentence"})
    content = json.loads(Path("profiles.json").read_text())
    content[keys[0]][keys[1]] = value
    Path("profiles.json").write_text(json.dumps(content, indent=1))
    with pytest.raises(testbed.UserError, match=f"profiles.json.*{message}"):
        index.run(profiles="profiles.json")


SCRIPT = """
import json, sys, testbed
from testbed.machine.world import world
from testbed.models.registry import find_model
ranks = {"ranks": 2} if sys.argv[3] == "team" else {}
index, tiny = (testbed.open(path, **ranks) for path in sys.argv[1:3])
found = []
for case in json.loads(sys.argv[4]):
    own = case | {"model": find_model(case["model"])}
    found.append(dict(index.run("topics.tsv", k=9, feedback="rm3", phrases=True, smooth="cosine", **own)))
    found.append(dict(index.run("topics.tsv", k=9, rescore=own["model"], idf_from=sys.argv[2])))
    found.append(dict(tiny.run("topics.tsv", **own)))
    found += [one.search("w5x w3x", explain=True, **case).to_dict() for one in (index, tiny)]
    profiles = index.train("topics.tsv", "qrels.txt", method="paper:steps=2", **case)
    found += [profiles.as_text(), dict(tiny.run(profiles=profiles))]
sweep = testbed.sweep(index, "topics.tsv", "qrels.txt", {"passages": "none,sentence", "k1": "1,2"}, model="bm25tp")
found.append(sweep.to_frame()["map"].tolist())
world().on_root(lambda: print(json.dumps(found)))
"""


@pytest.mark.mpi
def test_any_ranks_give_the_same_even_with_more_ranks_than_documents(index, python):
    testbed.build("tiny", ARRIVALS)
    alone, *others = (
        python("-c", SCRIPT, index.paths[0], "tiny", manner, json.dumps(CASES[1:4:2]), ranks=ranks).stdout
        for manner, ranks in (("alone", None), ("mpi", 3), ("team", None))
    )
    assert others == [alone, alone] and all(json.loads(alone))
