"""A user's model is compiled, yet fails as it would in Python: at the user's line, and never by a crash."""

import os
import signal
import subprocess
import sys
import textwrap

import generate
import pytest

import testbed
from testbed.engine.statistics import collection_scan

HEADER = """import math
import numba
import numpy as np
TABLE = np.arange(1.0, 6.0)
def look_up(at):
    return TABLE[int(at)]
def descend(depth):
    return 1.0 if depth == 0 else descend(depth - 1)
def apply(function, value):
    return function(value)
@numba.njit("int64(float64)")
def third(value):
    return value / 3
def f(tf, doc, term, collection):
"""
BODY_LINE = HEADER.count("\n") + 1


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    texts = ["tea", "tea tea milk", "tea " + "milk " * 20, "sugar"]
    documents = [{"docno": f"d{number}", "text": text} for number, text in enumerate(texts)]
    return testbed.build(tmp_path_factory.mktemp("faulty") / "index", documents)


def model_file(folder, body):
    (folder / "m.py").write_text(HEADER + textwrap.indent(body, "    ") + "\n")
    return f"{folder}/m.py:f"


@pytest.mark.parametrize(
    ("body", "line", "error"),
    [
        ("return TABLE[int(doc.length)]", BODY_LINE, "IndexError"),
        ("return TABLE[21 if doc.length == 21 else 0]", BODY_LINE, "IndexError"),
        ("return TABLE[10**10 if doc.length == 21 else 0]", BODY_LINE, "IndexError"),
        ("return TABLE[-int(doc.length)]", BODY_LINE, "IndexError"),
        ("return look_up(doc.length)", 6, "IndexError"),
        ("return (1.0, 2.0)[int(tf)]", BODY_LINE, "IndexError"),
        ("return 10 // int(tf - 1)", BODY_LINE, "ZeroDivisionError"),
        ("return 10 % int(tf - 1)", BODY_LINE, "ZeroDivisionError"),
        ("return int(math.log(tf - 1))", BODY_LINE, "ValueError"),
        ("return math.floor(1 / (tf - 1))", BODY_LINE, "ZeroDivisionError"),
        ("return round(1 / (tf - 1))", BODY_LINE, "ZeroDivisionError"),
        ("return divmod(10, int(tf - 1))[0]", BODY_LINE, "ZeroDivisionError"),
        ("return apply(lambda at: TABLE[int(at - 2) * 10**9], tf)", BODY_LINE, "IndexError"),
        ("return descend(tf - 2)", 8, "RecursionError"),
        ("assert doc.length < 10\nreturn tf", BODY_LINE, "AssertionError"),
    ],
)
def test_an_error_names_the_users_line(index, tmp_path, body, line, error):
    with pytest.raises(testbed.UserError, match=f"m.py:{line}: {error}"):
        index.run(["tea"], model=model_file(tmp_path, body))
    assert len(index.run(["tea"], model="dph")["1"]) == len(index.run(["tea"])["1"]) == 3


def test_what_stays_in_bounds_works(index, tmp_path):
    model = model_file(tmp_path, "return TABLE[int(doc.length)] * descend(tf) + 7 // int(tf)")
    assert index.run(["sugar"], model=model)["1"] == [("d3", 9)]


@pytest.mark.parametrize(
    ("body", "score"),
    [
        ("return apply(lambda one: one.length, doc)", 21),
        ("return apply(lambda one: one.distinct, doc)", 2),
        ("return getattr(doc, 'max_tf')", 20),
        ("return doc[1] if tf == 1 else 0.0", 2),
        ("return np.ones(int(doc.length)).sum() + sum([step for step in range(3)])", 24),
        ("return third(doc.length + 1)", 7),
        ("return apply(lambda name: 5.0 if name == 'log' else 1.0, 'log')", 5),
        ("return 1.0 if isinstance(tf, int) else round(doc.length / 8, 1)", pytest.approx(2.6)),
        ("return min(np.float64(1) / (tf - 1), 2.0) + doc.length // 10", 4),
    ],
)
def test_unusual_models_get_the_right_statistics(index, tmp_path, body, score):
    assert dict(index.run(["tea"], model=model_file(tmp_path, body))["1"])["d2"] == score


def test_a_models_file_may_have_the_name_of_a_library(index, tmp_path):
    (tmp_path / "random.py").write_text("def f(tf, doc, term, collection): return 8 / doc.length")
    assert index.run(["sugar"], model=f"{tmp_path}/random.py:f")["1"] == [("d3", 8)]


