"""Documents and topics as term vectors, against products of matrices."""

import json
import math
import random

import numpy as np
import orjson
import pandas
import pyarrow.parquet
import pytest
from scipy.sparse import csr_array

import testbed
from testbed.errors import UserError
from testbed.formats.documents.reader import DocumentReader
from testbed.formats.documents.vector_lines import VectorLines
from testbed.formats.documents.vectors import PackedVector
from testbed.formats.topics import read_topics

MODELS = ["impact", "bm25", "dirichlet", "dph", "smart:scheme=anc.ltc"]


def save(path, records):
    path.write_text("".join((one if isinstance(one, str) else json.dumps(one)) + "\n" for one in records))
    return path


def matrix_of(vectors, terms):
    return csr_array(np.array([[vector.get(term, 0) for term in terms] for vector in vectors]))


def assert_scores(results, docnos, scores, k=1000):
    expected = {docno: score for docno, score in zip(docnos, scores.tolist(), strict=True) if score}
    assert dict(results) == pytest.approx({docno: expected[docno] for docno, _ in results}, rel=1e-5)
    assert [score for _, score in results] == pytest.approx(sorted(expected.values())[::-1][:k], rel=1e-5)


@pytest.mark.parametrize("k", [5, 1000])
def test_an_impact_run_is_a_product_of_matrices(weighted, vectors, topics, k):
    terms = sorted({term for document in vectors for term in document["vector"]})
    product = matrix_of(topics.values(), terms) @ matrix_of([one["vector"] for one in vectors], terms).T
    run = weighted.run(topics, model="impact", k=k)
    assert weighted.stats()["partitions"] > 1
    for topic, scores in zip(topics, product.toarray(), strict=True):
        assert_scores(run[topic], [one["id"] for one in vectors], scores, k)


def test_a_model_sees_weights_and_their_sums(weighted, vectors):
    @testbed.weighting
    def everything(tf, doc, term, collection):
        return tf / doc.length + tf / doc.max_tf + tf / term.max_tf + 500 * term.cf / collection.words + doc.distinct

    held = [one["vector"] for one in vectors]
    own, words = np.array([vector.get("##s", 0) for vector in held]), sum(sum(vector.values()) for vector in held)
    scores = [
        tf
        and tf / sum(vector.values())
        + tf / max(vector.values())
        + tf / own.max()
        + 500 * own.sum() / words
        + len(vector)
        for tf, vector in zip(own, held, strict=True)
    ]
    assert_scores(weighted.run({"1": "##s"}, model=everything)["1"], [one["id"] for one in vectors], np.array(scores))
    counts = weighted.stats("##s")["terms"]["##s"]
    assert counts == {"cf": pytest.approx(own.sum()), "df": (own > 0).sum(), "max_tf": own.max()}
    assert weighted.stats()["words"] == pytest.approx(words)


def test_no_history_changes_a_run(weighted, vectors, topics, tmp_path):
    index = testbed.build(tmp_path / "index", vectors[:300][::-1])
    index.add([{"id": "gone", "vector": {"t1": 0.3, "only": 7.5}}, {"id": "d301", "vector": {"t2": 9}}])
    index.add(vectors[300:], replace=True)
    index.delete("gone")
    settings = [{"model": model} for model in MODELS]
    for _ in range(2):
        index.check()
        assert all(index.run(topics, **one) == weighted.run(topics, **one) for one in settings)
        assert index.stats("t1")["terms"] == weighted.stats("t1")["terms"]
        assert all(map(np.array_equal, index.vocabulary(), weighted.vocabulary()))
        index.compact()


def test_the_index_gives_its_vectors_values_and_text_back(weighted, vectors):
    document = max(vectors, key=lambda one: len(one["vector"]))
    docno, vector = document["id"], document["vector"]
    assert dict(zip(*weighted.vector(docno), strict=True)) == vector
    shown = weighted.show(docno)
    assert (shown.text, shown.values) == (document["contents"], {"year": document["year"]})
    assert shown.length == pytest.approx(sum(vector.values()))
    held = {one["id"]: one["vector"]["a b"] for one in vectors if "a b" in one["vector"]}
    assert dict(zip(*weighted.postings("a b"), strict=True)) == held
    recent = {one["id"] for one in vectors if one["year"] == 2008 and "rain" in one["vector"]}
    assert dict(weighted.run({"1": "rain"}, where="year > 2007")["1"]).keys() == recent


