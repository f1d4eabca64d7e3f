import csv
import io
import math
import random
from xml.etree import ElementTree

import generate
import pytest
from oracle import as_text

import testbed
from testbed.experiments.sweep import multi_parameter
from testbed.experiments.sweep.grid import read_grid
from testbed.experiments.sweep.points import options_at
from testbed.models.registry import find_model

TOPICS = generate.topics(2, 12) | {"13": "unheard", "unjudged": "w1x"}
BM25 = {"k1": [0, 0.5, 1.2, 3], "b": [0, 0.4, 1]}


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """Two partitions with deletions, and graded judgments, some of documents and topics that are not there."""
    documents, rng = generate.documents(1, 900), random.Random(3)
    index = testbed.build(tmp_path_factory.mktemp("sweep") / "index", map(as_text, documents[:600]))
    index.add(map(as_text, documents[600:]))
    docnos = [document["docno"] for document in documents]
    index.delete(docnos[::17])
    qrels = {str(at): {docno: rng.randint(-1, 3) for docno in rng.sample(docnos, 300)} for at in range(1, 15)}
    return index, qrels | {"3": {docnos[1]: 0}}


def assert_equals_single_runs(collection, grid, measures="map", level=1, topics=TOPICS, **settings):
    index, qrels = collection
    sweep = testbed.sweep(index, topics, qrels, grid, measures, level=level, **settings)
    evaluator = testbed.Evaluator(qrels, measures, level=level)
    for number, point in enumerate(sweep.points):
        figures = evaluator(index.run(topics, **options_at(point, settings)))
        for measure, values in zip(sweep.measures, sweep.values[:, number], strict=True):
            assert dict(zip(sweep.topics, values, strict=True)) == pytest.approx(figures.per_topic[measure], abs=1e-14)
    best = evaluator(index.run(topics, **sweep.best_settings))
    assert best[sweep.measures[0]] == sweep.best_score == max(sweep.scores)
    return sweep


@pytest.mark.parametrize("level", [0, 1, 2])
def test_every_measure_is_trec_evals(collection, level):
    measures = "map P.5,2000 recall.10 success Rprec recip_rank map_cut.20 ndcg ndcg_cut.10 bpref set_F ndcg.1=1,2=9"
    assert_equals_single_runs(collection, {"b": [0.2, 0.9]}, measures, level)


@pytest.mark.parametrize(
    ("grid", "settings"),
    [
        (["position=none,ip", "b=0.1,0.9"], {}),
        (["phrases=false,true", "threshold=none,1.5", "k=5,50"], {}),
        (["mu=10,1000"], {"model": "dirichlet"}),
        (["scheme=lnc.ltc,ntn.nnn"], {"model": "smart"}),
        (["model=tfidf;bm25:k1=2,b=0.1;bm25"], {}),
        (["docs=2,8", "b=0.1,0.9"], {"feedback": "rm3"}),
        (["smooth.weight=0.1,0.9", "k1=0.5,2"], {"preset": "best", "k": 50}),
        (["proximity.weight=0.5,2", "field-weights.title=1,4"], {"proximity": "sentence"}),
    ],
)
def test_any_parameter_or_setting_can_vary(collection, grid, settings):
    sweep = assert_equals_single_runs(collection, grid, **settings)
    assert len(set(sweep.scores)) > len(sweep.points) / 2


def test_a_model_that_rewrites_queries_is_matched_again(collection):
    parameter = next(iter(find_model("sdm").values_for("query_terms")))
    assert len(set(assert_equals_single_runs(collection, {parameter: [0.1, 3]}, model="sdm").scores)) == 2


@testbed.weighting(monotone=True)
def shifted(tf, doc, term, collection, shift=0.0):
    return math.sqrt(tf) / (doc.length + 1) - shift


@pytest.mark.parametrize(
    ("grid", "settings"),
    [
        (BM25, {"k": 1}),
        (BM25, {"k": 30, "phrases": True}),
        ({"shift": "0:0.7:0.1"}, {"k": 10, "model": shifted}),
    ],
)
def test_one_search_for_all_points_gives_the_engines_rankings_to_the_bit(collection, monkeypatch, grid, settings):
    pooled, rankings = [], multi_parameter.GridSearch.rankings
    monkeypatch.setattr(multi_parameter.GridSearch, "rankings", lambda pools: pooled.extend(rankings(pools)) or pooled)
    monkeypatch.setattr(multi_parameter, "_MOST_CELLS", 500)
    sweep = assert_equals_single_runs(collection, grid, "map bpref", **settings)
    assert len(pooled) == 13
    for number, point in enumerate(sweep.points):
        run = collection[0].run(TOPICS, **options_at(point, settings))
        for topic, ranking in zip(TOPICS, pooled, strict=False):
            rows = slice(*ranking.offsets[number : number + 2])
            assert list(zip(ranking.docnos().decode()[rows], ranking.scores[rows], strict=True)) == run[topic]


