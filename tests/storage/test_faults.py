"""A few seeded cases of each fault. The script holds the index to its old or new state, and asserts as it goes."""

import itertools
import os
import sys
from functools import partial

import pytest

from scripts.faults import COMMANDS, SOURCES, Rig
from testbed.errors import DamagedIndexError
from testbed.storage import container, transaction


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("faults"), seed=1, documents=1000)


@pytest.mark.parametrize("command", ["index", "encode", "add term vectors", "add to format 1"])
def test_a_lone_writer_is_killed(rig, command):
    rig.kill(command, 1, whole_job=True)


@pytest.mark.mpi
@pytest.mark.parametrize(("command", "whole_job"), [("add", False), ("compact", True)])
def test_a_rank_or_the_job_is_killed(rig, command, whole_job):
    rig.kill(command, 2, whole_job)


def dies_at(step, work):
    """Do the work in a child that vanishes before its step-th rename or removal. Returns whether it came to that."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        return status == 9
    steps, status = itertools.count(), 1
    sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove") and next(steps) == step and os._exit(9))
    try:
        work()
        status = 0
    finally:
        os._exit(status)


@pytest.mark.parametrize("command", ["index", "overwrite", "embed", "delete", "compact", "migrate"])
def test_a_writer_dies_at_each_step_of_publishing(rig, command):
    outcomes = []
    rig.rehearse(command)
    while rig.reset(COMMANDS[command].source) and dies_at(len(outcomes), partial(rig.change, command)):
        outcomes.append(rig.outcome(command))
    assert outcomes == sorted(outcomes, reverse=True)
    assert set(outcomes) == {"old", "new"}


@pytest.mark.parametrize("command", COMMANDS)
def test_there_is_no_room(rig, command):
    assert rig.fill(command, 2 if command == "add" else 1) == "old state"


@pytest.mark.parametrize("source", SOURCES)
def test_damage_is_reported(rig, source):
    assert len(list(rig.damage(source, every=3))) > 5


def test_the_script_notices_a_writer_that_removes_files_before_it_publishes(rig, monkeypatch):
    def remove_and_die(change, manifest):
        (change.index / min(change.earlier_files)).unlink()
        os._exit(9)

    rig.rehearse("compact")
    rig.reset("text")
    monkeypatch.setattr(transaction.Transaction, "_publish", remove_and_die)
    assert dies_at(-1, partial(rig.change, "compact"))
    with pytest.raises(DamagedIndexError):
        rig.outcome("compact")


def test_the_script_notices_a_check_that_passes_over_pages(rig, monkeypatch):
    monkeypatch.setattr(container.Container, "_verify_pages", lambda self, pages: self.verified.fill(True))
    damage = next(one for one in rig.list_damages("text") if "superblock" in one[0])  # No kernel reads those bytes.
    monkeypatch.setattr(rig, "list_damages", lambda source: [damage])
    with pytest.raises(AssertionError, match="check missed"):
        list(rig.damage("text"))


@pytest.mark.mpi
def test_damage_that_one_rank_meets_is_one_message_and_no_run(rig, cli, tmp_path):
    last = max(
        rig.reset("text").glob("*.h5"), key=lambda path: (rig.index / "manifest.json").read_text().find(path.name)
    )
    content = bytearray(last.read_bytes())
    content[len(content) // 2] ^= 1
    last.write_bytes(content)
    (tmp_path / "topics.tsv").write_text("1\tw1x w2x\n")
    done = cli("run", rig.index, "--topics", "topics.tsv", "--phrases", "--out", "run", ranks=2, ok=False, cwd=tmp_path)
    assert done.stderr.count(f"{last.name} is damaged") == done.stderr.count("testbed:") == 1
    assert not list(tmp_path.glob("*run*"))
