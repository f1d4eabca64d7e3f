import json
import random
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed import UserError
from testbed.cli.main import testbed as command

A = {"1": {"a": 9.0, "b": 5.0, "c": 1.0}}
B = {"1": {"c": -2.0, "d": -4.0, "a": -10.0}}
# Without its compiler ranx gives the same figures, and starts in seconds rather than minutes.
RANX = """
import json, sys, ranx
runs, cases = json.load(sys.stdin)
runs = [ranx.Run(run) for run in runs]
json.dump([ranx.fuse(runs, **case).to_dict() for case in cases], sys.stdout)
"""


def random_run(seed, topics=6, pool=60):
    rng, docnos = random.Random(seed), [f"doc-{number * 7919:x}" for number in range(pool)]
    sizes = [1, *(rng.randint(2, pool) for _ in range(topics - 1))]
    return {
        str(topic): dict(zip(rng.sample(docnos, size), (x / 64 for x in rng.sample(range(1, 9999), size)), strict=True))
        for topic, size in enumerate(sizes)
    }


def lines_of(run):
    return [f"{topic} Q0 {docno} 0 {score} x\n" for topic in run for docno, score in run[topic].items()]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"method": "rrf:k=1"}, {"c": 1 / 4 + 1 / 2, "a": 1 / 2 + 1 / 4, "d": 1 / 3, "b": 1 / 3}),
        ({"weights": "1,2", "k": 2}, {"c": 1 / 63 + 2 / 61, "a": 1 / 61 + 2 / 63}),
        ({"method": "combsum"}, {"c": 1, "a": 1, "d": 0.75, "b": 0.5}),
        ({"method": "CombMNZ", "weights": [1, 0.5]}, {"a": 2, "c": 1, "b": 0.5, "d": 0.375}),
        ({"method": "combsum", "norm": "none"}, {"b": 5, "c": -1, "a": -1, "d": -4}),
    ],
)
def test_worked_examples(options, expected):
    assert testbed.fuse([A, B], **options)["1"] == [(docno, pytest.approx(x)) for docno, x in expected.items()]


def test_fusion_agrees_with_ranx(python, tmp_path):
    runs, weights = [random_run(seed) for seed in range(3)], [1, 0.5, 0.25]
    cases = [({"method": f"rrf:k={k}"}, {"method": "rrf", "norm": None, "params": {"k": k}}) for k in (60, 5)]
    for ours, theirs in {"min-max": "min-max", "z-score": "zmuv", "sum": "sum", "max": "max", "rank": "rank"}.items():
        cases += [({"method": f"comb{way}", "norm": ours}, {"method": way, "norm": theirs}) for way in ("sum", "mnz")]
        weighted = {"method": "wsum", "norm": theirs, "params": {"weights": weights}}
        cases.append(({"method": "combsum", "norm": ours, "weights": weights}, weighted))
    cases.append(({"method": "combmnz", "norm": "none"}, {"method": "mnz", "norm": None}))
    environment = {"NUMBA_DISABLE_JIT": "1", "IR_DATASETS_HOME": str(tmp_path)}
    answers = python("-c", RANX, input=json.dumps([runs, [theirs for _, theirs in cases]]), env=environment).stdout
    for (ours, _), expected in zip(cases, json.loads(answers), strict=True):
        fused = testbed.fuse(runs, **ours)
        assert list(fused) == list(expected)
        for topic in fused:
            assert dict(fused[topic]) == pytest.approx(expected[topic], rel=1e-6, abs=1e-9), ours


_DOCNOS = st.text("ab\0é9", min_size=1, max_size=30) | st.text("xy", max_size=2).map(lambda end: "long" * 40 + end)


@given(st.lists(st.lists(st.lists(_DOCNOS, unique=True), min_size=3, max_size=3), min_size=2, max_size=4))
def test_any_docnos_are_matched_exactly_and_ties_are_in_trec_order(rankings):
    fused = testbed.fuse([dict(enumerate(run)) for run in rankings], "rrf:k=0")
    for topic in range(3):
        sums = {}
        for run in rankings:
            for rank, docno in enumerate(run[topic], 1):
                sums[docno] = sums.get(docno, 0) + 1 / rank
        expected = sorted(((float(np.float32(x)), docno.encode()) for docno, x in sums.items()), reverse=True)
        assert fused[topic] == [(docno.decode(), x) for x, docno in expected]


