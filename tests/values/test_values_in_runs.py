"""Values reach every model, and the three options work in every kind of job."""

import runpy
from collections import Counter
from pathlib import Path

import pytest
from oracle import Oracle

import testbed
from testbed.errors import UserError

MINE = """
import testbed

@testbed.weighting(monotone=True)
def scaled(tf, doc, term, collection, k1=1.0):
    return (doc.size + doc.rank) * tf / (tf + k1)

def newest(query, candidates):
    return candidates.values("year") + candidates.values("rank") + candidates.features(["mine.py:scaled"])[:, 0]
"""
SETTINGS = {"model": "mine.py:scaled", "values": "rank=rank.tsv", "missing": "rank=0.5", "where": "year != 2020"}
OPTIONS = [text for name, value in SETTINGS.items() for text in (f"--{name}", value)]


@pytest.fixture(autouse=True)
def folder(valued, monkeypatch):
    monkeypatch.chdir(valued.folder)
    Path("mine.py").write_text(MINE)


def expected(valued, default=0.5, k1=1.0, is_allowed=lambda own: own.get("year", 2020) != 2020):
    oracle: Oracle = valued.oracle
    for docno, own in valued.values.items():
        vars(oracle.docs[docno]).update({"rank": default} | own)
    weight = lambda tf, doc, term, collection: (doc.size + doc.rank) * tf / (tf + k1)  # noqa: E731
    ranked = {topic: oracle.search(Counter(text.split()), weight=weight) for topic, text in valued.topics.items()}
    return {topic: [one for one in results if is_allowed(valued.values[one[0]])] for topic, results in ranked.items()}


def test_a_model_reads_stored_and_attached_values(valued):
    assert dict(valued.index.run(valued.topics, **SETTINGS)) == expected(valued)
    assert dict(valued.index.run(valued.topics, **SETTINGS | {"missing": {"rank": 2}})) == expected(valued, 2)


def test_a_missing_value_is_refused_unless_its_document_is_left_out(valued):
    with pytest.raises(UserError, match="--missing"):
        valued.index.run(valued.topics, **SETTINGS | {"missing": None})
    run = valued.index.run(valued.topics, **SETTINGS | {"missing": None, "where": "rank >= 0"})
    assert dict(run) == expected(valued, is_allowed=lambda own: "rank" in own)


def test_rescoring_and_features(valued):
    settings = {name: value for name, value in SETTINGS.items() if name != "model"}
    assert dict(valued.index.run(valued.topics, rescore="mine.py:scaled:depth=999", **settings)) == expected(valued)
    frame = valued.index.features(valued.topics, valued.index.run(valued.topics), ["mine.py:scaled"], **settings)
    scores = {(topic, docno): score for topic, results in expected(valued).items() for docno, score in results}
    assert {(topic, docno): score for topic, docno, score in frame.itertuples(index=False)} == scores


@pytest.mark.parametrize("method", ["paper", "learned"])
def test_training_reads_values(valued, method):
    """With every rank the same, the model is one that reads only the stored value."""
    scaled = runpy.run_path("mine.py")["scaled"]
    sized = testbed.weighting(lambda tf, doc, term, collection: (doc.size + 0.5) * tf / (tf + 1.0))
    settings = {"values": {"rank": {next(iter(valued.values)): 0.5}}, "missing": "rank=0.5"}
    runs = [
        valued.index.run(profiles=valued.index.train(valued.topics, valued.qrels, method=method, **own), **own)
        for own in ({"model": scaled, **settings}, {"model": sized})
    ]
    assert len(runs[0].scores) and runs[0] == runs[1]


def test_sweeps(valued):
    def scores(grid, **settings):
        return (
            testbed.sweep(valued.index, valued.topics, valued.qrels, grid, k=5, **settings).to_frame()["map"].tolist()
        )

    def score(run):
        return testbed.evaluate(valued.qrels, {topic: dict(run[topic][:5]) for topic in run}, "map")["map"]

    points = [0.25 * step for step in range(1, 10)]  # These are enough to be pooled, where that is right.
    assert scores({"k1": points}, **SETTINGS) == pytest.approx([score(expected(valued, k1=k1)) for k1 in points])
    assert scores("missing.rank=0,9", **SETTINGS) == pytest.approx([score(expected(valued, one)) for one in (0, 9)])
    runs = [
        valued.index.run(valued.topics, model=f"bm25:k1={k1}", where=where)
        for where in ("size>2", None)
        for k1 in points
    ]
    assert scores({"where": "size>2,none", "k1": points}) == pytest.approx(list(map(score, runs)))


