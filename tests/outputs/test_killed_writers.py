import os
import signal
from pathlib import Path

import pytest

import testbed
from testbed.formats.outputs.drafts import scratch_folder

pytestmark = pytest.mark.usefixtures("project")


def die_in_child(work, number):
    """`work` is given a function that sends the signal to its own process."""
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may have been started by nohup.
            work(lambda *_: os.kill(os.getpid(), number))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -number


def write_a_run(die):
    run = testbed.read_run("second.run")
    os.fsync = die
    run.write("first.run")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_terminated_writer_leaves_nothing(files, number):
    before = files()
    die_in_child(write_a_run, number)
    assert files() == before


def test_the_next_writer_in_the_folder_clears_a_killed_ones_drafts(files, command):
    before = files()
    die_in_child(write_a_run, signal.SIGKILL)
    assert files().items() > before.items()
    command("eval qrels.txt first.run --out figures.txt")
    assert files().keys() == {*before, "figures.txt"}


def test_a_live_writers_draft_is_left_alone(cli):
    from testbed.formats.outputs import Output

    with Output("figures.txt").open() as file:
        cli("eval", "qrels.txt", "first.run", "--out", "figures.txt")
        file.write(b"the later one")
    assert Path("figures.txt").read_text() == "the later one"
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_temporary_folder_does_not_outlive_the_next_job(number):
    def work(die):
        with scratch_folder(scratch, "testbed-scale"):
            die()

    scratch = Path("scratch").absolute()
    scratch.mkdir()
    die_in_child(work, number)
    assert any(scratch.iterdir()) == (number == signal.SIGKILL)
    work(lambda: None)
    assert not any(scratch.iterdir())