def test_one_search_for_all_points_is_not_used_where_it_would_be_wrong(collection):
    topics = {"1": "w1x w2x^-1", "2": "w3x w5x"}
    assert_equals_single_runs(collection, BM25, topics=topics, syntax=True, k=10)
    assert_equals_single_runs(collection, BM25, topics={"1": "w1x AND w7x"}, syntax=True, k=10)
    assert_equals_single_runs(collection, BM25, k=10, doc_length=True)
    unbounded = testbed.weighting(monotone=True)(find_model("bm25").parts["weight"])  # not so when b is negative
    assert_equals_single_runs(collection, {"b": "-0.04:1:0.1"}, k=10, model=unbounded)


def test_a_fold_is_scored_at_the_point_chosen_without_it(tmp_path):
    """Topic 1 wants b = 0, which puts the long document first, and topic 2 wants b = 1."""
    texts = {"long": "cat cat " + "dog " * 30, "short": "cat", "other": "bird"}
    index = testbed.build(tmp_path / "index", [{"docno": docno, "text": text} for docno, text in texts.items()])
    qrels = {"1": {"long": 1}, "2": {"short": 1}}
    sweep = testbed.sweep(index, {"1": "cat", "2": "cat"}, qrels, {"b": [0, 1]}, folds=2)
    assert (sweep.best_score, sweep.cross_validated) == (0.75, 0.5)
    assert sweep.folds == [(["1"], {"b": 1}, 0.5), (["2"], {"b": 0}, 0.5)]


@pytest.mark.parametrize("name", ["table.pdf", "table.XLSX", "table.json.gz", "table.html"])
def test_a_table_is_not_written_under_another_formats_name(collection, tmp_path, name):
    with pytest.raises(testbed.UserError, match=r"cannot be written as .*\.csv"):
        testbed.sweep(collection[0], TOPICS, collection[1], "b=0,1").write(tmp_path / name, "csv")
    assert not list(tmp_path.iterdir())


def test_ranges_are_exact_and_inclusive():
    grid = read_grid(["k1=0.6:2.0:0.2", "docs=30:10:-10,5", "stem=none", "fields=title;desc,con"])
    assert grid["k1"] == [0.6, 0.8, 1.0, 1.2, 1.4, 1.6, 1.8, 2.0]
    assert list(grid.values())[1:] == [[30, 20, 10, 5], ["none"], ["title", "desc,con"]]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("k1", "give a name and its values"),
        ("k1=1:2", "FIRST:LAST:STEP"),
        ("k1=1:2:0", "FIRST:LAST:STEP"),
        ("k1=2:1:1", "FIRST:LAST:STEP"),
        ("k1=0:1:1e-30", "take larger steps"),
        (["b=1", "b=0"], "comes twice"),
        ("k3=1,2", "no parameter 'k3'"),
        ("k1=1,x", "must be a number"),
        ("threshold=high", "a number"),
        ("doc-length=maybe", "True or False"),
        ("feedback.docs=3", "name a method"),
    ],
)
def test_mistakes_in_a_grid_are_explained(collection, grid, message):
    with pytest.raises(testbed.UserError, match=message):
        testbed.sweep(collection[0], TOPICS, collection[1], grid)


@pytest.mark.parametrize(("grid", "word"), [(BM25, "k1"), ({"stop": [["$w1x$"], "none"]}, "['$w1x$']")])
def test_plots_show_the_grid_as_it_was_written(collection, tmp_path, grid, word):
    testbed.sweep(collection[0], TOPICS, collection[1], grid).plot(tmp_path / "plot.svg")
    assert word in ElementTree.parse(tmp_path / "plot.svg").getroot().itertext()


@pytest.mark.mpi
def test_the_command_gives_one_answer_on_three_ranks(cli, collection, tmp_path):
    index, qrels = collection
    (tmp_path / "topics").write_text("".join(f"{topic}\t{text}\n" for topic, text in TOPICS.items()))
    lines = [f"{topic} 0 {docno} {grade}\n" for topic in qrels for docno, grade in qrels[topic].items()]
    (tmp_path / "qrels").write_text("".join(lines))
    grid = ["k1=0:3:1", "b=0,0.4,1", "doc-length=false,true"]
    options = f"--topics topics --qrels qrels -k 10 --folds 3 --run cv --format csv --grid {' --grid '.join(grid)}"
    done = cli("sweep", *index.paths, *options.split(), ranks=3, cwd=tmp_path)
    alone = testbed.sweep(index, TOPICS, qrels, grid, k=10, folds=3)
    assert [float(row["map"]) for row in csv.DictReader(io.StringIO(done.stdout))] == alone.scores.tolist()
    assert done.stderr.count(alone.verdict()) == done.stderr.count("Wrote the cross-validated run to cv.") == 1
