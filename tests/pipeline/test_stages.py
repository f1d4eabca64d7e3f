"""Lists of stages, beside the settings that stand for them and beside plain Python."""

import gc
import pickle
import weakref
from dataclasses import dataclass

import pytest

import testbed
from testbed import UserError
from testbed.pipeline import (
    Cut,
    Exclude,
    Feedback,
    Fuse,
    Parse,
    Phrases,
    QueryStage,
    RankingStage,
    Rerank,
    Rescore,
    Retrieve,
    Smooth,
    StoredRun,
    Threshold,
)

SAME = [
    ({}, [Retrieve()]),
    ({"model": "sdm", "phrases": 0.3, "k": 7}, [Phrases(0.3), Retrieve("sdm"), Cut(7)]),
    ({"feedback": "rm3:common=1", "model": "dph"}, [Retrieve("dph"), Feedback("rm3:common=1"), Retrieve("dph")]),
    ({"smooth": "dice:docs=30", "k": 5}, ["retrieve", Smooth("dice:docs=30"), {"stage": "cut", "k": 5}]),
    ({"rescore": "pl2:depth=9", "position": "ip"}, ["retrieve:position=ip", Rescore("pl2", depth=9)]),
    ({"phrases": True, "phrase_budget": 90}, [Parse(phrase_budget=90), Phrases(), Retrieve()]),
]


@pytest.mark.parametrize(("settings", "stages"), SAME)
def test_a_list_gives_the_run_of_its_settings_and_is_repeated_from_its_record(
    index, topics, tmp_path, settings, stages
):
    run = index.run(topics, stages=pickle.loads(pickle.dumps(stages)))
    assert run == index.run(topics, **settings)
    run.write(tmp_path / "run")
    assert testbed.experiment(tmp_path / "run.json") == run


def test_a_setting_beside_a_list_replaces_that_option(index, topics):
    stages = [Retrieve("tfidf"), Feedback("rm3"), Retrieve("tfidf"), Smooth()]
    run = index.run(topics, stages=stages, model="dph", smooth="none", k=4)
    assert run == index.run(topics, model="dph", feedback="rm3", k=4)
    assert index.run(topics, stages=[Retrieve()], rerank=run, phrases=True) == index.run(
        topics, rerank=run, phrases=True
    )


def test_a_setting_beside_a_list_reaches_into_branches(index, topics):
    def fused(*second, **first):
        return [Fuse([Retrieve("dph", **first), list(second)])]

    stages, ip = fused(Retrieve(), Feedback("rm3"), Retrieve()), Retrieve(position="ip")
    for settings, meant in (
        ({"position": "ip"}, fused(ip, Feedback("rm3"), ip, position="ip")),
        ({"feedback": "bo1:common=1"}, fused(Retrieve(), Feedback("bo1:common=1"), Retrieve())),
        ({"feedback": "none"}, fused(Retrieve())),
    ):
        assert index.run(topics, stages=stages, **settings) == index.run(topics, stages=meant)


def test_an_experiment_file_keeps_each_branch_whole(index, topics, tmp_path):
    (tmp_path / "topics").write_text("".join(f"{topic}\t{text}\n" for topic, text in topics.items()))
    (tmp_path / "qrels").write_text(f"1 0 {index.run(topics)['1'][0][0]} 1\n")
    (tmp_path / "plan.toml").write_text(
        f'index = "{index.paths[0]}"\ntopics = "{tmp_path}/topics"\nqrels = "{tmp_path}/qrels"\n'
        'variables.later = ["smooth", "cut:k=9"]\n[variants.fused]\n'
        'stages = ["retrieve", {stage = "fuse", branches = [[], ["retrieve:model=dph", "${later}"]]}]\n'
    )
    testbed.experiment(tmp_path / "plan.toml", out=tmp_path / "out")
    meant = index.run(topics, stages=[Retrieve(), Fuse([[], [Retrieve("dph"), Smooth(), Cut(9)]])])
    assert dict(testbed.read_run(tmp_path / "out/runs/fused.txt")) == {one: rows for one, rows in meant.items() if rows}


