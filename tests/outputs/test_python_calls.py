import importlib
import pickle
import runpy
from pathlib import Path

import pytest

import testbed
from testbed import UserError

pytestmark = pytest.mark.usefixtures("project")

CALLS = {
    "topics": lambda index: index.run("topics.tsv").write("topics.tsv"),
    "topics read before": lambda index: index.run(testbed.read_topics("topics.tsv")).write("topics.tsv"),
    "reranked run": lambda index: index.run("topics.tsv", rerank="first.run").write("first.run"),
    "pickled": lambda index: pickle.loads(pickle.dumps(index.run("topics.tsv", rerank="first.run"))).write("first.run"),
    "saved queries": lambda index: index.run("topics.tsv", stop="stop.txt", save_queries="stop.txt"),
    "profiles": lambda index: index.train("topics.tsv", "qrels.txt", method="rocchio").write("qrels.txt"),
    "clusters": lambda index: index.cluster(stop="stop.txt").write("stop.txt"),
    "clusters, on an index": lambda index: index.cluster().write("other/manifest.json"),
    "export": lambda index: testbed.export(index, next(Path("other").glob("*.h5"))),
    "routed source": lambda index: testbed.route("profiles.json", "new").write("new/a/b/deep.sgml"),
    "table": lambda index: testbed.compare("qrels.txt", ["first.run", "second.run"]).write("first.run.json", "text"),
    "cross-validated run": lambda index: (
        testbed.sweep(index, "topics.tsv", "qrels.txt", {"b": [0, 1]}, folds=2, rerank="first.run")
        .run()
        .write("first.run")
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_result_is_not_written_over_what_it_was_made_from(files, name):
    before = files()
    with pytest.raises(UserError, match=r"one of the inputs|file of an index"):
        CALLS[name](testbed.open("ix"))
    assert files() == before


def test_the_module_of_a_model_given_as_a_function_is_an_input(monkeypatch):
    Path("own_weights.py").write_text("def f(tf, doc, term, collection):\n    return tf\n")
    monkeypatch.syspath_prepend(Path.cwd())
    run = testbed.open("ix").run("topics.tsv", model=importlib.import_module("own_weights").f)
    with pytest.raises(UserError, match="one of the inputs"):
        run.write("own_weights.py")


def test_a_hard_link_to_a_file_of_the_index_that_is_read_is_refused(command):
    Path("alias").hardlink_to(next(Path("ix").glob("*.h5")))
    with pytest.raises(UserError, match="one of the inputs"):
        command("export ix --out alias")


def test_topics_stay_an_input_after_an_editor_has_saved_them():
    run = testbed.open("ix").run("topics.tsv")
    Path("saved").write_text("1\twheat\n")
    Path("saved").replace("topics.tsv")
    with pytest.raises(UserError, match="one of the inputs"):
        run.write("topics.tsv")


def test_a_notebooks_cells_can_be_run_again():
    index = testbed.open("ix")
    testbed.evaluate("qrels.txt", "first.run")
    for k in (2, 1):
        index.run("topics.tsv", k=k, save_queries="queries.tsv").write("first.run")
        testbed.evaluate("qrels.txt", "first.run")
        index.run("queries.tsv", syntax=True, rerank="first.run").write("second.run")
        testbed.compare("qrels.txt", ["first.run", "second.run"], resamples=10).write("table.csv")
        index.cluster(clusters=k).write("clusters.jsonl")
        index.run("topics.tsv", clusters="clusters.jsonl")
        profiles = testbed.read_profiles("profiles.json")
        profiles["1"].threshold = float(k)
        profiles.write("profiles.json")
        assert len(testbed.read_run("second.run")["1"]) == testbed.read_profiles("profiles.json")["1"].threshold == k


def test_what_is_written_can_be_read_back():
    index = testbed.open("ix")
    run = index.run({"é:1": "barley\n\tharvest", "2": '"river" ferry'}, tag="mine", save_queries="queries.tsv")
    run.write("odd.run.gz")
    assert testbed.read_run("odd.run.gz") == run == index.run("queries.tsv", syntax=True)


@pytest.mark.parametrize("character", ["\x1b", "\0", "\x7f", "\x9b", "\x1c", "\u2028", "\udc9b"])
@pytest.mark.parametrize("column", ["topic", "docno", "tag"])
def test_a_run_with_an_odd_character_is_refused_or_can_be_read_back(character, column):
    names = {"topic": "1", "docno": "d", "tag": "t"} | {column: f"a{character}b"}
    try:
        index = testbed.build("odd", [{"docno": names["docno"], "text": "rye"}])
        run = index.run({names["topic"]: "rye"}, tag=names["tag"])
        run.write("odd.run")
    except UserError:
        assert not Path("odd.run").exists()
    else:
        assert (testbed.read_run("odd.run"), testbed.read_run("odd.run").tag) == (run, run.tag)


HOOKS = """
import testbed

@testbed.weighting
def weighs(tf, doc, term, collection):
    return tf

@weighs.query_weights
def scale(counts, terms, collection):
    return (count * float(open("late.txt").read()) for count in counts)

@testbed.weighting
def rewrites(tf, doc, term, collection):
    return tf

@rewrites.query_terms
def repeat(words, pairs):
    return dict.fromkeys(words, float(open("late.txt").read()))
"""


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    "settings",
    [
        lambda hooks: {"model": "hooks.py:weighs"},
        lambda hooks: {"model": hooks["weighs"]},
        lambda hooks: {"model": hooks["rewrites"]},
        lambda hooks: {"position": lambda paragraph: float(Path("late.txt").read_text())},
    ],
)
def test_a_file_that_a_hook_opens_during_the_run_is_an_input(settings):
    Path("hooks.py").write_text(HOOKS)
    Path("late.txt").write_text("2")
    run = testbed.open("ix").run("topics.tsv", **settings(runpy.run_path("hooks.py")))
    with pytest.raises(UserError, match="one of the inputs"):
        run.write("late.txt")
    assert Path("late.txt").read_text() == "2"
    for _ in range(2):  # What the test-bed itself opens to replace a run is no input.
        run.write("again.run")
