import random

import pytest

import testbed
from testbed.reader.stored import texts


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Return an index with two partitions, many frames and a replaced document, and each docno's text."""
    rng, path = random.Random(0), tmp_path_factory.mktemp("texts") / "index"
    documents = [
        {"docno": f"d{number}", "text": " ".join(rng.choices(["snow", "żółw", "7"], k=rng.choice([1, 9, 3000])))}
        | ({"title": f"Title {number}"} if number % 3 else {})
        for number in range(500)
    ]
    index = testbed.build(path, [*documents[:300], {"docno": "d400", "text": "Replaced"}], store_text=True)
    index.add(documents[300:], replace=True)
    return index, {d["docno"]: f"{d['title']}\n\n{d['text']}" if "title" in d else d["text"] for d in documents}


def test_texts_come_in_the_order_asked_with_their_titles_first(stored):
    index, expected = stored
    docnos = [*random.Random(1).choices(list(expected), k=700), "d400"]
    assert texts(index.snapshot, docnos) == [expected[docno] for docno in docnos]
    assert texts(index.snapshot, []) == []


def test_a_missing_document_or_missing_text_is_named(stored, tmp_path):
    with pytest.raises(testbed.UserError, match="no document d500"):
        texts(stored[0].snapshot, ["d1", "d500"])
    testbed.build(tmp_path / "bare", [{"docno": "other", "title": "Only this is stored", "text": "snow"}])
    with pytest.raises(testbed.UserError, match=r"bare does not store .* --store-text"):
        texts(testbed.open([stored[0].paths[0], tmp_path / "bare"]).snapshot, ["other"])


@pytest.mark.mpi
def test_every_rank_gets_every_text(stored, python):
    index, expected = stored
    script = """
import sys, testbed
from testbed.reader.stored import texts
found = texts(testbed.open(sys.argv[1]).snapshot, [f"d{number}" for number in range(499, 0, -7)])
sys.stdout.write(f"{sum(place * len(text) for place, text in enumerate(found))} ")
"""
    total = sum(place * len(expected[f"d{number}"]) for place, number in enumerate(range(499, 0, -7)))
    assert python("-c", script, index.paths[0], ranks=3).stdout.split() == [str(total)] * 3
