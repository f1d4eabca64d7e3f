import math

import generate
import numpy as np
import pytest
from numba import njit

import testbed
from testbed.models.builtin.plm import plm
from testbed.models.fingerprint import fingerprint
from testbed.native import logarithms

TOPICS = generate.topics(31, 6)
BOOST = 1.0


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return generate.built(tmp_path_factory.mktemp("users") / "index", generate.documents(31, 400))[0]


def test_a_users_bm25_gives_the_built_in_run(index):
    @testbed.weighting(monotone=True)
    def mine(tf, doc, term, collection, k1=1.2, *, b=0.75):
        idf = math.log(1 + (collection.size - term.df + 0.5) / (term.df + 0.5))
        return idf * tf * (k1 + 1) / (tf + k1 * (1 - b + b * doc.length / collection.mean_length))

    assert index.run(TOPICS, model=mine, k=10) == index.run(TOPICS, k=10)
    assert index.run(TOPICS, model=mine.using(b=0.2)) == index.run(TOPICS, model="bm25:b=0.2")


def test_an_edit_to_a_file_takes_effect_at_once(index, tmp_path):
    file = tmp_path / "my models.py"
    for factor in (2, 3):
        file.write_text(f"def scaled(x):\n    return {factor} * x\ndef flat(tf, doc, term, all, c=1): return scaled(c)")
        assert set(index.run({"1": "w1x"}, model=f"{file}:flat:c=5").scores) == {5 * factor}


def test_a_changed_global_takes_effect_at_once(index, monkeypatch):
    model = testbed.weighting(lambda tf, doc, term, collection: BOOST)
    assert set(index.run({"1": "w1x"}, model=model).scores) == {1}
    monkeypatch.setitem(globals(), "BOOST", -4.0)
    assert set(index.run({"1": "w1x"}, model=model).scores) == {-4}


def test_an_edited_default_of_a_helper_takes_effect(index, tmp_path):
    for value in (2, 3):
        (tmp_path / "m.py").write_text(f"def g(*, k={value}.0): return k\ndef f(tf, doc, term, all): return g()")
        assert set(index.run({"1": "w1x"}, model=f"{tmp_path}/m.py:f").scores) == {value}


def test_a_function_that_uses_numpy_has_the_same_name_in_the_cache_in_every_process(python):
    code = """
from testbed.models.builtin.plm import plm
from testbed.models.fingerprint import fingerprint
print(fingerprint(plm.parts["positions"]).digest)
"""
    assert python("-c", code).stdout.strip() == fingerprint(plm.parts["positions"]).digest
    assert len({fingerprint(lambda x, reduce=reduce: reduce(x)).digest for reduce in (np.sum, np.max)}) == 2


def test_a_formula_need_not_hold_for_deleted_documents(tmp_path):
    def share(tf, doc, term, collection):
        return math.log(1 + tf / (term.cf - tf + 1))

    documents = [{"docno": "a", "text": "cat"}, {"docno": "b", "title": "cat cat", "text": "dog"}]
    changed, fresh = testbed.build(tmp_path / "changed", documents), testbed.build(tmp_path / "fresh", documents[:1])
    changed.delete("b")
    for model in (share, "bm25f:b=0"):
        assert changed.run({"1": "cat"}, model=model) == fresh.run({"1": "cat"}, model=model)


def test_documents_that_score_zero_are_ranked_by_docno(index):
    run = index.run({"1": "w1x"}, model=lambda tf, doc, term, collection: -0.0, k=5)
    assert run["1"] == [(docno, 0) for docno in index.postings("w1x").docnos[::-1][:5]]


def test_a_false_claim_of_monotony_does_not_change_the_run(index, caplog):
    def longer_is_better(tf, doc, term, collection):
        return doc.length / term.df

    run = index.run(TOPICS, model=testbed.weighting(monotone=True)(longer_is_better), k=2)
    assert run == index.run(TOPICS, model=longer_is_better, k=2)
    assert "not monotone" in caplog.text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return tf / doc.lenght", r"m.py:3: .*lenght(.|\n)*It has length"),
        ("return tf * idf", "m.py:3: NameError.*idf"),
        ("return tf +", "m.py:3: invalid syntax"),
        ("tf * 2", "m.py:2: f must return a number"),
        ("return tf if tf < 9 else doc.size", "m.py:3: f cannot be compiled: .*size"),
        ("return len(open(__file__).read())", "m.py:3: f cannot be compiled: .*open"),
        ("return tf / (term.df - term.df)", "m.py:f gives the term w1x .* not finite"),
        ("return math.log(tf - 2)", "m.py:f gives the term w1x .* not finite"),
        ("return tf / doc[0]", "m.py:3: take a statistic by its name"),
        ("return max(doc)", "m.py:3: take a statistic by its name"),
        ("return doc.vector_length", "only a norm or addend"),
    ],
)
def test_errors_are_explained_in_terms_of_the_users_code(index, tmp_path, body, message):
    (tmp_path / "m.py").write_text(f"import math\ndef f(tf, doc, term, collection):\n    {body}\n")
    with pytest.raises(testbed.UserError, match=message):
        index.run({"1": "w1x"}, model=f"{tmp_path}/m.py:f")


@pytest.mark.parametrize("name", ["log", "log2", "log10", "log1p"])
def test_our_logarithms_are_the_librarys(name):
    ours = getattr(logarithms, name)
    rng = np.random.default_rng(0)
    values = [*10.0 ** rng.uniform(-320, 308, 2000), *rng.uniform(-1, 3, 2000), 0, 1, -1, 2, np.inf, -np.inf, np.nan]
    call = njit(lambda value: ours(value))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose([call(float(value)) for value in values], getattr(np, name)(values), rtol=2e-15)


@pytest.mark.parametrize(
    "statement",
    [
        "matches.word[0] = 1",
        "matches.word.sort()",
        "own = matches.idf; own *= 2",
        "if doc.length > 999: matches.df[len(matches.df) - 1] += 1",
        "if doc.length > 999: matches.term[:] = 0",
    ],
)
def test_writing_to_the_matches_is_explained(index, tmp_path, statement):
    model = "import testbed\nf = testbed.weighting(lambda tf, doc, term, collection: tf)\n"
    hook = f"@f.positions\ndef g(matches, doc, collection):\n    {statement}\n    return 0\n"
    (tmp_path / "m.py").write_text(model + hook)
    with pytest.raises(testbed.UserError, match=r"(?s)m.py:5: .*only matches.scratch may be written"):
        index.run({"1": "w1x"}, model=f"{tmp_path}/m.py:f")
