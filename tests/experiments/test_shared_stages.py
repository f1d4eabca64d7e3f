"""Sweeps and experiments vary any option of any stage, and carry out shared leading stages once."""

import random
from pathlib import Path

import generate
import pytest
from oracle import as_text

import testbed
from testbed.experiments.sweep.points import options_at
from testbed.pipeline import Rescore, Retrieve

TOPICS = generate.topics(2, 6)
OWN = """
from dataclasses import dataclass
from testbed.pipeline import QueryStage, RankingStage

@dataclass(frozen=True)
class First(QueryStage):
    count: int = 2
    def rewrite(self, query):
        with open("calls", "a") as calls:
            calls.write(".")
        return dict(list(query.terms.items())[: self.count])

@dataclass(frozen=True)
class Skip(RankingStage):
    count: int = 1
    depth: int = 30
    def rerank(self, query, candidates):
        return dict(list(zip(candidates.docnos, candidates.scores))[self.count :])
"""
BRANCHES = [{"stage": "fuse", "branches": ["retrieve", [Retrieve("dirichlet"), "cut:k=20"], "retrieve"], "depth": 50}]


def reverse_top(query, candidates, count=3):
    return [1000 + place if place < count else -place for place in range(len(candidates.docnos))]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    documents, rng = generate.documents(1, 300), random.Random(3)
    index = testbed.build(tmp_path_factory.mktemp("shared") / "index", map(as_text, documents))
    return index, {topic: {one["docno"]: rng.randint(0, 1) for one in documents} for topic in TOPICS}


@pytest.fixture(autouse=True)
def searches(tmp_path, monkeypatch):
    """List the depth of each search."""
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(OWN)
    depths, prepare = [], Retrieve.prepare

    def prepare_counting(self, context, depth):
        step = prepare(self, context, depth)
        return step._replace(apply=lambda batch: depths.append(depth) or step.apply(batch))

    monkeypatch.setattr(Retrieve, "prepare", prepare_counting)
    return depths


def scores_alone(collection, runs):
    index, qrels = collection
    return [testbed.evaluate(qrels, index.run(TOPICS, **settings), "map")["map"] for settings in runs]


@pytest.mark.parametrize(
    ("grid", "settings", "depths"),
    [
        (["terms=2,20", "docs=3,8"], {"feedback": "rm3", "k": 50}, [8, 50, 50, 50, 50]),
        (["feedback=none,rm3"], {"k": 50}, [50, 50]),
        (["rescore.b=0,1", "rescore.depth=10,80"], {"rescore": "bm25", "k": 50}, [80]),
        (["count=2,9", "k=5,40", "model=bm25,dph"], {"rescore": reverse_top, "exclude_self": True}, [101, 101]),
        (["count=1,5", "k=10,60"], {"stage": "own.py:Skip"}, [60]),
        (["stop=none;w1x,w2x", "k=5,40"], {}, [40, 40]),
    ],
)
def test_a_sweep_searches_once_for_the_points_that_start_alike(collection, searches, grid, settings, depths):
    sweep = testbed.sweep(collection[0], TOPICS, collection[1], grid, **settings)
    assert searches == depths and len(set(sweep.scores)) > 1
    assert sweep.scores.tolist() == scores_alone(collection, [options_at(point, settings) for point in sweep.points])


def test_a_users_stage_is_called_once_for_each_value_of_its_option(collection, searches):
    sweep = testbed.sweep(collection[0], TOPICS, collection[1], ["b=0,0.5,1", "First.count=1,3"], stage="own.py:First")
    assert len(Path("calls").read_text()) == 2 * len(TOPICS) and not searches  # The values of b share one pass.
    runs = [{"model": f"bm25:b={b}", "stage": f"own.py:First:count={n}"} for b in (0, 0.5, 1) for n in (1, 3)]
    assert sweep.scores.tolist() == scores_alone(collection, runs)


def fused(first="bm25", last="bm25", k=20, **options):
    return {
        "stages": [
            BRANCHES[0]
            | {"branches": [Retrieve(first), [Retrieve("dirichlet"), f"cut:k={k}"], Retrieve(last)]}
            | options
        ]
    }


@pytest.mark.parametrize(
    ("point", "settings", "spelt_out"),
    [
        ({"k1": 3}, {"stages": ["retrieve"]}, {"model": "bm25:k1=3"}),
        ({"k1": 3}, {"stages": ["retrieve:model=dph"], "model": "bm25"}, {"model": "bm25:k1=3"}),
        ({"retrieve.mu": 5, "retrieve.model": "dirichlet"}, {}, {"model": "dirichlet:mu=5"}),
        ({"cut.k": 7, "phrases.weight": 2}, {}, {"k": 7, "phrases": 2}),
        ({"docs": 3}, {"stages": ["retrieve", "feedback:method=rm3", "retrieve"]}, {"feedback": "rm3:docs=3"}),
        ({"feedback": None}, {"preset": "best"}, {"preset": "best", "feedback": "none"}),
        ({"smooth.weight": 0.9}, {"smooth": True}, {"smooth": "cosine:weight=0.9"}),
        ({"depth": 9}, {"rescore": "dph:depth=50"}, {"rescore": "dph:depth=9"}),
        ({"rescore.b": 1}, {"stage": Rescore(Retrieve())}, {"rescore": "bm25:b=1"}),
        (
            {"skip.count": 4},
            {"stage": "own.py:Skip:before=rescore", "rescore": "dph"},
            {"stages": ["retrieve", "own.py:Skip:count=4", "rescore:scorer=dph"]},
        ),
        ({"b": 1}, {"stages": BRANCHES}, fused("bm25:b=1", "bm25:b=1")),
        ({"retrieve3.b": 1, "cut.k": 4}, {"stages": BRANCHES}, fused(last="bm25:b=1", k=4)),
        ({"fuse.k": 1, "fuse.weights": "1,3,0"}, {"stages": BRANCHES}, fused(method="rrf:k=1", weights=[1, 3, 0])),
    ],
)
def test_a_grid_reaches_every_option(collection, point, settings, spelt_out):
    index, _ = collection
    varied = dict(index.run(TOPICS, **options_at(point, settings)))
    assert varied == dict(index.run(TOPICS, **spelt_out)) != dict(index.run(TOPICS, **settings))


