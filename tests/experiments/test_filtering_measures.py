"""T11SU and F0.5, worked by hand from the definitions of TREC 2002's filtering track."""

import gzip

import pytest

import testbed
from testbed.learning.routing.thresholds import objective_name

QRELS = {topic: dict.fromkeys("abcd", 1) for topic in "1234"} | {"5": {"a": 0}, "6": {"a": 0}}
RUN = {"1": list("abcd"), "2": list("abx"), "3": list("astuvwxyz"), "5": ["a"]}


def test_worked_cases():
    figures = testbed.evaluate(QRELS, RUN, "T11SU F0.5 t11f F1")
    assert list(figures.per_topic["T11SU"].values()) == pytest.approx([1, (3 / 8 + 0.5) / 1.5, 0, 1 / 3, 0, 1 / 3])
    assert list(figures.per_topic["F0.5"].values()) == pytest.approx([1, 2.5 / 4, 1.25 / 10, 0, 0, 0])
    assert figures["t11f"] == figures["F0.5"] == figures["set_F.0.25"] == pytest.approx(1.75 / 6)
    assert figures.per_topic["F1"]["2"] == pytest.approx(4 / 7)
    assert "T11SU                 \t4\t0.3333" in figures.table(per_topic=True)


@pytest.mark.parametrize("name", ["F05", "f_0.5", "F0.50", "T11F"])
def test_training_and_evaluation_take_the_same_spellings(name):
    assert testbed.evaluate(QRELS, RUN, name)[name] == pytest.approx(1.75 / 6)
    assert objective_name(name) == "F0.5"


@pytest.mark.parametrize("content", [b"", b"\r\n", gzip.compress(b""), b"{}", b"qid,docno,score\n"])
def test_a_file_with_no_deliveries_is_scored(tmp_path, content):
    (nothing := tmp_path / "nothing").write_bytes(content)
    assert dict(testbed.evaluate(QRELS, nothing, "T11SU F0.5")) == pytest.approx({"T11SU": 1 / 3, "F0.5": 0})
    assert "0.3333" in str(testbed.compare(QRELS, {"some": RUN, "none": nothing}, "T11SU"))
    with pytest.raises(testbed.UserError, match="empty"):
        testbed.evaluate(QRELS, nothing, "map")


@pytest.mark.parametrize("nothing", [{}, []])
def test_an_object_with_no_deliveries_is_scored(nothing):
    assert testbed.evaluate(QRELS, nothing, "T11SU")["T11SU"] == pytest.approx(1 / 3)


def test_a_sweep_and_a_comparison_count_topics_with_nothing_delivered(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": docno, "text": "oil"} for docno in "abx"])
    topics, qrels = {"1": "oil", "2": "absent"}, {topic: QRELS[topic] for topic in "12"}
    swept = testbed.sweep(index, topics, qrels, grid={"k1": [1, 2]}, measures=["T11SU"])
    compared = testbed.compare(qrels, [index.run(topics), index.run(topics, k=1)], measures=["T11SU"])
    assert "0.4583" in str(swept) and "0.4583" in str(compared)  # the mean of 7/12 and 1/3


def test_an_experiment_that_optimises_scores_what_is_delivered(root, tmp_path):
    (tmp_path / "plan.toml").write_text(f"""
        topics = "{root}/topics/demo.txt"
        qrels = "{root}/qrels/demo-test.txt"
        measures = ["T11SU"]
        index = "test"
        out = "{tmp_path}/out"
        [indexes]
        test = {{ sources = ["{root}/demo/test.sgml"], path = "{tmp_path}/test" }}
        train = {{ sources = ["{root}/demo/train.sgml"], path = "{tmp_path}/train" }}
        [variants.routed]
        train = {{ index = "train", qrels = "{root}/qrels/demo-train.txt", method = "paper", optimise = "T11SU" }}
    """)
    testbed.experiment(tmp_path / "plan.toml")
    [profiles], [run] = (tmp_path / "out/profiles").iterdir(), (tmp_path / "out").rglob("routed.txt")
    assert testbed.read_profiles(profiles).about["optimise"] == "T11SU"
    delivered = testbed.route(profiles, root / "demo/test.sgml")
    assert dict(testbed.read_run(run)) == {topic: rows for topic, rows in delivered.items() if rows}
