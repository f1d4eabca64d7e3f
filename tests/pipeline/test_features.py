"""Features are the scores that runs give, in every form of output."""

import io

import numpy as np
import pandas
import pytest
from sklearn.datasets import load_svmlight_file

import testbed
from testbed import UserError
from testbed.cli.main import testbed as command
from testbed.models.registry import model_names
from testbed.pipeline import Retrieve

MODELS = [*model_names(), "smart:ltc.ltc", "smart:scheme=Lnu.ltu", "sdm:base=bm25"]


@pytest.fixture(scope="module")
def first(index, topics):
    """It has many documents that share no word with the topic."""
    texts = list(topics.values())
    return index.run(dict(zip(topics, texts[1:] + texts[:1], strict=True)), k=150)


def assert_equal_to_run(frame, column, run):
    found = {(topic, docno): score for topic, docno, score in zip(frame.qid, frame.docno, frame[column], strict=True)}
    assert found == {(topic, docno): score for topic, rows in run.items() for docno, score in rows}


@pytest.mark.parametrize("settings", [{}, {"phrases": 0.4, "threshold": 0.5, "doc_length": True}])
def test_each_column_is_that_models_run(index, topics, first, settings, monkeypatch):
    monkeypatch.setattr("testbed.pipeline.model_scores._MOST_HITS", 2000)
    monkeypatch.setattr("testbed.api.features._MOST_RESULTS", 700)
    frame = index.features(topics, first, MODELS, **settings)
    assert list(frame) == ["qid", "docno", *MODELS]
    assert frame[["qid", "docno"]].values.tolist() == first.to_frame()[["qid", "docno"]].values.tolist()
    for model in MODELS:
        assert_equal_to_run(frame, model, index.run(topics, rerank=first, model=model, **settings))


def test_operators_options_and_users_models(index, first):
    def halved(tf, doc, term, collection):
        return tf / 2

    topics = {"1": 'w1* "w0x w1x" title:w2x', "2": "SYN(w4x w5x)^2 w0x NEAR/3 w2x w9x^-1"}
    models = {"a": halved, "b": "bm25:position=ip", "c": Retrieve("dph", proximity="sentence"), "d": "dirichlet"}
    settings = [
        {"model": halved},
        {"position": "ip"},
        {"model": "dph", "proximity": "sentence"},
        {"model": "dirichlet"},
    ]
    frame = index.features(topics, rerank=first, models=models, syntax=True)
    for column, own in zip(models, settings, strict=True):
        assert_equal_to_run(frame, column, index.run(topics, rerank=first, syntax=True, **own))


def test_a_function_gets_the_same_features(index, topics):
    seen = []
    models = ["dph", "sdm", "bm25f"]
    index.run(topics, rescore=lambda query, found: seen.append(found.features(models)) or found.scores)
    assert np.array_equal(np.vstack(seen), index.features(topics, index.run(topics), model=models, k=100)[models])


def test_files_hold_what_the_frame_does(tmp_path, capfd):
    texts = {"a,1": "owl owl", 'b"': "owl hawk", "c": "hawk"}
    index = testbed.build(tmp_path / "index", [{"docno": docno, "text": text} for docno, text in texts.items()])
    (tmp_path / "qrels").write_text("7 0 c 2\n7 0 gone 1\n9 0 a,1 1\n9 0 c 0\n")
    models = ["dirichlet:mu=2", "bm25:k1=1,b=0"]
    for last, qids in (("8", [9, 9, 7, 7]), ("x", [1, 1, 2, 2])):
        (tmp_path / "topics").write_text(f"9\towl\n7\thawk\n{last}\twren\n")
        index.run(tmp_path / "topics").write(tmp_path / "run")
        frame = index.features(tmp_path / "topics", tmp_path / "run", models, tmp_path / "qrels")
        assert frame.iloc[:, :3].values.tolist() == [["9", "a,1", 1], ["9", 'b"', 0], ["7", "c", 2], ["7", 'b"', 0]]
        given = [
            f"--{name}={tmp_path / file}"
            for name, file in zip(["topics", "rerank", "qrels"], ["topics", "run", "qrels"], strict=True)
        ]
        arguments = ["features", str(tmp_path / "index"), *given, *(f"--model={model}" for model in models)]
        command([*arguments, f"--out={tmp_path}/out.csv"], standalone_mode=False)
        read = pandas.read_csv(tmp_path / "out.csv", dtype={"qid": str} | dict.fromkeys(models, np.float32))
        pandas.testing.assert_frame_equal(read, frame)
        command(arguments, standalone_mode=False)
        printed = capfd.readouterr().out
        values, labels, groups = load_svmlight_file(io.BytesIO(printed.encode()), query_id=True, dtype=np.float32)
        assert np.array_equal(values.toarray(), frame[models]) and printed.endswith(' # 7 b"\n')
        assert (labels.tolist(), groups.tolist()) == ([1, 0, 2, 0], qids)


def undefined(tf, doc, term, collection):
    return 1 / (tf - 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": []}, "one or more models"),
        ({"models": ["dph", "dph"]}, "two columns would be named dph"),
        ({"models": [undefined]}, "ZeroDivisionError"),
        ({"rerank": {"1": ["gone"]}}, "documents that the index does not: gone"),
        ({"rerank": {"other": ["gone"]}}, "has topics other, and none of 1"),
        ({"qrels": {"other": {"a": 1}}}, "qrels have topics other"),
        ({"feedback": "rm3"}, "no keyword 'feedback'"),
    ],
)
def test_mistakes(index, topics, first, changes, message):
    with pytest.raises(UserError, match=message):
        index.features(topics, **{"rerank": first, "models": ["bm25"]} | changes)


def test_the_suffix_names_the_format_or_is_refused(index, first, tmp_path):
    first.write(tmp_path / "run")
    (tmp_path / "topics").write_text("1\tw3x\n")
    arguments = ["features", str(index.paths[0]), f"--topics={tmp_path}/topics", f"--rerank={tmp_path}/run"]
    for name, start in (("out.CSV", "qid,docno"), ("out.csv.svm", "0 qid:1")):
        command([*arguments, "--model=bm25", f"--out={tmp_path / name}"], standalone_mode=False)
        assert (tmp_path / name).read_text().startswith(start)
    with pytest.raises(UserError, match=r"cannot be written as \.parquet"):
        command([*arguments, "--model=bm25", f"--out={tmp_path}/out.parquet"], standalone_mode=False)
