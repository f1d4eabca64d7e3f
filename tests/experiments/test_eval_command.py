import pytest


@pytest.fixture
def files(tmp_path):
    (tmp_path / "qrels").write_text("1 0 a 1\n1 0 b 1\n")
    (tmp_path / "run").write_text("1 Q0 a 1 3 t\n1 Q0 x 2 2 t\n1 Q0 b 3 1 t\n")
    (tmp_path / "run.json").write_text('{"index": {"documents": 7}}')
    return tmp_path / "qrels", tmp_path / "run"


@pytest.mark.parametrize(
    ("output", "arguments"),
    {
        "out.test": "qrels.test results.test",
        "out.test.a": "-m all_trec qrels.test results.test",
        "out.test.aq": "-m all_trec -q qrels.test results.test",
        "out.test.aqc": "-m all_trec -q -c qrels.test results.trunc",
        "out.test.aqcM": "-m all_trec -q -c -M100 qrels.test results.trunc",
        "out.test.aql": "-m all_trec -q -l2 qrels.rel_level results.test",
    }.items(),
)
def test_the_output_is_trec_evals(cli, collections, output, arguments):
    folder = collections / "trec_eval"
    expected = [line for line in (folder / output).read_text().splitlines() if not line.startswith("relstring")]
    assert cli("eval", *arguments.split(), cwd=folder).stdout.splitlines() == expected


def test_residual_scoring_and_fallout(cli, files):
    printed = cli("eval", *files, "-m", "fallout", "-m", "map", "--residual", f"{files[1]}:1").stdout
    assert printed.split() == ["map", "all", "0.5000", "fallout", "all", "0.2000"]


def test_ranks_print_once(cli, files):
    assert cli("eval", *files, "-m", "map", "-J", "-n", 2).stdout.split() == ["map", "all", "1.0000"]


def test_mistakes_are_one_line(cli, files):
    swapped = cli("eval", *files[::-1], ok=False).stderr
    assert "swapped" in swapped and swapped.count("\n") == 1
    assert "RUN:DEPTH" in cli("eval", *files, "--residual", files[1], ok=False).stderr


def test_numba_is_not_imported(python, files):
    imports = python("-X", "importtime", "-m", "testbed", "eval", *files, env={"LC_ALL": "C"}).stderr
    assert "pytrec_eval" in imports and "numba" not in imports