def test_turning_feedback_off_takes_away_the_search_that_served_it(index, topics):
    stages = [Retrieve("dph"), Smooth(), Feedback("rm3"), Retrieve()]
    assert index.run(topics, stages=stages, feedback="none") == index.run(topics)


def test_a_search_that_follows_a_stored_run_has_the_usual_depth(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": str(at), "text": f"rain w{at}x"} for at in range(1100)])
    topics = {"1": "rain"}
    stored = StoredRun(index.run(topics, k=1050))
    assert len(index.run(topics, stages=[stored, Feedback("rm3"), Retrieve()])["1"]) == 1000
    assert len(index.run(topics, stages=[stored, Rescore("dph")])["1"]) == 1050


def test_a_methods_name_may_have_capitals(index, topics):
    run = index.run(topics, model="BM25+", feedback="Bo1:common=1", position="IP", smooth="Dice")
    assert run == index.run(topics, model="bm25+", feedback="bo1:common=1", position="ip", smooth="dice")


def test_a_sweep_tells_apart_stages_that_keep_their_options_in_plain_attributes(index, topics):
    class First(QueryStage):
        def __init__(self, count):
            self.count = count

        def rewrite(self, query):
            return dict(list(query.terms.items())[: self.count])

    stages = [First(1), First(9)]
    qrels = {topic: {docno: 1 for docno, _ in rows[:5]} for topic, rows in index.run(topics).items() if rows}
    alone = [testbed.evaluate(qrels, index.run(topics, stage=stage), ["map"])["map"] for stage in stages]
    assert alone[0] < alone[1]
    assert testbed.sweep(index, topics, qrels, {"stage": stages}).to_frame()["map"].tolist() == pytest.approx(alone)


@pytest.mark.parametrize("topics", [{}, {"1": "unheard", "2": ""}])
def test_every_stage_takes_topics_with_no_results(index, topics):
    feedback = Feedback(lambda query, documents: 1 / 0)
    stages = [Rarest(), Fuse([Retrieve(), Retrieve("dph")]), feedback, Retrieve(), Exclude(), Exclude({"1": ["a"]})]
    stages += [Smooth(), Rescore("dph"), Rescore("bm25f"), Rescore(lambda query, candidates: 1 / 0), Threshold(0)]
    run = index.run(topics, stages=stages)
    assert dict(run) == {topic: [] for topic in topics}
    assert index.features(topics, run, ["dph", "bm25f"], {"1": {"a": 1}}).shape == (0, 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stages": []}, "add a Retrieve stage"),
        ({"stages": [Smooth(), Retrieve()]}, "Smooth works on results"),
        ({"stages": [Feedback(), Retrieve()]}, "Feedback works on results"),
        ({"stages": [Retrieve(), Feedback()], "k": 5}, "add a Retrieve stage after Feedback"),
        ({"stages": [Retrieve(), Smooth(), Retrieve()]}, "nothing uses the results of Smooth"),
        ({"stages": [Retrieve(), Feedback(), Smooth()]}, "nothing uses the queries of Feedback"),
        ({"stages": [Retrieve(), Fuse([[Phrases(), Cut(3)]])]}, "nothing uses the queries of Phrases"),
        ({"stages": [Retrieve(), Rerank({"1": ["a"]}), Rescore("dph")]}, "nothing uses the queries of Rerank"),
        ({"stages": [StoredRun({"1": ["a"]})], "rerank": {"1": ["b"]}}, "nothing uses the queries of Rerank"),
        ({"smooth": True, "stage": "phrases:after=retrieve"}, "nothing uses the queries of Phrases"),
        ({"stages": [Retrieve(), Parse()]}, "must be the first"),
        ({"stages": [Fuse([Retrieve()])]}, "Fuse works on results"),
        ({"stages": [Retrieve]}, r"as Retrieve\(\)"),
        ({"stages": [Retrieve()], "feedback": "rm3"}, "Feedback, which is not among"),
        ({"stages": [Retrieve()], "preset": "best"}, "either preset or stages"),
        ({"stage": "cut:depth=3"}, "Cut has no option 'depth'; it has k"),
        ({"stage": "cut:k=many"}, "k must be a whole number"),
        ({"stage": "threshold"}, "needs a value for score"),
        ({"stage": "cut:after=feedback"}, "there is no 'feedback'; choose from parse, retrieve"),
        ({"rescore": "bm52"}, "--rescore: there is no 'bm52'"),
        ({"rescore_depth": 5}, "--rescore is missing"),
    ],
)
def test_an_impossible_list_is_refused(index, topics, settings, message):
    with pytest.raises(UserError, match=message):
        index.run(topics, **settings)


