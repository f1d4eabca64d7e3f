"""From saved results to the published tables and chart."""

import json
import shutil

import pytest
from click.testing import CliRunner

from scripts.bench.publish import figures, tables
from scripts.bench.publish.__main__ import main
from scripts.bench.sections import bm25f
from scripts.bench.workloads import HELD_OUT, USUAL


def save_results(path, queries, peer):
    rows = [
        {"work": work, "figures": {"testbed": 2, peer: 2 * lead}, "peer": peer, "lead": lead, "cost": None}
        for work, lead in (("web, k = 10", 12.4), ("long, k = 10", 0.5))
    ]
    corpora = {"large": {"tables": {bm25f.TITLE: rows}}}
    path.write_text(json.dumps({"about": {"Queries": queries.description}, "corpora": corpora}))
    return path


def test_the_page_shows_the_saved_figures(root):
    page = (root / "docs/benchmarks.md").read_text()
    assert page.count("<!-- end -->") == len(tables.TABLES)
    assert tables.fill(page, figures.read(root / "docs/benchmarks.jsonl")) == page


def test_new_results_reach_the_page_and_the_chart(root, tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("benchmarks.md", "benchmarks.jsonl"):
        shutil.copy(root / "docs" / name, tmp_path)
    results = save_results(tmp_path / "results.json", HELD_OUT, "Lucene")
    CliRunner().invoke(main, [str(results), "--machine", "newest", "--docs", str(tmp_path)], catch_exceptions=False)
    page = (tmp_path / "benchmarks.md").read_text()
    assert "| BM25F | 0.50–12× Lucene" in page and "from the newest" in page
    assert (tmp_path / "images/speed.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("queries", "peer"), [(USUAL, "Lucene"), (HELD_OUT, "tantivy")], ids=["tuned on", "no rival"])
def test_results_that_would_flatter_are_left_out(queries, peer, root, tmp_path):
    published = figures.read(root / "docs/benchmarks.jsonl")
    assert figures.merge(published, save_results(tmp_path / "results.json", queries, peer), "newest") == published
