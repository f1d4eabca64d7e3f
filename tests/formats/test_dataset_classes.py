"""Every class of document and query in ir_datasets. The records are made here, so nothing is downloaded."""

import re
import typing
from itertools import count
from types import SimpleNamespace

import ir_datasets
import pytest
from ir_datasets.datasets.cord19 import Cord19Doc
from ir_datasets.datasets.wapo import WapoDoc

import testbed


def classes_of(kind):
    # The registry's own look-up would warn of each data set that is deprecated.
    datasets = ir_datasets.registry._registered.values()
    return list(dict.fromkeys(getattr(dataset, f"{kind}_cls")() for dataset in datasets if dataset.has(kind)))


DOCUMENTS, QUERIES = classes_of("docs"), classes_of("queries")
WITHOUT_TEXT = {"TrecBackgroundLinkingQuery"}  # Its topics name a document, and have no words.


def make(kind, numbers):
    """Return a value of this type in which every string is two words that occur nowhere else."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is str:
        return f"w{next(numbers)}x w{next(numbers)}x"
    if kind is bytes:
        return f"<html><title>{make(str, numbers)}</title><body>{make(str, numbers)}</body></html>".encode()
    if origin is typing.Union:
        return make(arguments[0], numbers)
    if origin in (list, tuple):
        return origin(make(arguments[0], numbers) for _ in range(2))
    if hasattr(kind, "_fields"):
        return kind(*(make(kind.__annotations__[name], numbers) for name in kind._fields))
    return 0


def words_of(text):
    return sorted(re.findall(r"(?:w\d+x)+", text))


@pytest.fixture
def register(tmp_path, monkeypatch):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    monkeypatch.setattr(ir_datasets, "registry", ir_datasets.util.Registry())

    def register(**kinds):
        parts = {f"{kind}_{part}": items.__iter__ for kind, items in kinds.items() for part in ("iter", "handler")}
        ir_datasets.registry.register("made", ir_datasets.Dataset(SimpleNamespace(**parts)))
        return "irds:made"

    return register


def test_the_survey_finds_the_classes():
    assert len(DOCUMENTS) > 45 and len(QUERIES) > 40


@pytest.mark.parametrize("kind", DOCUMENTS, ids=lambda kind: kind.__name__)
def test_a_documents_default_text_is_indexed_and_nothing_else(register, tmp_path, kind):
    record = make(kind, count())._replace(doc_id="d")
    if "http_headers" in kind._fields:
        headers = "Content-Type: text/html"
        record = record._replace(
            http_headers=headers if kind.__annotations__["http_headers"] is str else headers.encode()
        )
    index = testbed.build(tmp_path / "index", register(docs=[record]), stem="none")
    for name in {"title", "headline", "page_title", "document_title"} & set(kind._fields):
        assert index.show("d").title == getattr(record, name)
    vector = index.vector("d")
    indexed = sorted(term for term, tf in zip(vector.terms, vector.tf, strict=True) for _ in range(tf))
    if hasattr(record, "default_text"):
        assert indexed == words_of(record.default_text()) != []
    else:
        assert set(indexed) >= set(words_of(" ".join(value for value in record if isinstance(value, str))))


@pytest.mark.parametrize("kind", QUERIES, ids=lambda kind: kind.__name__)
def test_a_querys_default_text_is_searched_and_nothing_else(register, tmp_path, kind):
    record = make(kind, count())._replace(query_id="1")
    index = testbed.build(tmp_path / "index", [{"docno": word, "text": word} for word in words_of(repr(record))])
    topics = register(queries=[record])
    if kind.__name__ in WITHOUT_TEXT:
        with pytest.raises(testbed.UserError, match="no topic has any text"):
            index.run(topics)
    else:
        expected = record.default_text() if hasattr(record, "default_text") else record.text
        assert sorted(docno for docno, _ in index.run(topics)["1"]) == words_of(expected) != []


def test_a_missing_title_is_not_the_word_none(register, tmp_path):
    record = make(WapoDoc, count())._replace(doc_id="d", title=None, body="owl")
    assert list(testbed.build(tmp_path / "index", register(docs=[record])).vocabulary().terms) == ["owl"]


def test_the_public_experiment_takes_a_collection_with_repeated_ids(register, root, tmp_path):
    papers = [Cord19Doc(docno, title, "", "", "") for docno, title in [("a", "Masks"), ("a", "Masks"), ("b", "Soap")]]
    formats = ir_datasets.formats
    register(docs=papers, queries=[formats.GenericQuery("1", "masks")], qrels=[formats.GenericQrel("1", "a", 1)])
    testbed.experiment(root / "experiments/public.toml", variables={"name": "made"}, out=tmp_path / "out")
    assert [docno for docno, _ in testbed.read_run(tmp_path / "out/runs/bm25.txt")["1"]] == ["a"]