def test_threshold_exclude_and_cut(index, topics):
    whole = index.run(topics)
    limit, seen = whole["1"][3][1], index.run(topics, k=3)
    above = index.run(topics, stage=Threshold(limit))
    assert dict(above) == {topic: [row for row in whole[topic] if row[1] > limit] for topic in topics}
    assert [topic for topic, rows in index.run(topics, stage=Threshold({"02": 0})).items() if rows] == ["2"]
    for docnos in (seen, {topic: [*dict(rows), "no-such"] for topic, rows in seen.items()}):
        residual = index.run(topics, stages=[Retrieve(), Exclude(docnos), Cut(5)])
        assert dict(residual) == {topic: whole[topic][3:8] for topic in topics}


@pytest.mark.parametrize("options", [{}, {"method": "combmnz", "weights": [1, 0.5], "norm": "z-score"}])
def test_the_fuse_stage_equals_fusing_the_runs(index, topics, tmp_path, options):
    runs = [index.run(topics, k=40), index.run(topics, k=40, model="sdm", feedback="rm3")]
    expected = testbed.fuse(runs, k=25, **options)
    second = [Retrieve("sdm"), Feedback("rm3"), Retrieve("sdm")]
    runs[0].write(tmp_path / "first")
    for stages in (
        [Fuse([Retrieve(), second], depth=40, **options)],
        [StoredRun(tmp_path / "first"), Fuse([second], depth=40, **options)],
    ):
        run = index.run(topics, stages=stages, k=25)
        assert dict(run) == dict(expected)
    run.write(tmp_path / "fused")
    assert testbed.experiment(tmp_path / "fused.json") == run
    runs[1].write(tmp_path / "first")
    with pytest.raises(UserError, match="first has changed"):
        testbed.experiment(tmp_path / "fused.json")


def test_no_branch_sees_the_topics_own_document(index):
    docno = index.run({"1": "w5x w9x"})["1"][0][0]
    branches = [Retrieve(), [Retrieve(), Feedback("rm3:docs=1,common=1"), Retrieve()]]
    topic = {docno: "w5x w9x"}
    others = {docno: [other for other, _ in index.run(["w5x w9x"])["1"] if other != docno]}
    run = index.run(topic, stages=[Fuse(branches, depth=20)], exclude_self=True)
    assert docno not in dict(run[docno]) and len(run[docno]) >= 20
    alone = [index.run(topic, exclude_self=True, k=20, feedback=method) for method in (None, "rm3:docs=1,common=1")]
    assert dict(run) == dict(testbed.fuse(alone))
    assert len(index.run(topic, stages=[Rerank(others), Retrieve()])[docno]) == len(others[docno])


@dataclass(frozen=True)
class Rarest(QueryStage):
    count: int = 1

    def rewrite(self, query):
        df = query.df()
        held = sorted((term for term in query.terms if df[term]), key=lambda term: (df[term], term))
        return dict.fromkeys(held[: self.count], 1)


