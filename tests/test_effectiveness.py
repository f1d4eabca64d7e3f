"""Default BM25 on the public collections, as they are, against Anserini 1.7.1's MAP at the same parameters."""

import pytest

import testbed

CASES = {
    "cranfield": ("cran.all.1400.gz", "cran.qry", "cranqrel", {"renumber": True}, 0.3049),
    "cacm": ("cacm.all.gz", "query.text", "qrels.text", {}, 0.3602),
    "vaswani": ("doc-text.trec.gz", "query-text.trec", "qrels", {}, 0.2855),
    "nfcorpus": ("corpus.jsonl.gz", "queries.jsonl", "qrels.test.tsv", {}, 0.1494),
    "reuters-routing": ("test.sgml.gz", "topics.txt", "qrels.test.txt", {"fields": "desc,con"}, 0.7279),
}


@pytest.mark.parametrize("name", CASES)
def test_bm25_is_as_good_as_anserinis(collections, tmp_path, name):
    *files, settings, anserini = CASES[name]
    documents, topics, qrels = (collections / name / file for file in files)
    run = testbed.build(tmp_path / "index", documents).run(topics, **settings)
    assert testbed.evaluate(qrels, run, ["map"])["map"] >= 0.98 * anserini
