"""Dense search against a float64 product, with users' own arrays."""

import os
import shutil

import numpy as np
import pytest

import testbed
from testbed import UserError
from testbed.pipeline import Cut, Dense, Fuse, Retrieve
from testbed.storage import dense_vectors

WORDS = "oil price gold mine strike port grain rain bank loan".split()


def make_documents(docnos, seed=0):
    rng = np.random.default_rng(seed)
    return [
        {"docno": docno, "text": " ".join(rng.choice(WORDS, rng.integers(0, 9))), "year": 2000 + at % 5}
        for at, docno in enumerate(docnos)
    ]


def make_index(path, vectors, **options):
    docnos = [f"d{number}" for number in range(len(vectors))]
    index = testbed.build(path, make_documents(docnos))
    assert index.embed(vectors=vectors, docnos=docnos, **options) == len(vectors)
    return index, dict(zip(docnos, vectors, strict=True))


def expected(stored, queries, k):
    table = np.array(list(stored.values()), np.float32).astype(np.float64)
    scores = (np.asarray(queries, np.float32).astype(np.float64) @ table.T).astype(np.float32)
    ranked = (sorted(zip(row.tolist(), stored, strict=True), reverse=True)[:k] for row in scores)
    return {str(topic): [(docno, score) for score, docno in best] for topic, best in enumerate(ranked, 1)}


def topics_for(queries):
    return {str(topic): "oil price" for topic in range(1, len(queries) + 1)}


def search(index, queries, **settings):
    return dict(index.run(topics_for(queries), **{"dense": True, "topic_vectors": queries} | settings))


@pytest.fixture
def small_files(monkeypatch):
    monkeypatch.setattr(dense_vectors, "_FILE_BYTES", 1 << 14)


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    rng = np.random.default_rng(5)
    index, stored = make_index(tmp_path_factory.mktemp("dense") / "index", rng.normal(size=(700, 24)).astype("f4"))
    return index, stored, rng.normal(size=(6, 24)).astype("f4")


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(-1, 2, shape),
    "near one point": lambda rng, shape: 1 + 1e-6 * rng.normal(size=shape),
    "one large dimension": lambda rng, shape: rng.normal(size=shape) * np.r_[300, np.ones(shape[1] - 1)],
    "lengths of all sizes": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-44, 14, (shape[0], 1)),
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-22,
    "extreme codes": lambda rng, shape: rng.choice([-1.0, 1.0], shape),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dimensions", [1, 7, 70])
def test_a_run_is_the_float64_product(tmp_path, small_files, kind, dimensions):
    rng = np.random.default_rng(dimensions)
    index, stored = make_index(tmp_path / "index", KINDS[kind](rng, (1500, dimensions)))
    queries = np.vstack([KINDS[kind](rng, (5, dimensions)), rng.normal(size=dimensions), np.zeros(dimensions)])
    for k in (1, 100, 2000):
        assert search(index, queries, k=k) == expected(stored, queries, k)
    assert search(index, queries[:1], k=10) == expected(stored, queries[:1], 10)
    index.check()


@pytest.mark.parametrize("best", [0, 1])
def test_the_codes_cannot_hide_a_result(tmp_path, best):
    """All of one document's score is in what its codes leave out, or in what the query's leave out."""
    rng, small = np.random.default_rng(0), np.r_[127, np.full(63, 0.49)]
    query, hidden = (np.r_[0, np.ones(63)], small)[:: 1 - 2 * best]
    rivals = np.outer(rng.uniform(0.9, 0.99, 500) * (query @ hidden) / (query @ query), query)
    half = np.vstack([rivals, hidden])
    index, stored = make_index(tmp_path / "index", np.vstack([half, -half]))
    assert search(index, [query], k=1) == expected(stored, [query], 1)
    assert search(index, [query], k=1)["1"][0][0] == "d500"