@dataclass(frozen=True)
class Pin(RankingStage):
    docno: str

    def rerank(self, query, candidates):
        return dict(zip(candidates.docnos[1:], candidates.scores[1:], strict=True)) | {self.docno: 99}


def test_users_stages_change_queries_and_results(index):
    pinned = index.run(["w30x"])["1"][0][0]
    rows = index.run(["w20x"], k=900)["1"]
    run = index.run(["w0x w20x unheard", "unheard"], stage=[Rarest(), Pin(pinned)], k=4)
    assert dict(run) == {"1": [(pinned, 99), *[row for row in rows[1:] if row[0] != pinned][:3]], "2": [(pinned, 99)]}
    with pytest.raises(UserError, match="has no document gone"):
        index.run(["w0x"], stage=Pin("gone"))
    with pytest.raises(UserError, match=r"count must be a whole number, not 1\.5"):
        Rarest(1.5)


def test_a_record_cannot_repeat_a_stage_that_was_an_object(index, tmp_path):
    index.run(["w0x"], stage=Rarest(2)).write(tmp_path / "run")
    assert testbed.read_run(tmp_path / "run").record["settings"]["stage"] == {"stage": "function:Rarest", "count": 2}
    with pytest.raises(UserError, match="given as a Python object"):
        testbed.experiment(tmp_path / "run.json")


def test_analyze_and_weighted_topics(tmp_path):
    texts = ["Rising prices of oil", "The price rose in 1987", "crude oil", "oil is crude"]
    index = testbed.build(tmp_path / "index", [{"docno": str(at), "text": text} for at, text in enumerate(texts)])
    assert index.analyze("Rising prices") == ["rise", "price"]
    assert index.analyze("The oil of 1987", numbers=False) == ["oil"]
    assert index.analyze("The oil, oil", stop=None) == ["the", "oil", "oil"]
    weighted = {"1": {"price": 2, "Rising": 0.5, "prices": 1}, "2": {"crude oil": 3.0}, "3": "oil", "4": {}}
    spelt = {"1": "price^3 rising^0.5", "2": '"crude oil"^3', "3": "oil", "4": ""}
    run = index.run(weighted)
    assert run == index.run(spelt, syntax=True) and list(dict(run["2"])) == ["2"]
    index.run({"1": dict.fromkeys(index.analyze("rising prices"), 1.5)}).write(tmp_path / "run")
    assert testbed.experiment(tmp_path / "run.json") == index.run(["(rising prices)^1.5"], syntax=True)
    with pytest.raises(UserError, match="topic 7: the weight of 'oil' must be a finite number"):
        index.run({"7": {"oil": float("nan")}})


def test_settings_seen_before_are_not_prepared_again_but_files_are_read_again(index, tmp_path, monkeypatch):
    prepared, prepare = [], Retrieve.prepare
    monkeypatch.setattr(Retrieve, "prepare", lambda *given: prepared.append(given[0]) or prepare(*given))
    topics = {"1": "w1x"}
    first = index.run(topics, k=1, tag="again")
    topics["1"] = "w2x w1x"
    second = index.run(topics, k=1, tag="again")
    assert len(prepared) == 1 and (first.record["topics"], second.record["topics"]) == ({"1": "w1x"}, topics)
    first.record["settings"]["k"] = 5
    assert second.record["settings"]["k"] == 1
    with pytest.raises(UserError, match="k must be"):
        index.run(topics, k=True, tag="again")
    for word, other in (("w1x", "w2x"), ("w2x", "w1x")):
        (tmp_path / "stop").write_text(word)
        assert index.run(topics, stop=str(tmp_path / "stop")) == index.run([other])


def test_a_kept_pipeline_does_not_keep_its_index_open(index):
    other = testbed.open(index.paths)
    run, snapshot = other.run(["w1x"], feedback="rm3"), weakref.ref(other.snapshot)
    del other
    gc.collect()
    assert snapshot() is None and run.record["settings"]["feedback"] == "rm3"
