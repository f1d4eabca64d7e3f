"""What release 0.1.0 stored keeps the analysis that it was made with. That release wrote the fixtures."""

import json
import shutil

import pytest

import testbed
from testbed.errors import UserError


@pytest.fixture
def old(root, tmp_path):
    return shutil.copytree(root / "tests/fixtures/languages-0.1.0", tmp_path / "old")


def as_json(run):
    return json.loads(json.dumps(dict(run)))


def test_runs_and_profiles_give_what_they_gave(old):
    index, answers = testbed.open(old / "french"), json.loads((old / "answers.json").read_text(encoding="utf-8"))
    assert as_json(index.run(answers["topics"])) == answers["run"]
    assert as_json(index.run(profiles=old / "profiles.json")) == answers["profiles"]
    assert index.search("café")[0].sentence.marked("[", "]").endswith("le [café]")


def test_added_documents_are_analysed_as_the_old_ones_were(old):
    index = testbed.open(old / "french")
    index.add([{"docno": "e", "text": "대전은 économie"}])
    index.compact()
    index.check()
    assert index.vector("e").terms.tolist() == ["économ", "대전은"]
    assert index.postings("대전은").docnos.tolist() == ["c", "e"]


def test_old_profiles_find_their_terms_in_a_new_index(old, tmp_path, caplog):
    documents = [{"docno": "x", "text": "économies"}, {"docno": "y", "text": "대전은"}, {"docno": "z", "text": "pain"}]
    run = testbed.build(tmp_path / "new", documents, stem="french").run(profiles=old / "profiles.json")
    assert {topic: [docno for docno, _ in results] for topic, results in run.items()} == {"1": ["x"], "3": ["y"]}
    assert "train again" in caplog.text


def test_old_and_new_indexes_are_searched_as_one_where_their_terms_agree(old, tmp_path):
    testbed.build(tmp_path / "english", [{"docno": "new", "text": "harbours"}])
    both = testbed.open(tmp_path / "english", old / "english")
    assert both.postings("harbour").docnos.tolist() == ["new", "old2"]
    assert both.postings("대전은").docnos.tolist() == ["old2"]
    testbed.build(tmp_path / "korean", [{"docno": "new", "text": "대전은"}])
    testbed.build(tmp_path / "french", [{"docno": "new", "text": "économie"}], stem="french")
    for pair in [(old / "english", tmp_path / "korean"), (old / "french", tmp_path / "french")]:
        with pytest.raises(UserError, match="build one of them again"):
            testbed.open(*pair)
