from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import testbed

ODD = "<i>&$x$"
TOPICS = {ODD: "heron", "2": "heron marsh"}
QRELS = {ODD: {"<b>": 1}, "2": {"plain": 1}}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = [
        {"docno": "<b>", "title": "<u>Birds</u> & more", "text": "If a < b, the heron waits."},
        {"docno": "plain", "title": "Wetlands", "text": "A heron stood in the wide marsh all day long, as herons do."},
    ]
    return testbed.build(tmp_path_factory.mktemp("notebook") / "ix", documents, store_text=True)


def shown(result):
    """Return the rows of the first table, and the whole. Text that had become markup would not parse."""
    whole = ElementTree.fromstring(f"<div>{result._repr_html_().replace('<br>', '<br/>')}</div>")
    assert not whole.findall(".//i") and not whole.findall(".//u")
    return [["".join(cell.itertext()) for cell in row] for row in whole.find(".//table")], whole


def test_a_run_shows_its_first_results():
    run = testbed.read_run({f"{ODD}{topic}": [f"<i>{rank}" for rank in range(100)] for topic in range(100)})
    rows, whole = shown(run)
    assert rows[:2] == [["qid", "rank", "docno", "score"], [f"{ODD}0", "1", "<i>0", "100"]] and len(rows) == 17
    assert "100 topics, 10,000 results" in whole.findtext(".//p")
    assert shown(testbed.read_run({}))[0] == rows[:1]


def test_search_results_show_titles_and_marked_sentences(index):
    rows, whole = shown(index.search("waits"))
    assert rows[1][:2] == ["1", "<b>"] and rows[1][3:] == ["<u>Birds</u> & more", "If a < b, the heron waits."]
    assert [bold.text for bold in whole.iter("b")] == ["waits"]


def test_figures_and_comparisons_show_as_tables(index):
    good, bad = {ODD: ["<b>"], "2": ["plain"]}, {ODD: ["plain", "<b>"], "2": ["<b>"]}
    rows, _ = shown(testbed.evaluate(QRELS, bad, ["num_ret", "RR@10"]))
    assert rows == [["measure", "all"], ["num_ret", "3"], ["RR@10", "0.2500"]]
    comparison = testbed.compare(QRELS, {ODD: bad, "good": good}, "map")
    rows, whole = shown(comparison)
    assert rows == [["run", "map"], [ODD, "0.2500"], ["good", "1.0000"]] and whole.findtext(".//b") == "1.0000"
    assert [line.get_label() for line in comparison.plot().axes[0].lines] == [ODD, "good"]
    assert [bar.get_height() for bar in comparison.plot(run="good").axes[0].patches] == [1, 0.5]


def test_a_sweep_shows_its_best_points_and_its_plot_needs_no_file(index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweep = testbed.sweep(index, TOPICS, QRELS, {"b": "0:1:0.04"})
    rows, whole = shown(sweep)
    assert rows[1] == [str(sweep.best["b"]), f"{sweep.best_score:.4f}"] and len(rows) == 21
    assert "best 20 of 26 points" in whole.findtext(".//p")
    plot = sweep.plot()
    assert isinstance(plot, Figure) and plot._repr_png_().startswith(b"\x89PNG") and not list(tmp_path.iterdir())
    assert plot.axes[0].lines[0].get_ydata().tolist() == sweep.scores.tolist()
