"""A file whose name the user did not type is replaced only if the test-bed wrote it."""

import json
from pathlib import Path

import pytest

import testbed
from testbed import UserError
from testbed.experiments.scaling.points import Counts, Point
from testbed.experiments.scaling.study import Study

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize("text", ['{"id": 1}\n', '{\n  "version": 2,\n  "index": {},\n  "settings": {}\n}\n', "", "[]"])
def test_a_record_spares_an_unrelated_json_file(command, files, text):
    Path("crops.json").write_text(text)
    before = files()
    with pytest.raises(UserError, match=r"crops\.json was not written by the test-bed"):
        command("run ix --topics topics.tsv --out crops")
    with pytest.raises(UserError, match=r"crops\.json was not written by the test-bed"):
        testbed.open("ix").run("topics.tsv").write("crops")
    assert files() == before


def test_a_record_of_the_first_release_is_ours(command):
    record = json.loads(Path("first.run.json").read_text())
    older = {key: record[key] for key in ("version", "index", "topics", "settings", "ranks", "seconds", "bytes_sent")}
    Path("first.run.json").write_text(json.dumps(older, indent=2))
    command("run ix --topics topics.tsv -k 1 --out first.run")
    assert testbed.read_run("first.run").record["settings"]["k"] == 1


@pytest.mark.parametrize("name", ["table.tex", "table.csv", "report.html", "runs/plain.txt"])
@pytest.mark.parametrize("was_ours", [False, True])
def test_an_experiment_spares_the_users_file(command, files, name, was_ours):
    Path("paper/runs").mkdir(parents=True)
    if was_ours:
        command("experiment plan.toml --out paper")
    Path("paper", name).write_text("a week of work\n")
    before = files()
    with pytest.raises(UserError, match=f"{name} was not written by the test-bed"):
        command("experiment plan.toml --out paper --force")
    assert files() == before


@pytest.mark.parametrize("has_digests", [True, False], ids=["today's folder", "the first release's"])
def test_an_experiment_replaces_its_own_tables(command, has_digests):
    command("experiment plan.toml --out paper")
    if not has_digests:
        Path("paper/.testbed-digests").unlink()
    with Path("plan.toml").open("a") as plan:
        plan.write("shallow = { k = 1 }\n")
    command("experiment plan.toml --out paper")
    assert all("shallow" in path.read_text() for path in Path("paper").glob("table.*"))


def test_a_study_replaces_its_own_files_and_removes_none_of_the_users(files):
    study = Study([Point("search", "strong", 1, 1.0, 1, False, 0.0, 1.0, [{"score": 1.0}], [Counts()], [Counts()])])
    study.write("study")
    Path("study/.testbed-digests").unlink()  # The first release kept none,
    Path("study/counts.csv").unlink()  # and wrote no counts.
    study.write("study")
    Path("study/model.csv").write_text("my own model\n")  # This study has no model, and would remove a stale one.
    before = files()
    with pytest.raises(UserError, match=r"model\.csv was not written by the test-bed"):
        study.write("study")
    assert files() == before
