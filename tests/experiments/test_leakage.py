"""A topic's own judgments never earn it a better score or a significance mark."""

import json
import math
import os
from pathlib import Path

import pytest

import testbed

COUNT = 10
GRID = "grid = { b = [0, 1] }"


def write_collection(name, prefix, first=1):
    """Each topic has a long document, which b = 0 puts first, and a short one, which b = 1 does."""
    ids = range(first, first + COUNT)
    lines = [f"{prefix}long{n}\tw{n}x w{n}x {'pad ' * 30}\n{prefix}short{n}\tw{n}x\n" for n in ids]
    Path(f"{name}.tsv").write_text("".join(lines))
    Path(f"{name}.topics").write_text("".join(f"{n}\tw{n}x\n" for n in ids))


def write_qrels(path, wanted, prefix="", first=1):
    Path(path).write_text("".join(f"{n} 0 {prefix}{kind}{n} 1\n" for n, kind in enumerate(wanted, first)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, no_report):
    """Topics 1 and 6 make one of five folds. They alone tip the balance, six to four, in favour of b = 1."""
    monkeypatch.chdir(tmp_path)
    write_collection("test", "")
    write_qrels("qrels", ["short", "long", "long", "long", "long", "short", "short", "short", "short", "short"])
    write_qrels("short.qrels", ["short"] * COUNT)
    testbed.build("ix", "test.tsv")


def carry_out(variants, top="", qrels="qrels"):
    head = f'topics = "test.topics"\nqrels = "{qrels}"\nindex = "ix"\nmeasures = "map"\n{top}\n'
    Path("x.toml").write_text(f'{head}[variants]\nplain = {{ model = "bm25:b=0" }}\n{variants}')
    return testbed.experiment("x.toml")


def qrels_lines():
    return Path("qrels").read_text().splitlines(keepends=True)


def tops(name):
    run = testbed.read_run(f"runs/x/runs/{name}.txt")
    return "".join(run[topic][0][0][0] for topic in run)


def record_of(name):
    return json.loads(Path(f"runs/x/runs/{name}.txt.json").read_text())


def test_tuning_on_the_scored_topics_is_cross_validated():
    result = carry_out(f'tuned = {{ tune = {{ qrels = "qrels", {GRID} }} }}')
    assert tops("tuned") == "lsssslssss"
    assert result.figures["tuned"]["map"] == 0.7  # The best point would score 0.8.
    record = record_of("tuned")
    assert "model" not in record["settings"] and record["tuning"]["grid"] == {"b": [0, 1]}
    assert [(fold["topics"], fold["settings"]["model"]) for fold in record["folds"][:2]] == [
        (["1", "6"], "bm25:k1=1.2,b=0.0"),
        (["2", "7"], "bm25:k1=1.2,b=1.0"),
    ]
    testbed.experiment("runs/x/runs/tuned.txt.json", out="again")
    assert Path("again").read_bytes() == Path("runs/x/runs/tuned.txt").read_bytes()
    assert json.loads(Path("again.json").read_text())["folds"] == record["folds"]


def test_other_names_for_the_same_topics_and_index_do_not_hide_them():
    testbed.build("copy", "test.tsv")
    Path("other.topics").write_text("".join(f"{n + 100}\tW{n}X\n" for n in range(1, 11)))
    Path("other.qrels").write_text("".join(f"{100 + int(line[:2])}{line[line.index(' ') :]}" for line in qrels_lines()))
    Path("longer.topics").write_text("".join(f"{n}\tabout w{n}x\n" for n in range(1, 11)))
    carry_out(
        f'renamed = {{ tune = {{ index = "copy", topics = "other.topics", qrels = "other.qrels", {GRID} }} }}\n'
        f'reworded = {{ tune = {{ topics = "longer.topics", qrels = "qrels", {GRID} }} }}'
    )
    assert tops("renamed") == tops("reworded") == "lsssslssss"


def test_only_the_shared_topics_are_held_out():
    Path("two.qrels").write_text("1 0 short1 1\n2 0 long2 1\n3 0 short3 1\n")
    carry_out(f'tuned = {{ tune = {{ qrels = "two.qrels", {GRID} }} }}')
    assert tops("tuned") == "lslsssssss"


def test_tuning_on_a_separate_half_takes_the_best_point():
    write_collection("train", "t")
    Path("train.qrels").write_text("".join(line.replace(" 0 ", " 0 t") for line in qrels_lines()))
    testbed.build("train", "train.tsv")
    carry_out(f'tuned = {{ tune = {{ index = "train", qrels = "train.qrels", {GRID} }} }}')
    assert tops("tuned") == "s" * COUNT and "folds" not in record_of("tuned")


def test_one_judged_topic_cannot_tune_itself():
    Path("one.qrels").write_text("1 0 short1 1\n")
    with pytest.raises(testbed.UserError, match="two judged topics"):
        carry_out(f'tuned = {{ tune = {{ qrels = "one.qrels", {GRID} }} }}')


def test_tuning_uses_the_experiments_relevance_level():
    Path("graded").write_text("".join(f"{n} 0 short{n} 2\n{n} 0 long{n} 1\n" for n in range(1, 11)))
    carry_out(f'tuned = {{ tune = {{ qrels = "graded", {GRID} }} }}', "level = 2", "graded")
    assert tops("tuned") == "s" * COUNT


def test_a_sweep_gives_the_run_that_its_cross_validated_figure_is_of():
    with Path("test.topics").open("a") as topics:
        topics.write("unjudged\tw1x\nempty\tunheard\n")
    sweep = testbed.sweep("ix", "test.topics", "qrels", "b=0,1", folds=5, run="cv.txt")
    run = sweep.run()
    assert testbed.compare("qrels", ["cv.txt"], "map").figures["cv.txt"]["map"] == sweep.cross_validated == 0.7
    assert run["unjudged"] == testbed.open("ix").run(["w1x"], **sweep.best_settings)["1"] != run["1"]
    assert run["empty"] == [] and run["1"] == testbed.read_run("cv.txt")["1"]


def test_a_cross_validated_run_of_piped_topics_is_refused_before_the_sweep():
    os.mkfifo("pipe")
    with pytest.raises(testbed.UserError, match="is a pipe"):
        testbed.sweep("ix", "pipe", "qrels", "b=0,1", run="cv.txt")


@pytest.mark.mpi
def test_the_command_writes_the_experiments_run_on_two_ranks(cli):
    carry_out(f'tuned = {{ tune = {{ qrels = "qrels", {GRID} }} }}')
    options = "ix --topics test.topics --qrels qrels --grid b=0,1 --run cv.txt --tag tuned"
    assert "cross-validated map (5 folds): 0.7000" in cli("sweep", *options.split(), ranks=2).stdout
    cli("experiment", "x.toml", "--out", "two", ranks=2)
    assert (
        Path("cv.txt").read_text()
        == Path("two/runs/tuned.txt").read_text()
        == Path("runs/x/runs/tuned.txt").read_text()
    )


FED_BACK = 'model = "bm25:b=0.6", feedback = "rocchio:docs=2", judgments = "short.qrels"'


@pytest.mark.parametrize(
    "variants",
    [
        f"seen = {{ {FED_BACK} }}",
        'seen = { train = { qrels = "short.qrels", method = "rocchio" } }',
        f'first = {{ {FED_BACK}, k = 1 }}\nseen = {{ rerank = "first" }}',
    ],
)
def test_a_run_that_saw_its_judgments_is_not_tested(variants):
    variants = f'honest = {{ model = "bm25:b=1" }}\n{variants}'
    for result in (carry_out(variants, qrels="short.qrels"), carry_out(variants, qrels="short.qrels")):
        assert math.isnan(result.contrasts["seen", "map"].p_rand_holm)
        assert result.contrasts["honest", "map"].p_rand_holm == 2 / 2**COUNT
        assert [line.split()[1] for line in result.table("markdown").splitlines() if "†" in line] == ["honest"]
        assert all("Not tested" in result.table(format) for format in ("text", "markdown", "latex"))


def test_compare_knows_profiles_on_their_training_documents():
    index = testbed.open("ix")
    profiles = index.train("test.topics", "qrels", method="rocchio")
    index.run(profiles=profiles).write("ranked")
    runs = {"ranked": "ranked", "plain": index.run("test.topics"), "routed": testbed.route(profiles, "test.tsv")}
    result = testbed.compare("qrels", runs, "map")
    assert result.untested == ["ranked", "routed"] and math.isnan(result.contrasts["plain", "map"].p_t)


def test_judgments_that_do_not_score_the_run_leave_it_tested():
    write_collection("train", "t")
    testbed.build("train", "train.tsv")
    write_qrels("long.qrels", ["long"] * COUNT)
    write_qrels("train.qrels", ["short"] * COUNT, "t")
    Path("both.qrels").write_text(Path("train.qrels").read_text() + Path("short.qrels").read_text())
    variants = (
        'fed = { feedback = "rocchio:docs=0", judgments = "long.qrels" }\n'
        'routed = { train = { index = "train", qrels = "both.qrels", method = "rocchio" } }'
    )
    assert carry_out(variants, qrels="short.qrels").untested == []


@pytest.mark.parametrize(
    ("docs", "untested"), [(":docs=1", []), (":docs=2", ["fed"]), (":docs=0", ["fed"]), ("", ["fed"])]
)
def test_feedback_is_tested_on_a_residual_collection_without_what_it_saw(docs, untested):
    variants = f'fed = {{ model = "bm25:b=0", feedback = "rocchio{docs}", judgments = "short.qrels" }}'
    assert carry_out(variants, 'residual = "plain:1"', "short.qrels").untested == untested


def test_the_depth_that_compare_assumes_is_every_feedback_methods_default():
    from testbed.experiments.comparison.seen_judgments import FEEDBACK_DOCS
    from testbed.learning.feedback import find_method

    names = ("rm3", "rocchio", "ide", "ide-dec-hi", "rsj")
    assert {find_method(name).keywords["docs"] for name in names} == {FEEDBACK_DOCS}