def test_an_experiment_makes_a_run_again_when_its_values_have_changed(valued):
    first, second = sorted(valued.index.postings("w0x").docnos)[:2]
    Path("x.toml").write_text(
        'index = "index"\ntopics = { 1 = "w0x" }\nqrels = "qrels"\nmeasures = "map"\n[variants]\nplain = {}\n'
        'chosen = { values = { pick = "pick.tsv" }, missing = { pick = 0 }, where = "pick = 1" }\n'
    )
    for docno, reused in ((first, []), (first, ["plain", "chosen"]), (second, ["plain"])):
        Path("pick.tsv").write_text(f"{docno}\t1\n")
        assert testbed.experiment("x.toml").reused == reused
        assert list(dict(testbed.read_run("runs/x/runs/chosen.txt")["1"])) == [docno]


def test_an_experiment_refuses_an_index_whose_sources_have_other_values():
    Path("dated.json").write_text('{"docno": "a", "text": "rain", "year": 2020}')
    testbed.build("dated", "dated.json")
    Path("dated.json").write_text('{"docno": "a", "text": "rain", "year": 2021}')
    Path("y.toml").write_text(
        'topics = "topics"\nqrels = "qrels"\nindexes.main = { path = "dated", sources = "dated.json" }\n'
        "variants.a = {}\n"
    )
    with pytest.raises(UserError, match="other values of year"):
        testbed.experiment("y.toml")


def test_two_ranks_from_python(valued):
    ranks = {docno: own["rank"] for docno, own in valued.values.items() if "rank" in own}
    rescored = valued.index.run(valued.topics, rescore="mine.py:newest", **SETTINGS)
    with testbed.open("index", ranks=2) as index:
        for values in ("rank=rank.tsv", {"rank": ranks}, {"rank": ranks}):
            assert dict(index.run(valued.topics, **SETTINGS | {"values": values})) == expected(valued)
        everything = expected(valued, is_allowed=bool)
        assert dict(index.run(valued.topics, **SETTINGS | {"where": None})) == everything
        assert index.run(valued.topics, where="size > 2") == valued.index.run(valued.topics, where="size > 2")
        assert index.run(valued.topics, rescore="mine.py:newest", **SETTINGS) == rescored


@pytest.mark.mpi
def test_three_ranks(valued, cli):
    command = ["run", "index", "--topics", "topics", *OPTIONS, "--out", "three"]
    notes = cli(*command, "--feedback", "rm3", "--rescore", "mine.py:newest", ranks=3).stderr
    assert notes.count(f"leaves out {sum('year' not in own for own in valued.values.values())} documents") == 1
    valued.index.run("topics", feedback="rm3", rescore="mine.py:newest", **SETTINGS).write("one")
    assert Path("three").read_bytes() == Path("one").read_bytes()
    docnos = list(valued.values)[::-1]
    Path("twice.tsv").write_text("".join(f"{docno}\t{number}\n" for number in (1, 2) for docno in docnos))
    errors = cli(*command, "--values", "other=twice.tsv", ranks=3, ok=False).stderr
    assert errors.count(f"twice.tsv:251: {docnos[0]} has another value here than on line 1") == 1


@pytest.mark.parametrize("body", ["doc.yaer", "doc.size if tf < 9 else doc.yaer"])
def test_a_mistyped_name_gets_the_list_of_values(valued, tmp_path, body):
    (tmp_path / "slip.py").write_text(f"def f(tf, doc, term, collection):\n    return {body}\n")
    with pytest.raises(UserError, match=r"(?s)slip.py:2: .*yaer.*values are: rank, size, year\."):
        valued.index.run(valued.topics, model=f"{tmp_path}/slip.py:f", **valued.file)


@pytest.mark.parametrize("table", ["rank,paper\n2,1\n3,2\n", "Rank,id,year\n2,1,1999\n3,2,1999\n"])
def test_a_values_own_column_is_never_taken_for_the_docnos(tmp_path, table):
    index = testbed.build(tmp_path / "index", [{"docno": docno, "text": "rain"} for docno in "123"])
    (tmp_path / "ranks.csv").write_text(table)
    settings = {"values": {"rank": tmp_path / "ranks.csv"}, "where": "rank > 0"}
    results = index.search("rain", rescore=lambda query, candidates: candidates.values("rank"), **settings)
    assert {hit.docno: hit.score for hit in results} == {"1": 2, "2": 3}


def test_the_docnos_column_is_not_guessed_among_several(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": docno, "text": "rain"} for docno in "012"])
    (tmp_path / "ranks.csv").write_text(",paper,rank\n0,2,5\n1,0,7\n")
    with pytest.raises(testbed.UserError, match="which column has the docnos"):
        index.run(["rain"], values={"rank": tmp_path / "ranks.csv"}, where="rank > 0")
