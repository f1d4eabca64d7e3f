"""An index that the first release wrote, which every later one must open whole. Never make it again.

It has two partitions, stored text and deletions. Beside it are its live documents, in the oracle's form.
"""

import json
import shutil
from collections import Counter

import pytest
from oracle import Oracle, as_text

import testbed


@pytest.fixture
def stored(root, tmp_path):
    folder = root / "tests/fixtures/index-format-1"
    documents = list(map(json.loads, (folder / "documents.jsonl").read_text(encoding="utf-8").splitlines()))
    return testbed.open(shutil.copytree(folder / "index", tmp_path / "index")), documents


def assert_holds(index, documents):
    oracle = Oracle(documents)
    index.check()
    for text in ("w0x", "w1x w7x żółw"):
        assert index.run({"1": text}, k=20)["1"] == oracle.search(Counter(text.split()), 20)
    for word in {word for doc in oracle.docs.values() for word in doc.counts}:
        expected = {(docno, *place[1:]) for docno, places in oracle.occurrences(word).items() for place in places}
        assert set(zip(*(column.tolist() for column in index.coordinates(word)), strict=True)) == expected
    for document in map(as_text, documents):
        assert dict(index.show(document["docno"]).fields).get("text", "") == document["text"]


def test_it_opens_whole(stored):
    assert_holds(*stored)


def test_it_can_still_be_changed(stored):
    index, documents = stored
    new = {"docno": "new", "title": ["w1x"], "body": [[["w0x", "w7x"]]]}
    index.add([as_text(new)])
    index.compact()
    assert_holds(index, [*documents, new])


def test_compacting_rewrites_it_in_the_current_format(stored):
    index, documents = stored
    before = index.run(["w0x w3x", "w9x"], position="ip")
    for _ in range(2):
        index.compact()
        assert {segment.partition.format for segment in index.snapshot.shard.segments} == {2}
    assert index.run(["w0x w3x", "w9x"], position="ip") == before
    assert_holds(index, documents)


def test_its_identity_is_still_the_checksum_in_its_manifest(stored):
    index, _ = stored
    checksum = json.loads((index.paths[0] / "manifest.json").read_text())["checksum"]
    assert index.run({"1": "w0x"}).record["index"]["identity"] == [checksum]
