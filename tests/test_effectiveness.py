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
def test_bm25_is_as_good_as_anserinis_and_the_preset_is_better(collections, tmp_path, name):
    *files, settings, anserini = CASES[name]
    documents, topics, qrels = (collections / name / file for file in files)
    index = testbed.build(tmp_path / "index", documents)
    texts = testbed.read_topics(topics, **settings)
    judged = {topic: texts[topic] for topic in testbed.read_qrels(qrels)}
    for preset, least in ((None, 0.98), ("best", 1.03 if name == "reuters-routing" else 1.15)):
        assert testbed.evaluate(qrels, index.run(judged, preset=preset), ["map"])["map"] >= least * anserini
