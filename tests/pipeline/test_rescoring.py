"""Rescoring by models and by users' functions, and users' feedback methods."""

from collections import Counter
from functools import partial

import numpy as np
import pytest

import testbed
from testbed import UserError
from testbed.cli.main import testbed as command
from testbed.pipeline import Rescore, Retrieve, StoredRun


def in_order(rows):
    return sorted(rows, key=lambda row: (row[1], row[0].encode()), reverse=True)


def docnos(rows):
    return [docno for docno, _ in rows]


def shortest_first(query, candidates):
    return [-len(text) for text in candidates.texts]


@pytest.mark.parametrize("first", ["bm25", "sdm"])
@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("dirichlet:mu=50,depth=30", {"model": "dirichlet:mu=50"}),
        ("sdm:depth=30,base=bm25", {"model": "sdm:base=bm25"}),
        ("tfidf:depth=30,position=ip,doc-length=true", {"model": "tfidf", "position": "ip", "doc_length": True}),
    ],
)
def test_a_model_gives_the_top_its_own_scores(index, topics, first, text, settings):
    before, run = index.run(topics, model=first, k=60), index.run(topics, model=first, k=60, rescore=text)
    expected = index.run(topics, rerank=index.run(topics, model=first, k=30), **settings)
    for topic in topics:
        assert run[topic][:30] == expected[topic] and docnos(run[topic][30:]) == docnos(before[topic][30:])


def test_a_function_sees_the_query_and_the_first_results(index):
    calls = []
    run = index.run({"051": "w1x W2x w1x"}, k=5, rescore=lambda *given: calls.append(given) or shortest_first(*given))
    [(query, candidates)], first = calls, index.run(["w1x w2x w1x"], k=100)["1"]
    assert (query, query.id, query.terms) == ("w1x W2x w1x", "51", {"w1x": 2, "w2x": 1})
    assert list(zip(candidates.docnos, candidates.scores, strict=True)) == first
    assert candidates.texts == index.texts(docnos(first))
    assert run["51"] == in_order((docno, -len(index.texts(docno)[0])) for docno in docnos(first))[:5]


@pytest.mark.parametrize("scale", [1e-30, 1, 3e7, -3e7, 0, -1e30])
@pytest.mark.parametrize("model", ["bm25", "coordination"])
def test_the_rest_keep_their_order_when_the_run_is_read_back(index, topics, tmp_path, scale, model):
    def by_place(query, candidates, depth=7):
        return scale * (1 + np.arange(len(candidates)))

    before, run = index.run(topics, model=model), index.run(topics, model=model, rescore=by_place)
    run.write(tmp_path / "run")
    read = testbed.read_run(tmp_path / "run")
    for topic in set(topics) - {"none"}:
        assert read[topic] == run[topic] and docnos(run[topic][7:]) == docnos(before[topic][7:])
        assert run[topic][:7] == in_order(
            zip(docnos(before[topic]), np.float32(by_place(0, before[topic][:7])).tolist(), strict=False)
        )
        assert index.run({topic: topics[topic]}, model=model, rescore=by_place, k=9)[topic] == run[topic][:9]


def test_every_way_to_give_the_depth(index, topics, tmp_path):
    code = "def f(query, candidates, sign=1.0):\n    return [sign * len(text) for text in candidates.texts]\n"
    (tmp_path / "mine.py").write_text(code)
    expected = index.run(topics, rescore=f"{tmp_path}/mine.py:f:depth=12,sign=-1")
    assert expected != index.run(topics, rescore=shortest_first)
    assert expected == index.run(topics, rescore=shortest_first, rescore_depth=12)
    assert expected == index.run(topics, rescore=partial(shortest_first, depth=12))
    assert expected == index.run(topics, stages=[StoredRun(index.run(topics)), Rescore(shortest_first, 12)])
    assert index.search(topics["1"], rescore=shortest_first, rescore_depth=12)[0].docno == expected["1"][0][0]


def test_a_weighting_function_is_taken_for_a_model(index, topics):
    def counts(tf, doc, term, collection):
        return tf

    expected = index.run(topics, rerank=index.run(topics, k=100), model=counts)
    assert index.run(topics, k=100, rescore=counts) == index.run(topics, k=100, rescore=Retrieve(counts)) == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return [1.0]", "for topic 1, the function must return 100 scores"),
        ("pass", "must return 100 scores"),
        ("return candidates.scores * float('nan')", "finite"),
        ("return candidates.scores * 1e300", "finite"),
        ("return 1 / 0", r"mine\.py:2: ZeroDivisionError"),
        ("return (text.nothing for text in candidates.texts)", r"mine\.py:2: AttributeError"),
    ],
)
def test_a_faulty_function_gets_one_message(index, tmp_path, body, message):
    (tmp_path / "mine.py").write_text(f"def f(query, candidates):\n    {body}\n")
    with pytest.raises(UserError, match=message):
        index.run(["w0x"], rescore=f"{tmp_path}/mine.py:f")


