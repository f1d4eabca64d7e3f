"""Stages and functions in a user's own file work everywhere, on any number of ranks."""

import json
import runpy
from pathlib import Path

import pytest

import testbed
from testbed import UserError
from testbed.cli.main import testbed as command
from testbed.pipeline import Feedback, Retrieve

MINE = """
from __future__ import annotations

from dataclasses import dataclass

from testbed.pipeline import QueryStage, RankingStage


@dataclass(frozen=True)
class DropCommon(QueryStage):
    share: float = 1.0

    def rewrite(self, query):
        df = query.df(set(query.terms))
        return {term: weight for term, weight in query.terms.items() if df[term] <= self.share * query.collection.size}


@dataclass(frozen=True)
class Long(RankingStage):
    letters: int = 0

    def rerank(self, query, candidates):
        rows = zip(candidates.docnos, candidates.scores, candidates.texts)
        return {docno: score for docno, score, text in rows if len(text) >= self.letters}


def mixed(query, candidates):
    return candidates.features(["dph", "sdm"]) @ [1, 2] + [len(vector) / 9 for vector in candidates.vectors]


def first_words(query, documents, docs=2):
    return query.terms | {term: 0.3 for text in documents.texts for term in query.analyze(text)[:2]}
"""
EXPERIMENT = """
index = "{index}"
topics = "topics"
qrels = "qrels"
measures = ["P.5"]
[variants.plain]
[variants.added]
stage = ["mine.py:Long:letters=60", {{stage = "mine.py:DropCommon", share = 0.5}}]
[variants.listed]
stages = ["mine.py:DropCommon:share=0.5", "retrieve", "mine.py:Long:letters=60"]
"""
STAGES = ["--stage", "mine.py:Long:letters=60", "--stage", "mine.py:DropCommon:share=0.5"]
EVERYTHING = ["--feedback", "mine.py:first_words", "--rescore", "mine.py:mixed:depth=20", *STAGES]
SCRIPT = """
import json, sys, testbed
from mine import *
from testbed.cli.main import testbed as command
from testbed.pipeline import *
index = testbed.open(sys.argv[1])
index.run("topics", stages=[DropCommon(0.5), Retrieve(), Long(60)]).write("python")
fused = Fuse([Retrieve("sdm"), [Retrieve(), Feedback("bo1:common=1"), Retrieve()]])
asks_index = lambda query, found: [len(text) for text in index.texts(found.docnos)]
index.run("topics", stages=[fused, Rescore(asks_index, 30), Rescore("dph", 10), Threshold(0)]).write("fused")
for arguments in json.loads(sys.argv[2]):
    command(arguments, standalone_mode=False)
"""


@pytest.fixture
def expected(index, topics, tmp_path, monkeypatch):
    """Return the run that the two stages should give. Its best results are the relevant documents."""
    monkeypatch.chdir(tmp_path)
    df = {term: counts["df"] for term, counts in index.stats(" ".join(topics.values()).split())["terms"].items()}
    rare = {topic: " ".join(w for w in text.split() if df[w] <= len(index) / 2) for topic, text in topics.items()}
    run = {
        topic: [row for row, text in zip(rows, index.texts(dict(rows)), strict=True) if len(text) >= 60]
        for topic, rows in index.run(rare).items()
    }
    Path("mine.py").write_text(MINE)
    Path("x.toml").write_text(EXPERIMENT.format(index=index.paths[0]))
    Path("topics").write_text("".join(f"{topic}\t{text}\n" for topic, text in topics.items()))
    Path("qrels").write_text("".join(f"{topic} 0 {docno} 1\n" for topic in run for docno, _ in run[topic][:5]))
    return {topic: rows for topic, rows in run.items() if rows}


def commands(index):
    common = [str(index.paths[0]), "--topics", "topics"]
    grid = ["--grid", "Long.letters=0,60,90", "--grid", "DropCommon.share=0.1,0.5", "-m", "P.5"]
    features = ["--rerank", "command", "--qrels", "qrels", "--model", "dph", "--model", "sdm", "--model", "bm25f"]
    return [
        ["run", *common, *STAGES, "--out", "command"],
        ["sweep", *common, "--qrels", "qrels", *STAGES, *grid, "--folds", "2", "--run", "swept", "--out", "grid.csv"],
        ["experiment", "x.toml", "--out", "x"],
        ["run", *common, *EVERYTHING, "--out", "everything"],
        ["features", *common, *features, "--out", "features"],
    ]


