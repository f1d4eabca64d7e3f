import base64
import csv
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import testbed
from testbed.cli import compare as compare_command
from testbed.cli import eval as eval_command
from testbed.experiments.comparison.significance import holm

AWKWARD = ["=1+1", "<script>alert(1)</script>", r"_$\frac$ 50% & [x] 東京"]


def judged_runs(topics, names, seed=0):
    rng = np.random.default_rng(seed)
    qrels = {str(topic): {f"d{number}": 1 for number in range(5)} for topic in range(topics)}
    runs = {
        name: {topic: {f"d{at}": rng.random() + 0.08 * skill * (at < 5) for at in range(30)} for topic in qrels}
        for skill, name in enumerate(names)
    }
    return qrels, runs


@pytest.fixture
def files(tmp_path):
    """Average precision is (1, 1/2, 1/2) for the first run and (1/2, 1, 1/2) for the second."""
    (tmp_path / "qrels").write_text("1 0 a 1\n2 0 a 1\n3 0 a 1\n")
    for name, tops in {"first": "axx", "second": "xax"}.items():
        lines = [f"{at} Q0 {doc} 1 {int(doc == top)} t\n" for at, top in enumerate(tops, 1) for doc in "ax"]
        (tmp_path / name).write_text("".join(lines))
    return [tmp_path / name for name in ("qrels", "first", "second")]


@pytest.mark.parametrize(("topics", "tolerance"), [(2, 1e-12), (11, 1e-12), (40, 0.012)])
def test_p_values_are_scipys(topics, tolerance):
    comparison = testbed.compare(*judged_runs(topics, "abc"), ["map", "P.5"])
    for (run, measure), contrast in comparison.contrasts.items():
        ours, base = (np.array(list(comparison.figures[name].per_topic[measure].values())) for name in (run, "a"))
        permuted = stats.permutation_test(
            (ours, base),
            lambda x, y, axis: np.round(np.mean(x - y, axis=axis), 12),
            permutation_type="samples",
            n_resamples=50_000,
            random_state=1,
        )
        assert contrast.p_rand == pytest.approx(permuted.pvalue, abs=tolerance)
        if np.ptp(ours - base) > 1e-9:
            assert contrast.p_t == pytest.approx(stats.ttest_rel(ours, base).pvalue)
        assert contrast[1:4] == ((ours > base).sum(), (ours == base).sum(), (ours < base).sum())


def test_holm_steps_down_within_each_measure():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    contrasts = testbed.compare(*judged_runs(30, "abc"), ["map", "P.5"]).contrasts
    least = min(contrasts["b", "map"], contrasts["c", "map"], key=lambda contrast: contrast.p_t)
    assert least.p_t_holm == pytest.approx(2 * least.p_t)


def test_the_seed_alone_decides_the_resamples():
    qrels, runs = judged_runs(40, "abc")
    p = testbed.compare(qrels, runs, "map").contrasts["b", "map"].p_rand
    del runs["c"]
    assert testbed.compare(qrels, runs).contrasts["b", "map"].p_rand == p
    assert testbed.compare(qrels, runs, seed=1).contrasts["b", "map"].p_rand != p


@pytest.mark.parametrize("topics", [1, 30])
def test_identical_runs_and_single_topics_have_p_values(topics, recwarn):
    qrels, runs = judged_runs(topics, "ab")
    comparison = testbed.compare(qrels, runs | {"same": runs["a"]})
    assert comparison.contrasts["same", "map"] == (0, 0, topics, 0, 1, 1, 1, 1)
    assert np.isfinite(list(comparison.contrasts.values())).all() and not recwarn


def test_names_stay_text(tmp_path):
    comparison = testbed.compare(*judged_runs(5, AWKWARD), "map")
    assert [row["run"] for row in csv.DictReader(io.StringIO(comparison.table("csv")))] == ["'=1+1", *AWKWARD[1:]]
    assert r"\_\$\textbackslash{}frac\$ 50\% \& {[}x{]}" in comparison.table("latex")
    assert r"\<script\>" in comparison.table("markdown")

    comparison.report(tmp_path / "report.html")
    page, parser, tags, texts = (tmp_path / "report.html").read_text(), HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(page)
    assert "script" not in tags and set(AWKWARD) <= set(texts) and "http:" not in page
    curves, *differences = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    drawn = [text.strip() for text in ElementTree.fromstring(base64.b64decode(curves)).itertext()]
    assert set(AWKWARD) <= set(drawn) and len(differences) == 2


def test_runs_are_told_apart(files, tmp_path):
    qrels, first, second = files
    (tmp_path / "old").mkdir()
    twin = tmp_path / "old" / "first"
    twin.write_text(second.read_text())
    names = list(testbed.compare(qrels, [first, twin, second, second], baseline=str(second)).figures)
    assert names == ["second", str(first), str(twin), "second (2)"]
    twin.write_text("9 Q0 a 1 1 t\n")
    with pytest.raises(testbed.UserError, match=r"old/first: .* no topic in common"):
        testbed.compare(qrels, [first, twin])
    with pytest.raises(testbed.UserError, match="not a mean over topics"):
        testbed.compare(qrels, [first], "gm_map")


def test_an_input_is_not_overwritten(files):
    before = files[2].read_text()
    with pytest.raises(testbed.UserError, match="input"):
        testbed.compare(files[0], files[1:]).report(files[2])
    assert files[2].read_text() == before


@pytest.mark.mpi
def test_the_command_needs_no_numba_and_speaks_once(python, cli, files, tmp_path):
    done = python("-X", "importtime", "-m", "testbed", "compare", *files, "-m", "map")
    assert "numba" not in done.stderr and "matplotlib" not in done.stderr
    assert done.stdout.splitlines()[2].split() == ["map", "second", "0.6667", "+0.0000", *"111", *["1.0000"] * 4]
    assert cli("compare", *files, "-m", "map", "--report", tmp_path / "r.html", ranks=2).stdout == done.stdout
    assert "<img" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("command", "option", "name"),
    [
        (compare_command, "--out", "table.pdf"),
        (compare_command, "--out", "table.xlsx.gz"),
        (compare_command, "--report", "report.pdf"),
        (eval_command, "--out", "figures.csv"),
    ],
)
def test_a_suffix_of_another_format_is_refused_before_the_work(tmp_path, command, option, name):
    with pytest.raises(testbed.UserError, match="cannot be written as"):
        command.command.main(["no-qrels", "no-run", option, str(tmp_path / name)], standalone_mode=False)


def test_a_suffix_that_names_no_format_gets_text(files, tmp_path):
    comparison = testbed.compare(files[0], files[1:])
    comparison.write(tmp_path / "bm25.b=0.3")
    assert (tmp_path / "bm25.b=0.3").read_text() == comparison.table("text") + "\n"
    with pytest.raises(testbed.UserError, match=r"\.html"):
        comparison.report(tmp_path / "report.md")
