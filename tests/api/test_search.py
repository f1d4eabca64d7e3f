import generate
import numpy as np
import pytest
from oracle import Oracle, as_text

import testbed
from testbed.models.registry import model_names

QUERIES = ["w0x w3x w3x w9x^-0.5", '"w0x w1x" w2x NEAR/3 w0x w1*', "(w4x OR title:w0x) NOT w2x", "NOT w0x"]
VARIANTS = [
    {},
    {"position": "ip", "proximity": "sentence:weight=0.5"},
    {"doc_length": True, "proximity": "paragraph", "phrases": True},
    {"field_weights": "title=3,text=0", "threshold": 0.3},
]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """With deletions and a second partition."""
    documents = generate.documents(3, 160)
    index, _ = generate.built(tmp_path_factory.mktemp("search") / "index", documents[:100], store_text=True)
    index.add(map(as_text, documents[100:]))
    index.delete([document["docno"] for document in documents[::5]])
    return index, Oracle([document for number, document in enumerate(documents) if number % 5])


@pytest.mark.parametrize("model", [*model_names(), "smart:scheme=Lnu.ltc", "smart:scheme=atc.atc"])
def test_explanations_add_up_and_counts_are_full(pair, model):
    index = pair[0]
    for variant in VARIANTS:
        run = index.run(dict(enumerate(QUERIES, 1)), syntax=True, model=model, **variant)
        for query, ranked in zip(QUERIES, run.values(), strict=True):
            results = index.search(query, 4, explain=True, model=model, **variant)
            assert [(hit.docno, hit.score) for hit in results] == ranked[:4]
            assert results.matches == len(ranked) > 4
            for hit in results:
                assert "adjustment" not in [part.kind for part in hit.explanation]
                assert sum(part.value for part in hit.explanation) == pytest.approx(hit.score, rel=1e-5, abs=1e-5)
                for part in hit.explanation:
                    assert part.value == pytest.approx(part.query_weight * part.weight / (part.norm or 1))


def test_what_smoothing_changes_is_its_own_part(pair):
    plain = dict(pair[0].run({"1": "w5x w9x"})["1"])
    results = pair[0].search("w5x w9x", 5, explain=True, smooth="cosine")
    for hit in results:
        *terms, last = hit.explanation
        assert sum(part.value for part in terms) == pytest.approx(plain[hit.docno], rel=1e-5)
        assert (last.kind, last.value) == ("adjustment", pytest.approx(hit.score - plain[hit.docno], abs=1e-5))
    assert results.matches == len(plain)


def test_factors_are_the_oracles(pair):
    index, oracle = pair
    [hit] = index.search("w5x^2", 1, explain=True)
    [part], doc, term = hit.explanation, oracle.docs[hit.docno], oracle.term("w5x")
    assert part[:2] + part[3:8] == ("term", "w5x", 2, doc.counts["w5x"], term.df, term.cf, doc.length)


def test_marks_fall_on_the_words_that_matched(pair):
    results = pair[0].search("żółw слово w7x", 200)
    assert len(results) > 30
    for hit in results:
        marked = [word for start, end in hit.sentence.marks for word in hit.sentence.text[start:end].split()]
        assert marked == [word for word in hit.sentence.text.rstrip(".").split() if word in ("żółw", "слово", "w7x")]
        assert marked


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    text = (
        "Prices are high. “Oil \t prices fell,” said OPEC's man in oil.\n\nGas sells at $3.50. " + "la " * 99 + "end."
    )
    documents = [{"docno": "1", "author": "", "text": text, "title": "Crude  oil\nnews"}, {"docno": "2", "text": ""}]
    return testbed.build(tmp_path_factory.mktemp("story") / "index", documents, store_text=True)


@pytest.mark.parametrize(
    ("query", "sentence"),
    [
        ("price", "**Prices** are high."),
        ("oil price", "“**Oil prices** fell,” said OPEC's man in **oil**."),
        ('"oil price"', "“**Oil prices** fell,” said OPEC's man in oil."),
        ("fell PRE/2 opec", "“Oil prices **fell**,” said **OPEC**'s man in oil."),
        ("title:oil", "Crude **oil** news"),
        ("3.50 high^-1", "Gas sells at $**3.50**."),
        ("news^0", "Prices are high."),
        ("end", "… " + "la " * 59 + "**end**."),
    ],
)
def test_the_best_sentence(story, query, sentence):
    [hit] = story.search(query)
    assert (hit.title, hit.sentence.marked()) == ("Crude oil news", sentence)


def test_an_empty_document_has_no_sentence(story):
    assert [(hit.docno, hit.sentence) for hit in story.search("NOT oil", explain=True)] == [("2", None)]