@pytest.mark.parametrize(
    ("name", "message"),
    [("count", r"say whose it is, as first\.count or skip\.count"), ("Skip.size", "it has count, depth")],
)
def test_an_unclear_name_is_refused(name, message):
    with pytest.raises(testbed.UserError, match=message):
        options_at({name: 1}, {"stage": ["own.py:First", "own.py:Skip"]})


def write_experiment(collection, variants):
    index, qrels = collection
    Path("topics").write_text("".join(f"{topic}\t{text}\n" for topic, text in TOPICS.items()))
    Path("qrels").write_text("".join(f"{at} 0 {docno} {qrels[at][docno]}\n" for at in qrels for docno in qrels[at]))
    head = f'topics = "topics"\nqrels = "qrels"\nindex = "{index.paths[0]}"\n[settings]\nk = 50\n[variants]\n'
    Path("x.toml").write_text(head + variants)


def test_an_experiment_searches_once_for_the_variants_that_start_alike(collection, searches, no_report):
    variants = """
        fed = { feedback = "rm3" }
        other = { model = "dph" }
        rescored = { rescore = "dph:depth=80" }
        plain = {}
        skipped = { stage = "own.py:Skip" }
        again = { stages = ["rerank:run=other", "retrieve"] }
    """
    write_experiment(collection, variants)
    testbed.experiment("x.toml")
    assert searches == [80, 50, 50, 50]  # These are the shared one, the one after feedback, `other` and `again`.
    for name in ("fed", "rescored", "plain", "skipped", "again"):
        testbed.experiment(f"runs/x/runs/{name}.txt.json", out="alone", allow_code=True)
        assert Path("alone").read_bytes() == Path(f"runs/x/runs/{name}.txt").read_bytes()


def test_judgments_within_a_stage_or_a_fused_run_are_noticed(collection):
    write_experiment(collection, "")
    index, fed = collection[0], {"stage": "feedback", "method": "rocchio:docs=5", "judgments": "qrels"}
    runs = {"plain": index.run(TOPICS), "fed": index.run(TOPICS, stages=["retrieve", fed, "retrieve"])}
    runs["fused"] = testbed.fuse(runs.values())
    assert testbed.compare("qrels", runs, residual=(runs["plain"], 4)).untested == ["fed", "fused"]
    assert testbed.compare("qrels", runs, residual=(runs["plain"], 5)).untested == []


@pytest.mark.parametrize(
    "folds",
    [
        "1 a\n002 b\n3 b\n4 a\n5 b\n6 b\n99 c\n",
        "fold,topic,note\r\nb,6,\r\nb,5,\r\na,4,x\r\nb,3,\r\nb,2,\r\na,1,\r\n",
        '[["1", "4"], [2, 3, 5, 6]]',
        '{"s1": [4, 1], "s2": [2, 3, 5, 6]}',
        {1: 0, 4: 0, 2: 1, 3: 1, 5: 1, 6: 1},
        [(1, 4), {2, 3, 5, 6}],
    ],
)
def test_the_users_own_folds_give_a_run_that_compare_tests(collection, folds):
    index, qrels = collection
    if isinstance(folds, str):
        Path("folds").write_text(folds)
    sweep = testbed.sweep(
        index, TOPICS, qrels, "b=0:1:0.25", folds="folds" if isinstance(folds, str) else folds, run="cv"
    )
    assert [fold.topics for fold in sweep.folds] == [["1", "4"], ["2", "3", "5", "6"]]
    for held_out, training in zip(sweep.folds, reversed(sweep.folds), strict=True):
        assert (
            held_out.point == testbed.sweep(index, TOPICS, {at: qrels[at] for at in training.topics}, sweep.grid).best
        )
    compared = testbed.compare(qrels, [index.run(TOPICS), "cv"], "map")
    assert compared.figures["cv"]["map"] == pytest.approx(sweep.cross_validated) and not compared.untested


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([[1, 2], [3, 4]], "in no fold: 5, 6"),
        ([[1, 2, 3], [3, 4, 5, 6]], "topic 3 is in folds 1 and 2"),
        ([[1, 2, 3, 4, 5, 6], [99]], "in one fold"),
        (2.5, "give a number of folds"),
        ("7", "from 2 up to"),
    ],
)
def test_mistakes_in_folds_are_named(collection, folds, message):
    with pytest.raises(testbed.UserError, match=message):
        testbed.sweep(collection[0], TOPICS, collection[1], "b=0,1", folds=folds)
