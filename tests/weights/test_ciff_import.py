"""CIFF files come from our own export, and from the CIFF toolkit, which uses Google's protocol buffers."""

import random
from collections import Counter
from itertools import pairwise

import generate
import pytest
from ciff_toolkit.ciff_pb2 import DocRecord, Header, Posting, PostingsList
from ciff_toolkit.write import CiffWriter

import testbed
from testbed.ecosystem.ciff import export
from testbed.errors import UserError
from testbed.formats.documents.ciff import spill
from testbed.text.stemmers import stem_words


def write(path, lists, records, **totals):
    """Each list is a term and its (gap, tf) pairs, and each record a number, a docno and a length."""
    with CiffWriter(path) as writer:
        writer.write_header(Header(version=1, num_postings_lists=len(lists), num_docs=len(records), **totals))
        writer.write_postings_lists(
            PostingsList(term=term, df=len(pairs), postings=[Posting(docid=gap, tf=tf) for gap, tf in pairs])
            for term, pairs in lists
        )
        writer.write_documents(DocRecord(docid=n, collection_docid=docno, doclength=size) for n, docno, size in records)
    return path


@pytest.mark.parametrize("options", [{}, {"language": "fr"}, {"case": "keep", "stem": "none"}])
def test_an_exported_index_gives_the_same_runs(tmp_path, options, monkeypatch):
    monkeypatch.setattr(spill, "_BUCKET", 50)
    documents = [*generate.documents(3, 400), {"docno": "été", "text": "Économies were RISING"}]
    index = testbed.build(tmp_path / "index", documents, **options)
    export(index, tmp_path / "index.ciff.gz")
    again = testbed.build(tmp_path / "again", tmp_path / "index.ciff.gz", memory="64K")
    again.check()
    topics = generate.topics(4, 10) | {"x": "The Économies rises"}
    for settings in ({}, {"model": "dirichlet"}, {"feedback": "rm3"}, {"case": "fold"}):
        assert again.run(topics, **settings) == index.run(topics, **settings)
    export(again, tmp_path / "again.ciff.gz")
    assert (tmp_path / "again.ciff.gz").read_bytes() == (tmp_path / "index.ciff.gz").read_bytes()


def test_whole_weights_go_through_ciff_and_fractions_are_refused(weighted, vectors, topics, tmp_path):
    if any(weight % 1 for weight in vectors[-1]["vector"].values()):
        with pytest.raises(UserError, match="only whole weights"):
            export(weighted, tmp_path / "file")
        return
    export(weighted, tmp_path / "file")
    again = testbed.build(tmp_path / "again", tmp_path / "file")
    assert again.run(topics | {"x": "##s Rain"}) == weighted.run(topics | {"x": "##s Rain"})


def test_the_files_lengths_outlast_changes(tmp_path):
    lists = [("", [(0, 1)]), ("rain", [(0, 2), (1, 0), (1, 5)]), ("a\nb", [(1, 1)])]
    index = testbed.build(
        tmp_path / "index", write(tmp_path / "a.ciff", lists, [(0, "a", 40), (1, "b", 7), (2, "c", 0)])
    )
    index.add([{"id": "d", "vector": {"rain": 0.5}}])
    index.compact()
    index.check()
    assert dict(zip(*index.documents(), strict=True)) == {"a": 40, "b": 7, "c": 5, "d": 0.5}
    assert list(index.vocabulary().terms) == ["rain"]
    assert index.run({"1": "rain"}, model="impact")["1"] == [("c", 5), ("a", 2), ("d", 0.5)]
    export(testbed.build(tmp_path / "french", [{"docno": "e", "text": "pluie"}], language="fr"), tmp_path / "fr.ciff")
    with pytest.raises(UserError, match="made with --case fold --stem french"):
        index.add(tmp_path / "fr.ciff")


