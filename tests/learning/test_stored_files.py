"""Files that users keep, which every later release must read with the same results. Never make the fixtures again.

Release 0.1.0 wrote `outputs-0.1.0` from the index of format 1. The vectors of format 2 are those of `LetterEncoder`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import testbed
from testbed.api import router

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_2 = FIXTURES / "profiles-format-2"


class LetterEncoder:
    def __init__(self, embedding=None):
        pass

    def encode_documents(self, texts, batch_size=1, threads=1):
        return np.array([[text.count(letter) for letter in "oae "] for text in texts], np.float32)


@pytest.mark.parametrize("name", ["clustered.run", "feedback.run", "routed.run"])
def test_the_first_release_s_records_clusters_and_profiles_give_its_runs(tmp_path, monkeypatch, name):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "outputs-0.1.0", tmp_path / "old"))
    shutil.copytree(FIXTURES / "index-format-1/index", "index")
    testbed.experiment(f"{name}.json").write("again")
    assert Path("again").read_bytes() == Path(name).read_bytes() != b""


def edited(tmp_path, edit):
    edit(content := json.loads((FORMAT_2 / "profiles.json").read_text()))
    (tmp_path / "edited.json").write_text(json.dumps(content))
    return tmp_path / "edited.json"


def assert_delivers(profiles, name):
    delivered, expected = testbed.route(profiles, FORMAT_2 / "documents.jsonl"), testbed.read_run(FORMAT_2 / name)
    assert dict(delivered) == dict(expected) and all(expected.values())


def test_format_2_gives_the_same_deliveries(monkeypatch):
    monkeypatch.setattr(router, "Encoder", LetterEncoder)
    assert_delivers(FORMAT_2 / "profiles.json", "with-vectors.run")


def test_format_2_needs_only_the_shape_of_its_vectors(tmp_path):
    bare = edited(tmp_path, lambda content: content.update(embedding={"dimensions": 4, "similarity": "cosine"}))
    assert_delivers(bare, "terms-alone.run")


def test_profiles_whose_encoder_is_gone_say_what_to_do(tmp_path):
    moved = edited(tmp_path, lambda content: content["embedding"].update(encoder=str(tmp_path / "gone")))
    with pytest.raises(testbed.UserError, match=r"edited\.json.*null.*no model's folder"):
        testbed.route(moved, FORMAT_2 / "documents.jsonl")
