import pickle

import pandas
import pyterrier
import pytest

import testbed
from testbed.ecosystem.pyterrier import Retriever


@pytest.fixture(scope="module")
def index(root, tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("terrier") / "index", root / "demo" / "test.sgml")


@pytest.fixture(scope="module")
def topics(root):
    return pandas.DataFrame(testbed.read_topics(root / "topics" / "demo.txt", "desc").items(), columns=["qid", "query"])


@pytest.fixture(scope="module")
def qrels(root):
    judged = testbed.read_qrels(root / "qrels" / "demo-test.txt")
    rows = [(topic, *pair) for topic, grades in judged.items() for pair in grades.items()]
    return pandas.DataFrame(rows, columns=["qid", "docno", "label"])


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_experiment_agrees_with_our_evaluation_and_starts_no_java(index, topics, qrels):
    bm25, dph = Retriever(index), Retriever(index.paths, model="dph")
    table = pyterrier.Experiment([bm25, dph, bm25 >> dph], topics, qrels, ["map"])
    expected = [testbed.evaluate(qrels, index.run(topics, model=model), "map")["map"] for model in ("bm25", "dph")]
    assert expected[0] != expected[1]
    assert list(table["map"]) == pytest.approx([*expected, expected[1]])
    assert not pyterrier.java.started()


def test_reranking_keeps_every_row_and_its_columns(index):
    scores = index.run({"7": "wind power"})["7"]
    unmatched = next(docno for docno in index.documents().docnos.tolist() if docno not in dict(scores))
    docnos = [unmatched, scores[2][0], scores[0][0]]
    given = pandas.DataFrame({"qid": "007", "query": "wind power", "docno": docnos, "note": list("abc"), "score": 1.0})
    given = pandas.concat([given, given[:1].assign(qid="8", query="the")])
    ranked = Retriever(index, k=1)(given)
    assert ranked[["qid", "note", "rank", "score"]].values.tolist() == [
        ["007", "c", 0, scores[0][1]],
        ["007", "b", 1, scores[2][1]],
        ["007", "a", 2, 0],
        ["8", "a", 0, 0],
    ]


def test_searching_and_finding_nothing(index):
    found = Retriever(index, k=2).search("wind power")
    assert list(zip(found["docno"], found["score"], strict=True)) == index.run({1: "wind power"}, k=2)["1"]
    assert list(found["rank"]) == [0, 1]
    nothing = (Retriever(index) >> Retriever(index)).search("zzzz")
    assert nothing.empty and list(nothing.columns) == list(found.columns)


def test_a_grid_scan_changes_the_models_parameters(index, topics, qrels):
    bm25 = Retriever(index, model="bm25:k1=2")
    scanned = pyterrier.GridScan(bm25, {bm25: {"b": [0.0, 1.0]}}, topics, qrels, ["map"])
    expected = [testbed.evaluate(qrels, index.run(topics, model=f"bm25:k1=2,b={b}"), "map")["map"] for b in (0, 1)]
    assert expected[0] != expected[1] and list(scanned["map"]) == pytest.approx(expected)


def scored(frame, qid):
    rows = frame[frame["qid"] == qid]
    return list(zip(rows["docno"], rows["score"], strict=True))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """The stem of "agreed" is "agre", which would be stemmed again to "agr"."""
    texts = {"a": "they agreed", "b": "the harbour", "c": "harbour harbour agreed", "d": "ships 2"}
    return testbed.build(
        tmp_path_factory.mktemp("toks") / "index", [{"docno": key, "text": text} for key, text in texts.items()]
    )


WEIGHTED = {"agre": 2.5, "the": 0.5, "no (such": 9, "##s^": 1, "AND": 1}
EXPECTED = [("a", 2.5), ("c", 2.5), ("b", 0.5)]


def tf_only(tf, doc, term, collection):
    return tf


