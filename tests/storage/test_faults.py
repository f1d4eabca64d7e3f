"""A few seeded cases of each fault. The script holds the index to its old or new state, and asserts as it goes."""

import itertools
import os
import sys
from functools import partial

import pytest

from scripts.faults import COMMANDS, Rig


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("faults"), seed=1, documents=1500)


@pytest.mark.parametrize("command", ["index", "delete"])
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


@pytest.mark.parametrize("command", COMMANDS)
def test_a_writer_dies_at_each_step_of_publishing(rig, command):
    """Few random moments fall among these steps, which are brief."""
    outcomes = []
    while dies_at(len(outcomes), partial(rig.changes[command], rig.reset(command))):
        outcomes.append(rig.outcome(command))
    assert outcomes == sorted(outcomes, reverse=True)
    assert set(outcomes) == {"old", "new"}


@pytest.mark.parametrize("command", COMMANDS)
def test_there_is_no_room(rig, command):
    assert rig.fill(command, 2 if command == "add" else 1) == "old"


def test_every_kind_of_damage_is_reported(rig):
    assert {"a bit flipped in postings", "a bit flipped in positions", "a newer format"} < dict(rig.damage()).keys()


@pytest.mark.mpi
def test_damage_that_one_rank_meets_is_one_message_and_no_run(rig, cli, tmp_path):
    last = max(
        rig.reset("check").glob("*.h5"), key=lambda path: (rig.index / "manifest.json").read_text().find(path.name)
    )
    content = bytearray(last.read_bytes())
    content[len(content) // 2] ^= 1
    last.write_bytes(content)
    (tmp_path / "topics.tsv").write_text("1\tw1x w2x\n")
    done = cli("run", rig.index, "--topics", "topics.tsv", "--phrases", "--out", "run", ranks=2, ok=False, cwd=tmp_path)
    assert done.stderr.count(f"{last.name} is damaged") == done.stderr.count("testbed:") == 1
    assert not list(tmp_path.glob("*run*"))