@pytest.mark.parametrize("stem", ["lucene", "porter", "english", "none", "pieces"])
def test_the_terms_of_another_engine_show_how_to_read_topics(root, tmp_path, stem):
    words = list(Counter(filter(str.isalpha, (root / "demo" / "train.sgml").read_text().lower().split())))
    words += ["technology", "😀"]
    terms = {"none": words, "pieces": [*words, "##ing"]}.get(stem) or stem_words(stem, words)
    path = write(tmp_path / "a.ciff", [(term, [(0, 1)]) for term in set(terms)], [(0, "a", 9)])
    expected = {"lucene": "dai technolog", "porter": "dai technologi", "english": "day technolog"}
    expected |= {"none": "days technology", "pieces": "Days, technology"}
    assert testbed.build(tmp_path / "index", path).analyze("Days, technology") == expected[stem].split()
    assert testbed.build(tmp_path / "exact", path, case="exact").analyze("the Days,") == ["the", "Days,"]


def test_the_lucene_stemmer_gives_anserinis_stems():
    """These are from the default analyzer of Anserini 2.4.0."""
    pairs = """
        us us, is is, technologies technolog, ecology ecolog, biology biologi, possibly possibl, assembly assembl,
        ably abli, probably probabl, trekking trek, revved rev, running run, days dai"""
    words, stems = map(list, zip(*map(str.split, pairs.split(",")), strict=True))
    assert stem_words("lucene", words) == stems


def test_documents_may_come_in_any_order_and_with_gaps(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(spill, "_BUCKET", 50)
    choose = random.Random(2)
    numbers = [*sorted(choose.sample(range(1, 3000), 900)), 4000]
    lists = [("rain", [(after - before, after) for before, after in pairwise([0, *numbers])])]
    records = choose.sample([(number, f"d{number}", 2 * number) for number in [0, *numbers]], 902)
    path = write(tmp_path / "a.ciff", lists, records, total_docs=4000, total_postings_lists=7)
    index = testbed.build(tmp_path / "index", path, memory="64K")
    assert dict(zip(*index.postings("rain"), strict=True)) == {f"d{number}": number for number in numbers}
    assert dict(zip(*index.documents(), strict=True)) == {docno: length for _, docno, length in records}
    assert "has only 1 of its collection's 7 terms" in caplog.text


@pytest.mark.parametrize(
    ("lists", "records", "message"),
    [
        ([("a", [(2, 1)])], [(0, "x", 1), (1, "y", 1)], "has no record"),
        ([("a", [(3, 1)])], [(0, "x", 1), (1, "y", 1)], "out of range"),
        ([("a", [(0, 1)])], [(0, "x", 1), (3, "y", 1)], "out of range"),
        ([("a", [(1, 1), (0, 1)])], [(0, "x", 1), (1, "y", 1)], "repeated"),
        ([("a", [(0, -1)])], [(0, "x", 1)], "frequency that is not from 0"),
        ([("a", [(0, 1)]), ("a", [(0, 1)])], [(0, "x", 1)], "'a' comes twice"),
        ([("a", [(0, 1)])], [(0, "x", 1), (0, "y", 1)], "the same number"),
        ([("a", [(0, 1)])], [(0, "x", 1), (1, "", 1)], "record 2: this document has no docno"),
        ([("a", [(0, 1)])], [(0, "x", 1), (1, "x", 1)], "record 1 and again at .*record 2"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, lists, records, message):
    with pytest.raises(UserError, match=message):
        testbed.build(tmp_path / "index", write(tmp_path / "bad.ciff", lists, records))


def test_a_damaged_file_gives_an_error_or_a_sound_index(tmp_path):
    lists = [(term, [(0, 3), (1, 200), (1, 1)]) for term in ("rain", "été", "snow")]
    whole = write(tmp_path / "a.ciff", lists, [(number, f"d{number}", 9) for number in range(3)]).read_bytes()
    for cut in [*(whole[:size] for size in range(1, len(whole), 7)), whole + whole]:
        (tmp_path / "a.ciff").write_bytes(cut)
        with pytest.raises(UserError, match="cannot be read as CIFF"):
            testbed.build(tmp_path / "index", tmp_path / "a.ciff")
    choose, built = random.Random(1), 0
    for at in range(len(whole)):
        (tmp_path / "a.ciff").write_bytes(whole[:at] + choose.randbytes(1) + whole[at + 1 :])
        try:
            index = testbed.build(tmp_path / "index", tmp_path / "a.ciff", overwrite=True)
        except UserError:
            continue
        index.check()
        built += 1
    assert 0 < built < len(whole)