@pytest.mark.parametrize(
    "columns",
    [
        {"query_toks": [WEIGHTED]},
        {"query": ["ships"], "query_toks": [WEIGHTED]},
        {"query": ["applypipeline:off agre^2.000000000 the^0.500000000 agre^0.5"], "query_0": ["ships"]},
    ],
)
def test_weighted_terms_are_exact_and_replace_the_query(small, columns):
    retriever = Retriever(small, model=tf_only)
    queries = pandas.DataFrame({"qid": ["q"], **columns})
    found = retriever(queries)
    assert sorted(scored(found, "q")) == sorted(EXPECTED) and list(found["rank"]) == [0, 1, 2]
    assert list(found.columns) == [*queries.columns, "docno", "score", "rank"]
    candidates = queries.merge(pandas.DataFrame({"docno": ["d", "b", "a"]}), how="cross")
    assert scored(retriever(candidates), "q") == [("a", 2.5), ("b", 0.5), ("d", 0)]


def test_rows_with_and_without_weighted_terms_keep_their_order(small):
    queries = {"qid": ["3", "1", "2"], "query": ["x", "Ships?", "harbour"], "query_toks": [{"the": 4}, None, {}]}
    found = Retriever(small, model=tf_only)(pandas.DataFrame(queries))
    assert found[["qid", "docno", "score"]].values.tolist() == [["3", "b", 4], ["1", "d", 1]]


def test_a_weighted_term_that_was_not_stemmed_is_pointed_out(small, caplog):
    Retriever(small)(pandas.DataFrame({"qid": ["1"], "query_toks": [{"agre": 1, "unicorns": 1}]}))
    assert not caplog.text
    Retriever(small)(pandas.DataFrame({"qid": ["1"], "query_toks": [{"agre": 1, "ships": 1}]}))
    assert "spells ships as ship" in caplog.text


def test_one_result_may_carry_the_query_for_all(small):
    results = pandas.DataFrame({"qid": "1", "query": [None, "harbour", None], "docno": list("abc"), "docid": [7, 8, 9]})
    ranked = Retriever(small, model=tf_only)(results)
    assert ranked[["docno", "docid", "score"]].values.tolist() == [["c", 9, 2], ["b", 8, 1], ["a", 7, 0]]


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        ({"query": "harbour", "docid": [3]}, pyterrier.validate.InputValidationError, "docno"),
        ({"query": ["ships #combine:0=0.1(#1(the harbour))"]}, testbed.UserError, "Terrier's query language"),
        ({"query_toks": [["harbour"]]}, testbed.UserError, "map each term"),
        ({"query_toks": [{"harbour": "high"}]}, testbed.UserError, "must be a number"),
        ({"query": ["ships", "harbour"], "docno": ["a", "b"]}, testbed.UserError, "different queries"),
    ],
)
def test_columns_that_cannot_be_honoured_are_refused(small, columns, error, message):
    with pytest.raises(error, match=message):
        Retriever(small)(pandas.DataFrame({"qid": "1", **columns}))


@pytest.mark.parametrize("by_path", [True, False])
def test_a_tuned_retriever_gives_the_same_results_in_another_process(index, topics, python, tmp_path, by_path):
    retriever = Retriever(index.paths[0] if by_path else index, k=5)
    retriever.set_parameter("b", 0.1)
    (tmp_path / "job").write_bytes(pickle.dumps((retriever, topics)))
    code = "import pickle, sys; stage, topics = pickle.load(open(sys.argv[1], 'rb')); print(stage(topics).to_csv())"
    expected = Retriever(index, k=5, model="bm25:b=0.1")(topics).to_csv()
    assert python("-c", code, tmp_path / "job").stdout.strip() == expected.strip()


def test_a_querys_own_document_is_dropped_if_asked(small):
    results = pandas.DataFrame({"qid": "c", "query": "harbour", "docno": list("abc")})
    retriever = Retriever(small, exclude_self=True)
    assert list(retriever(results)["docno"]) == ["b", "a"]
    assert list(retriever(results[["qid", "query"]][:1])["docno"]) == ["b"]