def test_a_score_is_explained_and_synonyms_add_up(weighted, vectors):
    sums = {one["id"]: one["vector"].get("t1", 0) + one["vector"].get("t2", 0) for one in vectors}
    [hit] = weighted.search("SYN(t1 t2)^2", k=1, model="impact", explain=True)
    assert hit.score == pytest.approx(2 * max(sums.values()))
    assert [(part.tf, part.value) for part in hit.explanation] == [pytest.approx((sums[hit.docno], hit.score))]


def test_topics_in_jsonl_and_with_repeated_tokens_are_alike(tmp_path):
    vectors = [{"id": term, "vector": {term: 3}} for term in ["##s", "the", "Rain", '"', ",", "rain", "s", "running"]]
    index = testbed.build(tmp_path / "index", save(tmp_path / "documents.jsonl", vectors))
    asked = {"1": {'"': 2, "##s": 40_000, "the": 1, ",": 4}, "2": {"Rain": 1, "run": 2, "[SEP]": 1}}
    lines = [
        f"{topic}\t{' '.join(' '.join([term] * count) for term, count in own.items())}" for topic, own in asked.items()
    ]
    objects = [{"id": topic, "contents": "rain", "vector": own} for topic, own in asked.items()]
    for source in (
        asked,
        save(tmp_path / "topics.tsv", lines),
        save(tmp_path / "topics.jsonl", objects),
        objects,
        save(tmp_path / "topics.json", [asked]),
    ):
        run = index.run(source, model="impact")
        assert (run["1"], run["2"]) == ([("##s", 120_000), (",", 12), ('"', 6), ("the", 3)], [("Rain", 3)])
    assert index.run(save(tmp_path / "one.jsonl", [{"id": 2, "vector": {"Rain": 0.5}}]), model="impact")["2"] == [
        ("Rain", 1.5)
    ]
    assert index.run(objects, fields="contents", model="impact")["1"] == [("rain", 3)]


@pytest.mark.parametrize("kind", [None, pyarrow.map_(pyarrow.string(), pyarrow.float32())])
def test_parquet_has_vectors_as_structs_or_maps(tmp_path, kind):
    column = pyarrow.array([{"rain": 1.5}, {"snow": 2.0}, {}], kind)
    pyarrow.parquet.write_table(pyarrow.table({"id": ["a", "b", "c"], "vector": column}), tmp_path / "vectors.parquet")
    for source in (tmp_path / "vectors.parquet", pandas.read_parquet(tmp_path / "vectors.parquet")):
        index = testbed.build(tmp_path / "index", source, overwrite=True)
        assert index.run({"1": "rain snow"}, model="impact")["1"] == [("b", 2), ("a", 1.5)]
        run = index.run(source, model="impact")  # They serve as topics too.
        assert (run["a"], run["b"]) == ([("a", 2.25)], [("b", 4)])


def test_the_short_cut_reads_a_line_as_the_parser_does(tmp_path, monkeypatch):
    choose = random.Random(5)
    terms = ["a", "b", "é", "a b", "}", ":", ",", "vector", *(f"t{number}" for number in range(30))]
    weights = [0, 7, 3.0, 16777216, 0.1, 1 + 2**-24, 1 + 2**-24 + 2**-52, *(choose.random() * 9 for _ in range(40))]
    vectors = [{term: choose.choice(weights) for term in choose.sample(terms, 4)} for _ in range(60)]
    lines = [
        json.dumps({"id": 1, "vector": vector}, ensure_ascii=False, separators=choose.choice([None, (",", ":")]))
        for vector in [*vectors, dict.fromkeys(map(str, range(2000)), 1)]
    ]
    lines += ['{"meta": {"vector": {"a": 1}}, "id": 1, "toks": {"b": 2}}', '{"id": 1, "vector": {"a": 1, "a": 2}}']
    lines += ['{"id": 1, "vector": {"a": 1}, "vector": {"b": 1}}', '{"id": "", "vector": {"a": 1}}']
    plain = '{"id": 1, "vector": {"a": 10, "b": 0.5}, "year": 1}'
    lines += [plain[:at] + mark + plain[at + 1 :] for at in range(19, 41) for mark in ["", *'0."e-, }\\\t']]

    def read(line):
        try:
            [batch] = DocumentReader(save(tmp_path / "one.jsonl", [line])).batches(0, 1)
        except UserError as error:
            return str(error)
        text, starts, ends, weights, _, lengths = batch.vectors
        return [*(text[slice(*span)].tobytes() for span in zip(starts, ends, strict=True)), *weights, *lengths]

    assert type(VectorLines().parse(plain.encode())[1]["vector"]) is PackedVector
    quick = list(map(read, lines))
    monkeypatch.setattr(VectorLines, "parse", lambda _, line: (line, orjson.loads(line)))
    assert quick == list(map(read, lines))