@pytest.mark.parametrize("ranks", [1, pytest.param(3, marks=pytest.mark.mpi)])
def test_from_python_the_command_a_sweep_and_an_experiment(index, expected, python, monkeypatch, ranks):
    arguments = [str(index.paths[0]), json.dumps(commands(index))]
    Path("script.py").write_text(SCRIPT)
    others = ("everything", "features", "fused", "grid.csv")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr("sys.argv", ["script.py", *arguments])
    runpy.run_path("script.py")
    if ranks > 1:
        alone = [Path(name).read_bytes() for name in others]
        for made in (*others, "python", "command", "swept", "x/runs/added.txt", "x/runs/listed.txt"):
            Path(made).unlink()
        python("script.py", *arguments, ranks=ranks)
        assert [Path(name).read_bytes() for name in others] == alone
    for made in ("python", "command", "swept", "x/runs/added.txt", "x/runs/listed.txt"):
        assert dict(testbed.read_run(made)) == expected != dict(testbed.read_run("x/runs/plain.txt"))


def test_on_two_ranks_of_one_script(index, expected):
    mine = runpy.run_path("mine.py")
    stages = [mine["DropCommon"](0.5), Retrieve(), mine["Long"](60)]
    with testbed.open(index.paths, ranks=2) as shared:
        run = shared.run("topics", stages=stages)
        assert {topic: rows for topic, rows in run.items() if rows} == expected
        settings = {"feedback": "mine.py:first_words", "rescore": mine["mixed"]}
        assert shared.run("topics", **settings) == index.run("topics", **settings)
        assert shared.features("topics", run, ["dph", "sdm"]).equals(index.features("topics", run, ["dph", "sdm"]))


def test_before_and_after_place_a_stage(index, expected):
    long, search = runpy.run_path("mine.py")["Long"](60), Retrieve()
    placed = index.run("topics", feedback="rm3:common=1", stage="mine.py:Long:letters=60,before=feedback")
    assert placed == index.run("topics", stages=[search, long, Feedback("rm3:common=1"), search])
    last = index.run("topics", feedback="rm3:common=1", stage="mine.py:Long:letters=60,after=retrieve")
    assert placed != last == index.run("topics", feedback="rm3:common=1", stage=long)


def test_a_record_runs_the_file_only_when_allowed_and_unchanged(index, expected):
    command(commands(index)[0], standalone_mode=False)
    assert testbed.experiment("command.json", allow_code=True) == index.run("topics", stage=STAGES[1::2])
    Path("mine.py").write_text("open('ran', 'w')\n" + MINE.replace("from __future__ import annotations", ""))
    with pytest.raises(UserError, match="--allow-code"):
        testbed.experiment("command.json")
    assert not Path("ran").exists()
    with pytest.raises(UserError, match=r"mine\.py has changed"):
        testbed.experiment("command.json", allow_code=True)


def test_mistakes_in_the_file(index, expected):
    Path("bare.py").write_text(MINE.replace("@dataclass(frozen=True)", ""))
    for stage, message in [
        ("bare.py:Long", "put @dataclass"),
        ("mine.py:mixed", "is not a stage"),
        ("mine.py:Long:letter=3", "no option 'letter'; it has letters"),
        ("mine.py:Long:letters=many", "letters must be a whole number"),
    ]:
        with pytest.raises(UserError, match=message):
            index.run("topics", stage=stage)


def test_the_file_is_run_once_for_a_call(index, expected, capsys):
    Path("mine.py").write_text(MINE + "print('loaded')")
    settings = {"stage": STAGES[1::2], "rescore": "mine.py:mixed:depth=3", "feedback": "mine.py:first_words"}
    index.run("topics", **settings)
    index.search("w9x", **settings)
    assert capsys.readouterr().out == "loaded\n" * 2


def test_pyterrier_runs_and_tunes_the_stages(index, topics, expected):
    pytest.importorskip("pyterrier")
    import pandas

    from testbed.ecosystem.pyterrier import Retriever

    retriever = Retriever(index, stages=["mine.py:DropCommon:share=0.5", "retrieve", "mine.py:Long"])
    assert retriever.get_parameter("Long.letters") == 0
    retriever.set_parameter("Long.letters", 60)
    found = retriever(pandas.DataFrame({"qid": list(topics), "query": list(topics.values())}))
    assert dict(testbed.Run.from_frame(found)) == expected
    assert dict(testbed.Run.from_frame(retriever(found))) == expected
