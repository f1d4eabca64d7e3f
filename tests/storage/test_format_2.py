"""Indexes of format 2, which every later release must open whole. Never make them again.

text     positions, stored text, values of every style, dense vectors and deletions. One partition has three strata
         and side lists, and the other has no main field; both were forced, as only large ones are like that.
weights  term vectors, with one partition of whole weights and one of fractions, and deletions
french   another language, a named docno key and no positions

Beside them are their live documents, which are synthetic, and some runs as they were when the indexes were made.
"""

import gzip
import json
import math
import shutil
from collections import Counter

import numpy as np
import pytest
from oracle import Oracle, as_text
from xxhash import xxh3_64_hexdigest

import testbed
from testbed.storage.dense_vectors import list_spans
from testbed.storage.manifest import PartitionRecord


@pytest.fixture
def stored(root, tmp_path):
    return shutil.copytree(root / "tests/fixtures/index-format-2", tmp_path / "stored")


def read_documents(path):
    return list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))


def assert_text_is_whole(index, documents):
    oracle, docnos = Oracle(documents), [document["docno"] for document in documents]
    assert sorted(index.documents().docnos) == sorted(docnos)
    assert index.run({"1": "w0x w7x"}, k=20)["1"] == oracle.search(Counter(["w0x", "w7x"]), 20)
    expected = {(docno, *place) for docno, places in oracle.places.items() for place in places}
    found = ((word, index.coordinates(word)) for word in index.vocabulary().terms.tolist())
    assert {
        (docno, word, *place) for word, columns in found for docno, *place in zip(*columns, strict=True)
    } == expected
    assert index.texts(docnos) == [
        "\n\n".join(filter(None, [one["title"], one["text"]])) for one in map(as_text, documents)
    ]
    assert index.embeddings(docnos).tolist() == [document["dense"] for document in documents]
    for name in {name for document in documents for name in document["values"]}:
        values = [document["values"].get(name, math.nan) for document in documents]
        np.testing.assert_allclose(index.values(name, docnos), values, rtol=1e-15)


def assert_all_are_whole(stored):
    for name in ("text", "weights", "french"):
        testbed.open(stored / name).check()
    assert_text_is_whole(testbed.open(stored / "text"), read_documents(stored / "text.jsonl.gz"))
    documents = read_documents(stored / "weights.jsonl.gz")
    matrix = testbed.open(stored / "weights").vectors(document["id"] for document in documents)
    rows = matrix.to_sparse().toarray().tolist()
    vectors = [{term: weight for term, weight in zip(matrix.terms, row, strict=True) if weight} for row in rows]
    assert vectors == [document["vector"] for document in documents]
    for case in map(json.loads, (stored / "runs.jsonl").read_bytes().splitlines()):
        run = testbed.open(stored / case["index"]).run(case["topics"], k=8, **case["settings"])
        assert json.loads(json.dumps(dict(run))) == case["run"], case["settings"]


def test_they_open_whole(stored):
    assert_all_are_whole(stored)


def test_they_can_still_be_changed(stored):
    new = {"text": {"docno": "new", "text": "w0x"}, "weights": {"id": "new", "vector": {"w0x": 1}}}
    for name, document in (new | {"french": {"clef": "new", "text": "cheval"}}).items():
        index = testbed.open(stored / name)
        index.add([document])
        index.compact()
        index.delete("new")
    assert_all_are_whole(stored)


def test_the_spans_of_vector_files_stay_the_same():
    """`embed` finds a stored file by its span, and the fixture is too small to have two."""
    spans = list_spans([PartitionRecord(None, stored=50_000, documents=0, words=0)], dimensions=384)
    assert [(span.low, span.high) for span in spans] == [(0, 43_648), (43_648, 50_000)]


LATER_FEATURES = {
    "a key": lambda manifest: manifest.update(graph="part-1.graph"),
    "a partition's key": lambda manifest: manifest["partitions"][0].update(graph="part-1.graph"),
    "an analysis's key": lambda manifest: manifest["analysis"].update(compounds="split"),
    "a language": lambda manifest: manifest["analysis"].update(language="welsh"),
    "a case": lambda manifest: manifest["analysis"].update(case="upper"),
    "a content": lambda manifest: manifest.update(content="offsets"),
    "a way of reading": lambda manifest: manifest["reading"].update(tables="skip"),
    "a similarity": lambda manifest: manifest["embedding"].update(similarity="euclidean"),
}


def rewrite_manifest(index, change):
    """Change the manifest, and give it its checksum as documented, with another JSON library than the test-bed's."""
    manifest = json.loads((index / "manifest.json").read_bytes())
    checksum = manifest.pop("checksum")
    change(manifest)
    text = json.dumps(manifest, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    (index / "manifest.json").write_text(json.dumps(manifest | {"checksum": xxh3_64_hexdigest(text.encode())}))
    return checksum


def test_the_identity_is_the_documented_checksum(stored):
    checksum = rewrite_manifest(stored / "text", lambda _: None)
    assert testbed.open(stored / "text").run({"1": "w0x"}).record["index"]["identity"] == [checksum]


@pytest.mark.parametrize("feature", LATER_FEATURES)
def test_a_later_releases_feature_is_refused(stored, feature):
    """A writer that passed over it would drop it, and remove its files."""
    index = testbed.open(stored / "text")
    rewrite_manifest(stored / "text", LATER_FEATURES[feature])
    for work in (lambda: testbed.open(stored / "text"), index.compact):
        with pytest.raises(testbed.UserError, match="Upgrade cm5-testbed"):
            work()
