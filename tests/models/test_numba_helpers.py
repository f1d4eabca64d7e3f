"""A helper that the user has given to Numba is checked like the model itself, or else refused at its line."""

import pytest

import testbed

HEADER = """import collections, ctypes, numba, numba.experimental, numba.extending
import numpy as np
TABLE = np.arange(1.0, 6.0)
"""
HELPER = "def helper(at):\n    return TABLE[int(at) ** 7]\n"
DECORATORS = [
    "numba.njit",
    "numba.njit('float64(int64)', boundscheck=False)",
    "numba.njit(inline='always')",
    "numba.vectorize",
    "numba.vectorize(['float32(float32)', 'float64(float64)'])",
    "numba.cfunc('float64(float64)')",
    "numba.extending.register_jitable",
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = [{"docno": "short", "text": "sugar"}, {"docno": "long", "text": "tea " + "milk " * 20}]
    return testbed.build(tmp_path_factory.mktemp("helpers") / "index", documents)


def write_model(folder, definitions, expression):
    """Return the model's name and its last line's number."""
    text = f"{HEADER}{definitions}\ndef f(tf, doc, term, collection):\n    return {expression}\n"
    (folder / "m.py").write_text(text)
    return f"{folder}/m.py:f", text.count("\n")


@pytest.mark.parametrize("decorator", DECORATORS)
def test_a_stray_read_in_a_helper_is_an_error_at_its_line(index, tmp_path, decorator):
    model, _ = write_model(tmp_path, f"@{decorator}\n{HELPER}", "helper(doc.length)")
    assert index.run(["sugar"], model=model)["1"] == [("short", 2)]
    with pytest.raises(testbed.UserError, match=r"m.py:6: IndexError(.|\n)*document long"):
        index.run(["tea"], model=model)


def test_a_helper_in_another_file_is_named_there(index, tmp_path, monkeypatch):
    (tmp_path / "my_tables.py").write_text(f"{HEADER}@numba.njit\n{HELPER}")
    monkeypatch.syspath_prepend(tmp_path)
    definitions = "import my_tables\nkit = collections.namedtuple('Kit', 'look')(my_tables.helper)"
    for expression in ("my_tables.helper(doc.length)", "kit.look(doc.length)"):
        with pytest.raises(testbed.UserError, match=r"my_tables.py:6: IndexError"):
            index.run(["tea"], model=write_model(tmp_path, definitions, expression)[0])


def test_an_edit_to_a_vectorize_helper_takes_effect(index, tmp_path):
    for factor in (2, 3):
        model, _ = write_model(tmp_path, f"@numba.vectorize\ndef helper(x):\n    return {factor} * x", "helper(tf)")
        assert index.run(["sugar"], model=model)["1"] == [("short", factor)]


BOX = "@numba.experimental.jitclass([])\nclass Box:\n    def __init__(self): pass\n    def at(self, i): return TABLE[i]"
OVERLOAD = "def stub(i): pass\nnumba.extending.overload(stub)(lambda i: lambda i: TABLE[i])"
METHOD = "numba.extending.overload_method(numba.types.Array, 'mine')(lambda table, i: lambda table, i: table[i])"
GUFUNC = "@numba.guvectorize('(n),()->()')\ndef pick(table, i, out):\n    out[0] = table[i]"


@pytest.mark.parametrize(
    ("definitions", "expression"),
    [
        (BOX, "Box().at(9)"),
        (f"{BOX}\nbox = Box()", "box.at(9)"),
        (OVERLOAD, "stub(9)"),
        (METHOD, "TABLE.mine(9) if tf < 2 else 0.0"),
        (GUFUNC, "pick(TABLE, 9, np.ones(1))"),
        ("ahead = numba.stencil(lambda table: table[9])", "ahead(TABLE)[0]"),
        (f"@numba.cfunc('float64(float64)')\n{HELPER}pointer = helper.ctypes", "pointer(doc.length)"),
        ("", "TABLE.flat[int(doc.length)]"),
        ("", "np.take_along_axis(TABLE, np.array([int(doc.length)]), 0)[0]"),
        ("", "TABLE.reshape(5, 1).take(np.array([int(doc.length)]), 0)[0, 0]"),
        ("", "np.lib.stride_tricks.as_strided(TABLE, (2,), (8,))[1]"),
    ],
)
def test_what_cannot_be_checked_is_refused(index, tmp_path, definitions, expression):
    model, line = write_model(tmp_path, definitions, expression)
    with pytest.raises(testbed.UserError, match=f"m.py:{line}: .*array reads cannot be checked"):
        index.run(["tea"], model=model)


@pytest.mark.parametrize("expression", ["one(TABLE).sum()", "np.sum(one(TABLE)) if tf < 2 else 0.0"])
def test_a_vectorize_helper_takes_no_array(index, tmp_path, expression):
    model, _ = write_model(tmp_path, "@numba.vectorize\ndef one(x):\n    return 1.0", expression)
    with pytest.raises(testbed.UserError, match=r"m.py:\d+: one is a vectorize function"):
        index.run(["tea"], model=model)