def test_a_map_may_not_repeat_a_term(tmp_path):
    column = pyarrow.array([[("a", 1)], [("a", 1), ("a", 2)]], pyarrow.map_(pyarrow.string(), pyarrow.int32()))
    pyarrow.parquet.write_table(pyarrow.table({"id": ["a", "b"], "vector": column}), tmp_path / "vectors.parquet")
    with pytest.raises(UserError, match="record 2: a term comes twice"):
        testbed.build(tmp_path / "index", tmp_path / "vectors.parquet")


def test_a_weighted_topic_keeps_its_text():
    assert read_topics([{"id": 1, "contents": "Rains fell", "vector": {"rain": 2}}]) == {"1": "Rains fell"}


def test_zero_weights_are_no_postings_and_large_sums_do_not_wrap(tmp_path):
    documents = [{"id": str(number), "vector": {"a": 1 << 24, "b": 0, "c": -0.0}} for number in range(300)]
    index = testbed.build(tmp_path / "index", [*documents, {"id": "empty", "vector": {}}])
    index.check()
    assert (len(index), list(index.vocabulary().terms)) == (301, ["a"])
    assert index.stats("a")["terms"]["a"]["cf"] == 300 << 24
    assert index.run({"1": {"a": 2, "b": 1}}, model="impact", k=1)["1"] == [("99", 1 << 25)]


@pytest.mark.parametrize(
    ("vector", "message"),
    [
        ('{"a": -1}', "'a' has the weight -1"),
        ('{"b": 1, "a": NaN}', "'a' has the weight nan"),
        ('{"a": 1e999}', "'a' has the weight inf"),
        ('{"a": 1e-40}', "'a' has the weight 1e-40.*Scale"),
        ('{"a": 16777217}', "to 16,777,216. Scale"),
        ('{"a": 1' + "0" * 400 + "}", "'a' has the weight inf"),
        (json.dumps(dict.fromkeys("abcdefghijklmnopq", 16e6)), "add up to more than"),
        ('{"a": "1"}', "must be a finite number, not '1'"),
        ('{"a": true}', "must be a finite number, not True"),
        ('{"a": null}', "must be a finite number, not None"),
        ('{"a": 1, ":": 1, "a" : 2}', "the key 'a' comes twice"),
        ('{"": 1}', "the term '' cannot"),
        ('{"a\\nb": 1}', "no newline"),
        ('{"a\\u0000": 1}', "NUL"),
        ('{"\\ud800": 1}', "surrogate"),
        ("[0.5, 0.25]", "has no term vector"),
        ("null", "has no term vector"),
    ],
)
def test_a_bad_vector_is_refused_at_its_line(tmp_path, vector, message):
    path = save(tmp_path / "bad.jsonl", [{"id": "d1", "vector": {"a": 1}}, f'{{"id": "d2", "vector": {vector}}}'])
    with pytest.raises(UserError, match=f"bad.jsonl:2: .*{message}"):
        testbed.build(tmp_path / "index", path)


@pytest.mark.parametrize("vector", [{"a": math.nan}, {"a": "1"}, {"a": 1e31}, [1], None])
def test_a_bad_topic_is_refused_at_its_line(tmp_path, vector):
    index = testbed.build(tmp_path / "index", [{"id": "d1", "vector": {"a": 1}}])
    with pytest.raises(UserError, match=r"bad\.jsonl:2: "):
        index.run(save(tmp_path / "bad.jsonl", [{"id": 1, "vector": {"a": 1}}, {"id": 2, "vector": vector}]))


def test_text_and_vectors_do_not_mix(tmp_path):
    text, vector = {"id": "t", "contents": "rain"}, {"id": "v", "contents": "snow", "vector": {"rain": 2}}
    for number, (first, second) in enumerate([(text, vector), (vector, text)]):
        with pytest.raises(UserError, match=r"document 2: .*either text or term vectors"):
            testbed.build(tmp_path / "both", [first, second])
        with pytest.raises(UserError, match=r"document 1: .*either text or term vectors"):
            testbed.build(tmp_path / str(number), [first]).add([second])
    with pytest.raises(UserError, match="need the same analysis"):
        testbed.open(tmp_path / "0", tmp_path / "1")
    with pytest.raises(UserError, match="has no term vector"):
        testbed.build(tmp_path / "forced", [text], format="vectors")
    assert list(testbed.build(tmp_path / "text", [text, vector], fields="contents").vocabulary().terms) == [
        "rain",
        "snow",
    ]