def test_the_order_of_lines_and_of_runs_makes_no_difference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("testbed.formats.ranked_lists._ROWS_AT_ONCE", 100)
    # In float64, 1e20 + 1 - 1e20 depends on the order of addition.
    runs = [random_run(seed, 12) | {"99": {"x": score, "y": score}} for seed, score in enumerate([1e20, 1, -1e20])]
    outputs = set()
    for order in permutations(range(3)):
        for number in order:
            lines = lines_of(runs[number])
            random.Random(str(order)).shuffle(lines)
            Path(str(number)).write_text("".join(lines))
        arguments = ["fuse", *map(str, order), "--method", "combsum", "--norm", "none"]
        outputs.add(CliRunner().invoke(command, arguments, catch_exceptions=False).stdout)
    monkeypatch.setattr("testbed.formats.ranked_lists._ROWS_AT_ONCE", 1 << 15)
    testbed.fuse(runs, "combsum", norm="none").write("whole")
    assert outputs == {Path("whole").read_text()}
    assert list(testbed.read_run("whole")) == [*map(str, range(12)), "99"]


def test_a_topic_that_one_run_lacks_is_kept_with_a_note(caplog):
    fused = testbed.fuse([{"051": ["a", "b"], "7": ["c"]}, {51: ["b"], 100: ["d", "e"]}], "combmnz", norm="rank")
    assert dict(fused) == {"7": [("c", 1)], "51": [("b", 3), ("a", 1)], "100": [("d", 1), ("e", 0.5)]}
    assert "run 1 lacks some topics, which are fused from the other runs: 100" in caplog.text


def test_a_users_function(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "import numpy as np\n"
        "def best(scores, ranks, bonus=0.0): return np.nanmax(scores, axis=0) + bonus / np.nanmin(ranks, axis=0)\n"
        "def short(scores, ranks): return [1]\n"
        "def broken(scores, ranks): return scores[5]\n"
    )
    runs = [A | {"2": {"z": 1}}, B]
    fused = testbed.fuse(runs, f"{file}:best:bonus=2", weights=[1, 2])
    assert dict(fused) == {"1": [("c", 4), ("a", 3), ("d", 2.5), ("b", 1.5)], "2": [("z", 2)]}
    assert testbed.fuse([A, B], lambda scores, ranks: -np.nansum(ranks, axis=0))["1"][0] == ("d", -2)
    with pytest.raises(UserError, match="one finite score for each document"):
        testbed.fuse(runs, f"{file}:short")
    with pytest.raises(UserError, match=r"mine\.py:4: IndexError"):
        testbed.fuse(runs, f"{file}:broken")


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        ([A], {}, "two or more runs"),
        ("run.txt", {}, "two or more runs"),
        ([A, {"2": ["a"]}], {}, "no topic in common: run 1 has 1; run 2 has 2"),
        ([A, B], {"method": "borda"}, "choose from rrf, combsum, combmnz"),
        ([A, B], {"method": "rrf:k=-1"}, "0 or more"),
        ([A, B], {"norm": "max"}, "does not apply"),
        ([A, B], {"method": "combsum", "norm": "max"}, "not positive"),
        ([A, B], {"method": "combsum", "norm": "minmax"}, "choose from min-max"),
        ([A, {"1": {"a": float("inf"), "b": 0}}], {"method": "combsum"}, "infinite"),
        *(([A, B], {"weights": weights}, "give 2 numbers") for weights in ("1", "1,x", [1, -1], [0, 0], 2)),
        ([A, B], {"k": 0}, "1 or more"),
        ([A, B], {"weight": [1, 2]}, "did you mean weights"),
    ],
)
def test_mistakes_are_named(runs, options, message):
    with pytest.raises(UserError, match=message):
        testbed.fuse(runs, **options)


@pytest.mark.mpi
def test_ranks_print_the_run_once(cli, tmp_path):
    for name, run in {"a": A, "b": B}.items():
        (tmp_path / name).write_text("".join(lines_of(run)))
    printed = cli("fuse", "a", "b", "--method", "combsum", "-k", 2, "--tag", "both", cwd=tmp_path, ranks=2).stdout
    assert printed == "1 Q0 c 1 1 both\n1 Q0 a 2 1 both\n"


def test_a_fused_run_is_repeated_from_its_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, run in {"a": A, "b": B}.items():
        Path(name).write_text("".join(lines_of(run)))
    testbed.fuse(["a", "b"], "combmnz", weights="1,3", norm="sum", k=3, tag="both").write("fused")
    testbed.experiment("fused.json", out="again")
    assert Path("again").read_bytes() == Path("fused").read_bytes()
    Path("b").write_text("".join(lines_of(A)))
    with pytest.raises(UserError, match="Look for a change in a, b"):
        testbed.experiment("fused.json")
