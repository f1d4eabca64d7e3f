"""The benchmark's harness. No test here depends on a time."""

import json
import os
import sys

import pytest
from click.testing import CliRunner

from scripts.bench import corpora, engines, own_corpus, sections
from scripts.bench.__main__ import main
from scripts.bench.bench import Bench, Settings
from scripts.bench.documents import read_documents
from scripts.bench.engines.base import UnavailableError
from scripts.bench.queries import Form
from scripts.bench.rows import Row
from scripts.bench.timing import enter
from scripts.bench.workloads import OwnWorkloads, SampledWorkloads

TABLE = """\
docno,title,text,author
1,Harbour strike,"Dockers left the harbour, and grain waits.",Müller
2,,Strike harbour pay talks resume after one long and bitter week of delay.,
3,Grain,Grain prices fall.,
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "news.csv").write_text(TABLE)
    return tmp_path / "news.csv"


@pytest.fixture
def topics(tmp_path):
    (tmp_path / "topics.tsv").write_text("1\tThe harbour strike\n2\tgrain, grains\n3\tharbour strike in 1990\n")
    return tmp_path / "topics.tsv"


def bench_on(source, topics, *names, rebuild=()):
    settings = Settings(source.parent, names, rebuild, OwnWorkloads(topics, None, "utf-8"), 1)
    return Bench(own_corpus.convert([source], "utf-8", source.parent), settings)


def test_the_peers_get_all_the_text_of_a_users_documents(source, tmp_path):
    first, second, _ = read_documents(own_corpus.convert([source], "utf-8", tmp_path).folder)
    assert first == ("1", "Harbour strike", "Dockers left the harbour, and grain waits.\n\nMüller")
    assert second[:2] == ("2", "")


def test_changed_documents_make_a_new_corpus(source, tmp_path):
    own_corpus.convert([source], "utf-8", tmp_path)
    source.write_text(f"{TABLE}4,Coal,Mines close.,\n")
    assert len(list(read_documents(own_corpus.convert([source], "utf-8", tmp_path).folder))) == 4


def test_queries_lose_stop_words_numbers_and_repeats(topics):
    assert OwnWorkloads(topics, None, "utf-8").ranked("topics").spell({}) == ["harbour strike", "grains"]


def test_the_default_collection_has_titles_and_its_queries_phrases(tmp_path):
    corpus = corpora.synthesize("300K", tmp_path)
    workloads, text = SampledWorkloads(corpus.folder), corpus.files[0].read_text()
    assert corpus.has_titles
    phrases = workloads.pairs("web", Form.PHRASE).spell({})
    assert len(phrases) == 1000 and all(f"{phrase} " in text for phrase in phrases)
    assert max(map(len, workloads.ranked("titles").queries)) == 3 < min(map(len, workloads.ranked("long").queries))


def test_a_missing_peer_and_an_unfit_section_are_skipped_with_the_reason(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tantivy", None)
    monkeypatch.delitem(sys.modules, "scripts.bench.engines.tantivy_engine", raising=False)
    monkeypatch.setattr("logging.Logger.setLevel", lambda *_: None)  # Other tests read the notes.
    options = ["--work", str(tmp_path), "--synthetic", "20K", "--engines", "testbed,tantivy", "--only", "changes"]
    printed = CliRunner().invoke(main, options, catch_exceptions=False).stdout
    assert "tantivy is not installed" in printed and "skipped: it needs 100 SGML files" in printed


def test_the_ratio_is_against_the_right_column():
    figures = {"testbed": 2.0, "slow": 10.0, "fast": 3.0}
    assert (Row("", figures).peer, Row("", figures).lead) == ("fast", 1.5)
    assert Row("", figures, against="slow").lead == 5
    assert Row("", figures, against="skipped").lead is None
    assert (Row("", figures, baseline="slow").cost, Row("", figures, baseline="slow").lead) == (0.2, None)


def test_features_are_timed_beside_one_rescoring(source, topics):
    rows = list(sections.load("features").rows(bench_on(source, topics, "testbed")))
    assert [(set(row.figures), row.baseline) for row in rows] == [({"testbed", "one rescoring"}, "one rescoring")] * 2


def test_lucene_is_skipped_without_java(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(UnavailableError, match="JAVA_HOME"):
        engines.load("lucene").prepare(tmp_path)


@pytest.mark.mpi
def test_an_index_is_kept_until_its_engine_changes_or_a_rebuild_is_asked(source, topics, monkeypatch, capsys):
    def builds(**options):
        bench = bench_on(source, topics, "testbed", **options)
        assert bench.index("testbed") == bench.index("testbed")
        return capsys.readouterr().err.count("Building")

    assert [builds(), builds(), builds(rebuild=("testbed",))] == [1, 0, 1]
    monkeypatch.setattr(engines.load("testbed"), "version", lambda: "edited")
    assert [builds(), builds()] == [1, 0]


@pytest.mark.mpi
def test_the_command_runs_on_a_users_collection_alone(python, root, source, topics, tmp_path):
    options = ["--shared", tmp_path / "absent", "--work", tmp_path / "work", "--source", source, "--topics", topics]
    options += ["--only", "search,titles", "--engines", "testbed,lucene", "--repeats", 1]
    printed = python("-m", "scripts.bench", *options, cwd=root, env={"JAVA_HOME": str(tmp_path)}).stdout
    assert "Skipped lucene" in printed
    (results,) = (tmp_path / "work" / "results").iterdir()
    (corpus,) = json.loads(results.read_text())["corpora"].values()
    search, titles = corpus["tables"].values()
    assert [row["work"] for row in search] == ["topics, k = 1000", "topics, k = 10"]
    assert [row["overlaps"] for row in titles] == [{"run": 1}, {"run": 1}]


EXPECTED = {
    Form.RANKED: {"1", "2"},
    Form.DEPENDENCE: {"1", "2"},
    Form.BM25F: {"1", "2"},
    Form.PHRASE: {"1"},
    Form.AND: {"1", "2"},
    Form.AND_NOT: set(),
    Form.NEAR: {"1", "2"},
}


@pytest.mark.parametrize("name", [pytest.param("testbed", marks=pytest.mark.mpi), *engines.NAMES[1:]])
def test_every_engine_finds_the_same_documents(name, source, topics, tmp_path, monkeypatch):
    adapter = pytest.importorskip(f"scripts.bench.engines.{name}_engine", reason="it needs the extra [bench]")
    if name == "lucene":
        if "LUCENE_JARS" not in os.environ:
            pytest.skip("name a folder of Lucene's jars in LUCENE_JARS, and a JDK in JAVA_HOME")
        monkeypatch.setattr(adapter, "FIRST_WARMING_SECONDS", 0)
        monkeypatch.setattr(adapter, "WARMING_SECONDS", 0)
        adapter.ENGINE.prepare(tmp_path)
    with bench_on(source, topics, name) as bench:
        for form in adapter.ENGINE.forms:
            entrants = enter(bench, [name], bench.workloads.pairs("topics", form), 1000)
            found = [set(search.top_docnos(search.answer(calls[0]), 0)) for search, calls in entrants]
            assert found and all(docnos == EXPECTED[form] for docnos in found), form