def test_syntax_can_be_turned_off(story):
    with pytest.raises(testbed.UserError, match="in the query, at column 1: this"):
        story.search("(oil")
    assert story.search("(oil", syntax=False).matches == 1


def test_a_like_document_brings_in_its_words(story):
    assert {"=opec", "=gas"} <= {term.split("^")[0] for term in story.search(like=1).query.split()}
    with pytest.raises(testbed.UserError, match="no document 7"):
        story.search("oil", like=["1", "7"])


def test_rerank_scores_exactly_the_documents_of_the_run(pair, tmp_path):
    index, oracle = pair
    first = index.run({"7": "w9x", "8": "w1x"}, k=12, model="tfidf")
    first.write(tmp_path / "first")
    again = index.run({"7": "w5x w6x", "9": "w0x"}, rerank=tmp_path / "first")
    scores = dict(oracle.search({"w5x": 1, "w6x": 1}))
    generate.assert_close(again["7"], [(docno, scores.get(docno, 0)) for docno, _ in first["7"]])
    assert 0 in dict(again["7"]).values() and again["9"] == []
    results = index.search("w5x w6x", 3, rerank=first, topic=7)
    assert ([(hit.docno, hit.score) for hit in results], results.matches) == (again["7"][:3], 12)
    assert results.query == "=w5x =w6x"
    with pytest.raises(testbed.UserError, match="--topic"):
        index.search("w5x", rerank=first)
    with pytest.raises(testbed.UserError, match="documents that the index does not: absent"):
        index.run({"7": "w5x"}, rerank={"7": {"absent": 1.0}})


def test_the_arrays_are_the_oracles(pair):
    index, oracle = pair
    docnos = sorted(oracle.docs, key=str.encode)
    assert list(zip(*index.documents(), strict=True)) == [(docno, oracle.docs[docno].length) for docno in docnos]
    terms = sorted({term for doc in oracle.docs.values() for term in doc.counts})
    assert list(zip(*index.vocabulary(), strict=True)) == [(t, *vars(oracle.term(t)).values()) for t in terms]
    matrix = [[oracle.docs[docno].counts[term] for term in terms] for docno in docnos]
    assert np.array_equal(index.vectors().to_sparse().toarray(), matrix)
    assert dict(zip(*index.vector(docnos[3]), strict=True)) == oracle.docs[docnos[3]].counts
    found = oracle.occurrences(("phrase", "w0x", "w1x"))
    assert dict(zip(*index.postings("w0x w1x"), strict=True)) == {docno: len(found[docno]) for docno in found}
    places = [(docno, *place[1:]) for docno in docnos for place in found.get(docno, ())]
    assert list(zip(*index.coordinates("w0x w1x"), strict=True)) == places


SCRIPT = """
import sys, testbed
from testbed.machine.world import world
index = testbed.open(sys.argv[1])
found = [index.search(query, 30, explain=True, model="dirichlet", proximity="sentence").to_dict()
         for query in ["w0x w3x", "w4x NOT w2x", "absent"]]
arrays = [[column.tolist() for column in table] for table in (index.documents(), index.vocabulary(), index.vectors())]
answers = repr([found, arrays, index.show(arrays[0][0][-1])])
if world().rank == world().size - 1:
    open(sys.argv[2], "w").write(answers)
"""


def test_three_ranks_give_the_same_answers(pair, python, tmp_path):
    for ranks in (None, 3):
        python("-c", SCRIPT, pair[0].paths[0], tmp_path / str(ranks), ranks=ranks)
    assert (tmp_path / "3").read_text() == (tmp_path / "None").read_text()


def test_a_passage_in_json_and_in_a_notebook(tmp_path):
    documents = [
        {"docno": "1", "text": "Calm. " + "elk " * 400 + "<b> owl " + "elk " * 400},
        {"docno": "2", "text": ""},
    ]
    index = testbed.build(tmp_path / "text", documents, store_text=True)
    results = index.search("owl OR NOT elk", passages="sentence")
    passage, none = (hit.get("passage") for hit in results.to_dict()["results"])
    assert (passage["first_word"], passage["last_word"], none) == (2, 803, None)
    assert [passage["text"][start:end] for start, end in passage["marks"]] == ["owl"]
    assert passage["text"].split()[::301] == ["…", "…"]
    assert "words 2-803" in results._repr_html_() and "&lt;b&gt;" in results._repr_html_()
    [hit] = testbed.build(tmp_path / "bare", documents).search("calm", passages="sentence")
    assert hit.to_dict()["passage"] == {"first_word": 1, "last_word": 1}