@pytest.mark.parametrize("setting", ["rescore", "feedback"])
def test_a_stage_in_the_place_of_a_function_is_sent_to_its_own_option(index, tmp_path, setting):
    (tmp_path / "mine.py").write_text("from testbed.pipeline import RankingStage\nclass Mine(RankingStage): pass\n")
    with pytest.raises(UserError, match="Mine is a stage; give it with --stage"):
        index.run(["w0x"], **{setting: f"{tmp_path}/mine.py:Mine"})


def test_a_method_that_a_later_one_replaces_is_noted(index, tmp_path, caplog):
    (tmp_path / "topics").write_text("1\tw3x\n")
    arguments = ["run", str(index.paths[0]), f"--topics={tmp_path}/topics", f"--out={tmp_path}/run", "--smooth"]
    command([*arguments, "--rescore=pl2", "--rescore=dph"], standalone_mode=False)
    assert "Only the last --rescore counts" in caplog.text
    assert testbed.read_run(tmp_path / "run") == index.run(tmp_path / "topics", smooth=True, rescore="dph")


@pytest.mark.parametrize(
    ("setting", "spelt", "source"),
    [
        ("stage", "rescore:depth=9,scorer={}", "def f(query, candidates): return candidates.scores * {}"),
        ("rescore", "bm25:position={}", "def f(paragraph): return {}"),
    ],
)
def test_a_parameter_may_name_a_users_function(index, topics, tmp_path, setting, spelt, source):
    file, runs = tmp_path / "mine.py", []
    for factor in (2, 3):
        file.write_text(source.format(factor))
        runs.append(index.run(topics, **{setting: spelt.format(f"{file}:f")}))
    assert runs[0] != runs[1] and list(runs[1].record["fingerprints"]["files"]) == [str(file)]
    runs[1].write(tmp_path / "run")
    with pytest.raises(UserError, match="allow-code"):
        testbed.experiment(tmp_path / "run.json")


def test_texts_need_a_store(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": "a", "text": "owl"}])
    with pytest.raises(UserError, match="--store-text"):
        index.run(["owl"], rescore=shortest_first)


def commonest(query, documents, docs=2, terms=2):
    counts = Counter()
    for vector, is_relevant in zip(documents.vectors, documents.relevant, strict=True):
        counts.update(vector if is_relevant else {})
    return query.terms | dict.fromkeys(sorted(counts, key=lambda term: (-counts[term], term))[:terms], 0.5)


@pytest.fixture(scope="module")
def birds(tmp_path_factory):
    texts = {"a": "owl owl mouse barn barn barn", "b": "owl barn mouse night night hawk hawk", "c": "barn", "d": "hawk"}
    documents = [{"docno": docno, "text": text} for docno, text in texts.items()]
    return testbed.build(tmp_path_factory.mktemp("birds") / "index", documents)


def test_a_users_feedback_method(birds):
    def run(**settings):
        return birds.run({"1": "owl", "2": "wren"}, feedback=commonest, **settings)

    assert run() == birds.run({"1": {"owl": 0.5, "barn": 0.5}, "2": ""})
    assert run(judgments={"1": {"b": 1}}) == birds.run({"1": {"owl": 1, "hawk": 0.5, "night": 0.5}, "2": ""})
    assert birds.search("owl", like="d", feedback=commonest).query == "=owl =hawk^0.5"


def test_bo1_by_hand(birds):
    """The two results have barn 4 times (cf 5) and owl 3 times (cf 3), among 4 documents."""

    def worth(tf, cf):
        return tf * np.log2((1 + cf / 4) / (cf / 4)) + np.log2(1 + cf / 4)

    assert worth(3, 3) < worth(4, 5) > worth(2, 2) > worth(2, 3)
    gain = 0.4 * worth(3, 3) / worth(4, 5)
    assert birds.search("owl^2", feedback="bo1:terms=2").query == f"=owl^{1 + gain:.6g} =barn^0.4"
    assert birds.search("owl", like="d", feedback="bo1:beta=2").query == "=hawk^2 =owl"
