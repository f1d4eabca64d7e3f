"""Exported files are read back with the CIFF toolkit, which uses Google's protocol buffers."""

import gzip
import random
from collections import Counter
from itertools import accumulate

import pytest
from ciff_toolkit.read import CiffReader
from ciff_toolkit.write import CiffWriter

import testbed
from testbed.ecosystem.ciff import export, lists, ranges


@pytest.fixture(scope="module")
def documents():
    choose = random.Random(1)
    words = ["été", "the", *(f"w{number}" for number in range(300))]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    texts = [" ".join(choose.choices(words, weights, k=choose.randrange(30))) for _ in range(700)]
    texts += ["the " * 20_000, "lonely"]
    return [{"docno": f"é{choose.random()}", "text": text} for text in texts]


def test_an_independent_reader_finds_the_documents_words(documents, tmp_path):
    export(testbed.build(tmp_path / "index", documents, stem="none"), tmp_path / "out.ciff")
    ordered = sorted(documents, key=lambda document: document["docno"])
    expected = {}
    for number, document in enumerate(ordered):
        for word, count in Counter(document["text"].split()).items():
            expected.setdefault(word, []).append((number, count))
    with CiffReader(tmp_path / "out.ciff") as reader:
        header, found, records = reader.read_header(), [*reader.read_postings_lists()], [*reader.read_documents()]
    assert [one.term for one in found] == sorted(expected)
    for one in found:
        numbers, counts = accumulate(p.docid for p in one.postings), [p.tf for p in one.postings]
        assert list(zip(numbers, counts, strict=True)) == expected[one.term]
        assert (one.df, one.cf) == (len(counts), sum(counts))
    lengths = [len(document["text"].split()) for document in ordered]
    assert [(r.docid, r.collection_docid, r.doclength) for r in records] == [
        (number, document["docno"], lengths[number]) for number, document in enumerate(ordered)
    ]
    assert (header.version, header.total_docs, header.total_postings_lists) == (1, len(ordered), len(expected))
    assert (header.total_terms_in_collection, header.average_doclength) == (sum(lengths), sum(lengths) / len(ordered))
    with CiffWriter(tmp_path / "again.ciff") as writer:
        writer.write_header(header)
        writer.write_postings_lists(found)
        writer.write_documents(records)
    assert (tmp_path / "again.ciff").read_bytes() == (tmp_path / "out.ciff").read_bytes()


def test_only_the_set_of_documents_counts(documents, tmp_path, cli, monkeypatch):
    export(testbed.build(tmp_path / "plain", documents), tmp_path / "plain.ciff.gz")
    gone = [{"docno": f"é0.{number}x", "text": "the vanished w1"} for number in range(9)]
    changed = testbed.build(tmp_path / "changed", gone + documents[:300:-1], memory="500K")
    changed.add(documents[:301])
    changed.delete([document["docno"] for document in gone])
    assert changed.stats()["partitions"] > 2
    cli("export", tmp_path / "changed", "--out", tmp_path / "ranks.ciff.gz", ranks=2)
    assert (tmp_path / "ranks.ciff.gz").read_bytes() == (tmp_path / "plain.ciff.gz").read_bytes()
    monkeypatch.setattr(lists, "_POSTINGS_AT_ONCE", 100)
    monkeypatch.setattr(lists, "_ENTRIES_AT_ONCE", 200)
    monkeypatch.setattr(ranges, "_POSTINGS_A_RANGE", 300)
    export(changed, tmp_path / "pieces.ciff")
    assert (tmp_path / "pieces.ciff").read_bytes() == gzip.decompress((tmp_path / "plain.ciff.gz").read_bytes())


def test_an_index_with_nothing_left_and_an_output_among_its_files(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": "a", "text": "word"}, {"docno": "b", "text": ""}])
    for docno, left in ("a", 1), ("b", 0):
        index.delete(docno)
        assert export(index, tmp_path / "out.ciff") == (0, left)
    with pytest.raises(testbed.UserError, match="could replace"):
        export(index, tmp_path / "index" / "manifest.json")
