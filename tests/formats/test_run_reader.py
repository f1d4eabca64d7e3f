import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testbed import UserError, read_run
from testbed.formats import files

TEXT = "051 Q0 007 1 1.5 mine\n52\tQ0\té#1\t9\t-2\tmine more columns\n51 0 7 2 1.5 mine\n51 Q0 a 3 2.5e0 mine\n"
RESULTS = {"51": [("a", 2.5), ("7", 1.5), ("007", 1.5)], "52": [("é#1", -2.0)]}


@pytest.fixture(params=[1 << 19, 30], ids=["one block", "many blocks"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", request.param)

    def read(content, **options):
        path = tmp_path / "my run"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_run(path, **options)

    return read


def test_a_run_is_the_same_however_it_was_saved(read):
    assert read(TEXT) == RESULTS
    assert read(TEXT).tag == "mine"
    assert read("\ufeff\n" + TEXT.replace("\n", "  \r\n\r\n").rstrip()) == RESULTS
    assert read("# a comment\nqid Q0 docno rank score tag\n" + TEXT) == RESULTS
    assert read(gzip.compress(TEXT.encode())) == RESULTS
    assert read(TEXT.encode("latin-1"), encoding="latin-1") == RESULTS


@pytest.mark.parametrize("score", ["+1", ".5", "5.", "007", "-inf", "1E-3", "-0", "1" * 30, "1e300"])
def test_spellings_of_a_score(read, score):
    with np.errstate(over="ignore"):
        assert read(f"1 Q0 a 1 {score} t\n")["1"] == [("a", np.float32(score))]


def test_scores_are_compared_as_float32(read):
    assert read("1 Q0 a 1 1.00000001 t\n1 Q0 b 2 1 t\n")["1"] == [("b", 1), ("a", 1)]


def test_the_record_is_read_from_beside_the_run(read, tmp_path, caplog):
    (tmp_path / "my run.json").write_text('{"index": {"documents": 9}}')
    assert read(TEXT).record == {"index": {"documents": 9}}
    (tmp_path / "my run.json").write_text("[")
    assert read(TEXT).record == {}
    assert "is ignored" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT + "\n51 Q0 7 4 0.1 mine\n", r"run:6: document 7 comes twice for topic 51 \(first at .*run:3\)"),
        (TEXT + "51 Q0 b 4 0.", "run:5: '51 Q0 b 4 0.' is not a result"),
        *((f"{TEXT}51 Q0 b 4 {score} t\n", "run:5: the score is") for score in ["nan", "1,5", "true", '"1"', "[1]"]),
        ("1 Q0 a x y tag\n", "run:1: the score is 'y'"),
        ("1 0 a 1\n", "run:1: .*swapped"),
        ("\n", "the run is empty"),
        (TEXT.encode("latin-1"), "run:2.*--encoding"),
    ],
)
def test_mistakes_are_named(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize("wrong", [{1: {"a": "x"}}, {1: {"a": None}}, {1: 5}, {1: {7: 1, "7": 2}}, {1: {}, "01": {}}])
def test_mistakes_in_a_mapping(wrong):
    with pytest.raises(UserError, match="run"):
        read_run(wrong)


SCORES = st.sampled_from([0.0, -0.0, 1.0, -1.0]) | st.floats(width=32, allow_nan=False)


@given(st.dictionaries(st.tuples(st.sampled_from("123"), st.text("ab9é", min_size=1, max_size=12)), SCORES, min_size=1))
def test_the_order_is_score_then_docno_descending(read, scores):
    mapping = {topic: {d: score for (t, d), score in scores.items() if t == topic} for topic, _ in scores}
    expected = {t: sorted(scored.items(), key=lambda pair: pair[::-1], reverse=True) for t, scored in mapping.items()}
    assert read("".join(f"{t} Q0 {docno} 0 {score:.9g} x\n" for (t, docno), score in scores.items())) == expected
    assert read_run(mapping) == expected


@settings(max_examples=150)
@given(st.integers(0, 90), st.integers(0, 60), st.text('01-.e,"[]# \t\nq\0é'))
def test_a_damaged_file_gives_a_run_or_a_message(read, at, cut, inserted):
    try:
        run = read(TEXT[:at] + inserted + TEXT[at + cut :])
    except UserError as error:
        assert "my run" in str(error)
    else:
        assert sum(map(len, run.values())) == len(run.scores) > 0