def test_the_screen_does_not_send_a_loop_round_for_ever(index):
    @testbed.weighting(monotone=True)
    def harmonic(tf, doc, term, collection):
        total, step = 0.0, 1.0
        while step <= tf:
            total, step = total + 1 / step, step + 1
        return total

    harmonic.field_frequency(lambda tf, field, doc, collection: tf)
    assert index.run(["tea"], model=harmonic, k=1)["1"] == [("d1", 1.5)]


def test_a_table_need_not_cover_lengths_that_only_the_screen_tries(index, tmp_path):
    file = model_file(tmp_path, "return tf / TABLE[int(doc.length)]")
    (tmp_path / "m.py").write_text(
        (tmp_path / "m.py").read_text() + "import testbed\nf = testbed.weighting(monotone=True)(f)"
    )
    assert index.run(["sugar"], model=file)["1"] == [("d3", 0.5)]


@pytest.mark.parametrize("hook", ["norm", "addend"])
def test_hooks_are_checked(index, hook):
    model = testbed.weighting(lambda tf, doc, term, collection: tf)
    getattr(model, hook)(lambda doc, collection: (1.0, 2.0, 3.0, 4.0)[int(doc.length)])
    with pytest.raises(testbed.UserError, match=f"IndexError(.|\n)*no finite {hook} for the document d2"):
        index.run(["tea"], model=model)


@pytest.mark.parametrize(
    ("hook", "function"),
    [
        ("occurrence", lambda place, doc: 3.0 if place.field == "title" else 1.0),
        ("occurrence", lambda place, doc: 3.0 if place.field in ("title", "head") else 1.0),
        ("field_frequency", lambda tf, field, doc, collection: 3 * tf if field == "title" else tf),
        ("positions", lambda matches, doc, collection: 1.0 if matches.term[0] != "tea" else 0.0),
    ],
    ids=["equal", "among", "field", "term"],
)
def test_a_field_or_a_term_is_not_compared_with_a_name(index, hook, function):
    model = testbed.weighting(lambda tf, doc, term, collection: tf)
    getattr(model, hook)(function)
    with pytest.raises(testbed.UserError, match=f"py:{function.__code__.co_firstlineno}: .* a number with text"):
        index.run(["tea"], model=model)


def test_ctrl_c_stops_a_model_that_loops(index, tmp_path):
    """The model is run once on a term for which it ends, so that the signal cannot arrive while it is compiled."""
    model = model_file(tmp_path, "while term.df == 3:\n    tf += 1\nreturn tf")
    script = f"""
import signal, testbed
signal.signal(signal.SIGINT, signal.default_int_handler)
index = testbed.open({str(index.paths[0])!r})
index.run(["sugar"], model={model!r})
try:
    print("ready", flush=True)
    index.run(["tea"], model={model!r})
except KeyboardInterrupt:
    print(len(index.run(["tea"])["1"]))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            os.kill(process.pid, signal.SIGINT)
            assert process.communicate(timeout=120)[0] == "3\n"
        finally:
            process.kill()


def test_a_terms_max_tf_is_not_taken_for_a_documents(index, monkeypatch):
    def share(count, statistics):
        return count / statistics.max_tf

    monkeypatch.setattr(collection_scan, "document_counts", None)
    model = testbed.weighting(monotone=True)(lambda tf, doc, term, collection: share(tf, term))
    assert index.run(["tea"], model=model)["1"] == [("d1", 1), ("d2", 0.5), ("d0", 0.5)]
    monkeypatch.undo()
    run = index.run(["tea"], model=lambda tf, doc, term, collection: share(tf, doc))
    assert run["1"] == [("d1", 1), ("d0", 1), ("d2", pytest.approx(1 / 20))]


def test_query_weights_see_the_mean_number_of_distinct_terms(index):
    model = testbed.weighting(lambda tf, doc, term, collection: 1.0)
    model.query_weights(lambda counts, terms, collection: [collection.mean_distinct] * len(counts))
    assert index.run(["sugar"], model=model)["1"] == [("d3", (1 + 2 + 2 + 1) / 4)]


def test_a_sweep_gives_a_model_real_columns(tmp_path, python):
    """Without optimisation, the loop reads every column, whether or not the model does."""
    index, _ = generate.built(tmp_path / "index", generate.documents(51, 300))
    script = f"""
import numba, testbed
index = testbed.open({str(index.paths[0])!r})
qrels = {{"1": {{index.run(["w3x"])["1"][0][0]: 1}}}}
print(testbed.sweep(index, ["w3x"], qrels, {{"b": "0.45:0.8:0.05"}}, k=2).best_score)
"""
    assert python("-c", script, env={"NUMBA_OPT": "0"}).stdout == "1.0\n"