def test_a_guess_that_was_too_high_loses_nothing(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": f"{n:04}", "text": "oil"} for n in range(3000)])
    stored = {f"{n:04}": [3000.0 - n, 1.0] for n in range(3000)}  # The first tiles have all the best.
    index.embed(vectors=list(stored.values()), docnos=list(stored))
    assert search(index, [[1, 0], [-1, 0]], k=200) == expected(stored, [[1, 0], [-1, 0]], 200)


def test_vectors_survive_any_history(tmp_path, small_files):
    rng = np.random.default_rng(1)
    index, stored = make_index(tmp_path / "index", rng.normal(size=(300, 20)))
    queries = rng.normal(size=(3, 20))
    for step in range(7):
        gone = rng.choice(list(stored), 9, replace=False).tolist()
        index.delete(gone[:5])
        docnos = [*gone[5:], *(f"new{step}-{n}" for n in range(70))]
        index.add(make_documents(docnos, step), replace=True)
        if step % 3 == 2:
            index.compact()
        with pytest.raises(UserError, match=f"74 documents with no vector, such as {min(docnos)}"):
            search(index, queries)
        assert index.stats()["embedded"] == len(index) - 74
        new = rng.normal(size=(len(docnos), 20))
        assert index.embed(vectors=new, docnos=docnos) == 74
        stored = {docno: stored[docno] for docno in stored if docno not in gone} | dict(zip(docnos, new, strict=True))
        assert search(index, queries, k=50) == expected(stored, queries, 50)
    index.compact()
    index.check()
    assert np.array_equal(index.embeddings(stored), np.array(list(stored.values()), np.float32))
    assert index.stats()["bytes"] == sum(file.stat().st_size for file in (tmp_path / "index").glob("part-*"))


def test_published_files_stay_and_an_open_index_keeps_its_vectors(tmp_path):
    index, stored = make_index(tmp_path / "index", np.eye(5))
    before, reader = {file: file.read_bytes() for file in index.paths[0].glob("part-*")}, testbed.open(index.paths)
    assert index.embed(vectors=np.eye(5), docnos=list(stored)) == 0
    with pytest.raises(UserError, match="Replace all with --overwrite"):
        index.embed(tmp_path / "an encoder that is never looked for")
    assert {file: file.read_bytes() for file in index.paths[0].glob("part-*")} == before
    assert index.embed(vectors=np.ones((5, 3)), docnos=list(stored), overwrite=True) == 5
    assert all(file.read_bytes() == content for file, content in before.items() if file.exists())
    assert search(reader, np.eye(5)) == expected(stored, np.eye(5), 5)


def test_an_index_of_format_1_can_be_embedded(root, tmp_path):
    index = testbed.open(shutil.copytree(root / "tests/fixtures/index-format-1/index", tmp_path / "index"))
    docnos = list(map(str, index.documents().docnos))
    vectors = np.random.default_rng(2).normal(size=(len(docnos), 9))
    index.embed(vectors=vectors, docnos=docnos)
    for _ in range(2):
        assert search(index, vectors[:2], k=30) == expected(dict(zip(docnos, vectors, strict=True)), vectors[:2], 30)
        index.compact()


def test_several_indexes_are_one_collection(usual, tmp_path):
    index, stored, queries = usual
    other = testbed.build(tmp_path / "other", [{"docno": "x", "text": "oil"}])
    with pytest.raises(UserError, match="other has no dense vectors"):
        search(testbed.open(index.paths, other.paths), queries)
    other.embed(vectors=queries[:1], docnos=["x"])
    assert search(testbed.open(index.paths, other.paths), queries) == expected(
        stored | {"x": queries[0]}, queries, 1000
    )
    other.embed(vectors=queries[:1], docnos=["x"], similarity="cosine", overwrite=True)
    with pytest.raises(UserError, match="Embed them alike"):
        search(testbed.open(index.paths, other.paths), queries)


def test_cosine_ignores_lengths(tmp_path):
    index, _ = make_index(tmp_path / "index", np.array([[30, 40], [1, 0], [0, 0]]), similarity="cosine")
    assert search(index, [[5, 0]]) == {"1": [("d1", 1.0), ("d0", float(np.float32(0.6))), ("d2", 0.0)]}


@pytest.mark.parametrize("array", ["vectors", "codes", "terms", "centre"])
def test_damage_is_found_by_a_search_and_by_check(tmp_path, array):
    vectors = np.random.default_rng(3).normal(size=(1000, 64))
    index, _ = make_index(tmp_path / "index", vectors)
    file = index.snapshot.shard.segments[0].partition.vector_files[0].container
    part = file.view_unverified(array)
    place = part.ctypes.data + part.nbytes // 2 - file._content.ctypes.data
    content = bytearray(file.path.read_bytes())
    content[place] ^= 1
    file.path.write_bytes(content)
    for work in (lambda index: search(index, vectors[:1]), testbed.Index.check):
        with pytest.raises(UserError, match=f"{file.path.name} is damaged"):
            work(testbed.open(index.paths))


def test_restrictions_apply_before_the_cut(usual):
    index, stored, queries = usual
    recent = {docno: vector for docno, vector in stored.items() if int(docno[1:]) % 5 >= 3}
    assert search(index, queries, where="year >= 2003", k=20) == expected(recent, queries, 20)
    assert search(index, queries, where="year > 2010") == dict.fromkeys(topics_for(queries), [])  # noqa: RUF024
    listed = {topic: dict.fromkeys(list(stored)[:90], 1.0) for topic in topics_for(queries)}
    some = {docno: recent[docno] for docno in listed["1"] if docno in recent}
    assert search(index, queries, rerank=listed, where="year >= 2003") == expected(some, queries, 90)
    run = index.run({"d7": "oil"}, dense=True, topic_vectors=[stored["d7"]], exclude_self=True, k=5)
    assert run["d7"] == [row for row in expected(stored, [stored["d7"]], 6)["1"] if row[0] != "d7"]


def test_search_selects_counts_and_explains(usual):
    index, stored, queries = usual
    holding = set(index.postings("oil").docnos) & set(index.postings("gold").docnos)
    for text, docnos in (("zebra", stored), ("oil AND gold", holding)):
        found = index.search(text, dense=True, topic_vectors=queries[0], explain=True).to_dict()
        assert found["matches"] == len(docnos)
        best = expected({docno: stored[docno] for docno in docnos}, queries[:1], 10)["1"]
        assert [(hit["docno"], *(part["value"] for part in hit["explanation"])) for hit in found["results"]] == best


def test_it_is_a_stage_like_the_others(usual):
    index, stored, queries = usual
    topics, scores = topics_for(queries), {topic: dict(rows) for topic, rows in expected(stored, queries, 700).items()}
    lexical, dense = index.run(topics), index.run(topics, dense=True, topic_vectors=queries)
    fused = index.run(topics, stages=[Fuse([Retrieve(), Dense()]), Cut(50)], topic_vectors=queries)
    assert dict(fused) == dict(testbed.fuse([lexical, dense], k=50))
    assert dict(index.run(topics, stage=Fuse([Dense()]), topic_vectors=queries, k=50)) == dict(fused)
    rescored = index.run(topics, rescore="dense:depth=30", topic_vectors=queries, k=30)
    assert dict(rescored)["2"] == expected({d: stored[d] for d, _ in lexical["2"][:30]}, queries, 30)["2"]
    frame = index.features(topics, lexical, ["dense", "bm25"], topic_vectors=queries, k=5)
    assert frame["dense"].tolist() == [scores[row.qid][row.docno] for row in frame.itertuples()]
    assert frame["bm25"].tolist() == [score for topic in topics for _, score in lexical[topic][:5]]
    second = lambda query, candidates: candidates.features(["bm25", "dense"])[:, 1]  # noqa: E731
    assert dict(index.run(topics, rescore=second, rescore_depth=30, topic_vectors=queries, k=30)) == dict(rescored)
    qrels = {topic: {dense[topic][0][0]: 1} for topic in ("2", "5")}  # A sweep runs only the judged topics.
    result = testbed.sweep(index, topics, qrels, {"dense": [False, True]}, topic_vectors=queries)
    assert (result.best_score, result.best_settings["dense"]) == (1.0, True)


def test_an_experiment_embeds_its_index(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docnos = list(map(str, testbed.build("other", root / "demo/test.sgml").documents().docnos))
    (tmp_path / "docnos.txt").write_text("\n".join(docnos))
    (tmp_path / "plan.toml").write_text(f"""
        out = "results"
        topics = {{ 1 = "oil" }}
        qrels = "{root}/qrels/demo-test.txt"
        indexes.test = {{ sources = "{root}/demo/test.sgml", vectors = "vectors.npy", docnos = "docnos.txt" }}
        variants.dense = {{ dense = true, topic_vectors = "topics.npy" }}
    """)
    for width in (2, 3):  # New vectors make the run again.
        np.save("topics.npy", query := [[1, 2, 3][:width]])
        np.save("vectors.npy", vectors := np.random.default_rng(width).normal(size=(len(docnos), width)))
        testbed.experiment("plan.toml")
        [run] = (tmp_path / "results").rglob("dense.txt")
        assert dict(testbed.read_run(run)) == expected(dict(zip(docnos, vectors, strict=True)), query, 1000)
    (tmp_path / "docnos.txt").write_text("\n".join(docnos[1:]))
    np.save("vectors.npy", vectors[1:])
    with pytest.raises(UserError, match="no vector"):  # The first document does not keep the one that it had.
        testbed.experiment("plan.toml")


def test_pyterrier_takes_vectors_by_topic(usual):
    pandas, _ = map(pytest.importorskip, ["pandas", "pyterrier"])
    from testbed.ecosystem.pyterrier import Retriever

    index, stored, queries = usual
    retriever = Retriever(index, dense=True, topic_vectors=dict(enumerate(queries, 1)), k=5)
    found = retriever(pandas.DataFrame({"qid": ["3"], "query": ["oil"]}))
    assert list(zip(found["docno"], found["score"], strict=True)) == expected(stored, queries, 5)["3"]
    found = Retriever(index, dense=True, k=5)(
        pandas.DataFrame({"qid": ["x"], "query": [""], "query_vec": [queries[2]]})
    )
    assert list(zip(found["docno"], found["score"], strict=True)) == expected(stored, queries, 5)["3"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"topic_vectors": None}, "it has no encoder for the topics"),
        ({"topic_vectors": np.ones((5, 24))}, "5 vectors for 6 topics"),
        ({"topic_vectors": np.ones((6, 23))}, "23 dimensions"),
        ({"topic_vectors": np.full((6, 24), np.nan)}, "row 0, counted from 0, has a NaN"),
        ({"topic_vectors": {"1": np.ones(24)}}, "no vector for topic 2"),
        ({"model": "dph"}, "--model has no part in --dense"),
        ({"model": "bm25"}, "--model has no part in --dense"),
        ({"stop": "lucene"}, "--stop has no part in --dense"),
        ({"numbers": False}, "--numbers has no part in --dense"),
        ({"feedback": "rm3"}, "nothing uses the queries of Feedback"),
        ({"rescore": "dense:deep=3"}, "no parameter 'deep'"),
    ],
)
def test_a_mistake_in_a_run_is_explained(usual, settings, message):
    with pytest.raises(UserError, match=message):
        search(usual[0], usual[2], **settings)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize(
    ("array", "docnos", "message"),
    [
        (np.ones((2, 4)), "d0\nd1\nd2\n", "2 vectors, but docnos.txt has 3 docnos"),
        (np.ones((3, 4)), "d0\nd1\nd0\n", r"docnos.txt:\d: d0 comes twice"),
        (np.ones((3, 4)), "d0\nd9\nd2\n", "docnos.txt:2: index has no document d9.*--skip-unknown"),
        (np.ones((3, 4)), "d0\n\nd1\nd2\n", "docnos.txt:2: each line must be one docno"),
        (np.ones((1, 4)), "d0\t7\n", "docnos.txt:1: each line must be one docno"),
        (np.ones((1, 5)), "d0\n", "--overwrite"),
        (np.array([[1, 1, 1, 1], [1, 1, 1e300, 1]]), "d0\nd1\n", "row 1, counted from 0"),
        (np.ones((1, 2, 4)), "d0\n", "has the shape"),
        (np.array([["a"]]), "d0\n", "has the shape"),
        (np.array([[Trap()]]), "d0\n", "not a whole NumPy array"),
    ],
)
def test_a_mistake_in_the_files_is_explained_and_changes_nothing(tmp_path, monkeypatch, array, docnos, message):
    monkeypatch.chdir(tmp_path)
    index, _ = make_index("index", np.eye(3, 4))
    np.save("vectors.npy", array)
    (tmp_path / "docnos.txt").write_text(docnos)
    before = {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}
    with pytest.raises(UserError, match=message):
        index.embed(vectors="vectors.npy", docnos="docnos.txt")
    assert {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("dtype", [">f4", "f2", "f8", "i1"])
def test_files_are_read_as_users_save_them(tmp_path, dtype):
    index, vectors = testbed.build(tmp_path / "index", make_documents("abc")), np.arange(12).reshape(4, 3)
    np.save(tmp_path / "vectors.npy", np.asfortranarray(vectors.astype(dtype)))
    (tmp_path / "docnos.txt").write_bytes(b"\xef\xbb\xbfc \r\ngone\r\na\r\nb\r\n\r\n")
    assert index.embed(vectors=tmp_path / "vectors.npy", docnos=tmp_path / "docnos.txt", skip_unknown=True) == 3
    assert index.embeddings(["a", "b", "c"]).tolist() == vectors[[2, 3, 0]].tolist()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("docnos", [["7", "5"], [b"7", b"5"], [7, 5]])
def test_docnos_and_vectors_may_be_in_numpys_files_or_a_frame(tmp_path, save, docnos):
    index, vectors = testbed.build(tmp_path / "index", make_documents("57")), np.array([[1.0, 2], [3, 4]])
    save(both := tmp_path / "both.npz", ids=docnos, rows=vectors, model="name", notes=np.array([Trap()]))
    np.save(tmp_path / "ids.npy", docnos)
    frame = pytest.importorskip("pandas").DataFrame({"docno": docnos, "vector": list(vectors)})
    for rows, ids in (both, both), (both, tmp_path / "ids.npy"), (frame["vector"], frame["docno"]):
        assert index.embed(vectors=rows, docnos=ids, overwrite=True) == 2
        assert index.embeddings([5, 7]).tolist() == [[3, 4], [1, 2]]
    save(tmp_path / "two.npz", documents=vectors, topics=vectors)
    (tmp_path / "cut.npz").write_bytes(both.read_bytes()[:-30])
    for rows, ids, message in [
        (tmp_path / "two.npz", docnos, "2 arrays that could be the vectors"),
        (tmp_path / "cut.npz", docnos, "not a whole NumPy array"),
        (vectors, set(docnos), "in the order of the vectors"),
        (vectors, frame, "one list of docnos"),
    ]:
        with pytest.raises(UserError, match=message):
            index.embed(vectors=rows, docnos=ids)


@pytest.mark.mpi
def test_any_ranks_give_the_same_bytes_and_the_record_replays(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, docnos = np.random.default_rng(4), [f"d{n}" for n in range(900)]
    vectors, queries = rng.integers(-2, 3, (900, 6)), rng.integers(-2, 3, (5, 6))
    testbed.build("index", make_documents(docnos[:600])).add(make_documents(docnos[600:]))
    np.save("vectors.npy", vectors), np.save("topics.npy", queries)
    (tmp_path / "docnos.txt").write_text("\n".join(docnos))
    (tmp_path / "topics.tsv").write_text("".join(f"{topic}\toil\n" for topic in topics_for(queries)))
    cli("embed", "index", "--from", "vectors.npy", "--docnos", "docnos.txt", ranks=3)
    command = "run index --topics topics.tsv --dense --topic-vectors topics.npy -k 40".split()
    cli(*command, "--out", "one.run")
    assert dict(testbed.read_run("one.run")) == expected(dict(zip(docnos, vectors, strict=True)), queries, 40)
    assert cli(*command, ranks=3).stdout == (tmp_path / "one.run").read_text()
    testbed.experiment("one.run.json", out="again.run")
    assert (tmp_path / "again.run").read_text() == (tmp_path / "one.run").read_text()
    with testbed.embed("index", vectors=-vectors, docnos=docnos, ranks=2) as index:
        assert search(index, -queries, k=40) == dict(testbed.read_run("one.run"))
        assert search(index, -queries, k=40, rescore="dense") == dict(testbed.read_run("one.run"))


def test_only_an_encoder_needs_the_extra(python, usual):
    code = f"""if True:
        import sys, numpy, testbed
        index = testbed.open({str(usual[0].paths[0])!r})
        index.search("oil", dense=True, topic_vectors=numpy.ones(24))
        assert "torch" not in sys.modules
        sys.modules["sentence_transformers"] = None
        index.embed("some/encoder", overwrite=True)
    """
    assert "pip install 'cm5-testbed[neural]'" in python("-c", code, ok=False).stderr.splitlines()[-1]
