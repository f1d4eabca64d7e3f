"""Two writers where the file system's locks do not keep them apart."""

import errno
import fcntl
import itertools
import os
import time
from functools import partial

import pytest

import testbed
from testbed import UserError


def documents(*docnos):
    return [{"docno": docno, "text": f"oats {docno}"} for docno in docnos]


def docnos_in(path):
    index = testbed.open(path)
    index.check()
    return set(index.documents().docnos.tolist())


def no_flock(*arguments):
    raise OSError(errno.ENOSYS, "Function not implemented")


@pytest.fixture
def path(tmp_path):
    testbed.build(tmp_path / "index", documents("a", "b"))
    return tmp_path / "index"


def interrupt(patch, step, intruder):
    """Call the intruder just before the step-th call that syncs, renames, lists or removes. Return a list of calls."""
    steps, calls = itertools.count(), []

    def wrap(function):
        def call(*arguments, **options):
            if next(steps) == step:
                calls.append(intruder())
            return function(*arguments, **options)

        return call

    for name in ("fsync", "replace", "rename", "listdir", "unlink"):
        patch.setattr(os, name, wrap(getattr(os, name)))
    return calls


def succeeds(work):
    try:
        work()
    except UserError as error:
        assert "another job" in str(error) or "already an index" in str(error)
        return False
    return True


@pytest.mark.parametrize("flock", [lambda *arguments: None, no_flock], ids=["local flock", "no flock"])
def test_the_lock_holds_without_flock(path, monkeypatch, flock):
    def arrivals():
        with pytest.raises(UserError, match="another job is writing"):
            testbed.open(path).add(documents("second"))
        yield from documents("first")

    monkeypatch.setattr(fcntl, "flock", flock)
    testbed.open(path).add(arrivals())
    assert docnos_in(path) == {"a", "b", "first"}


@pytest.mark.parametrize("change", ["add", "build"])
def test_with_no_lock_at_all_a_writer_succeeds_whole_or_changes_nothing(tmp_path, monkeypatch, change):
    """The second writer removes the lock and does all its work, at each step of the first in turn."""

    def write(path, docno):
        return testbed.build(path, documents(docno)) if change == "build" else testbed.open(path).add(documents(docno))

    def intrude(path):
        for lock in path.parent.glob("*/writer.lock"):
            lock.unlink()
        return succeeds(partial(write, path, "second"))

    outcomes = set()
    for step in itertools.count():
        path = tmp_path / str(step) / "index"
        earlier = set() if change == "build" else set(testbed.build(path, documents("a")).documents().docnos.tolist())
        with monkeypatch.context() as patch:
            second = interrupt(patch, step, partial(intrude, path))
            first = succeeds(partial(write, path, "first"))
        if not second:
            break
        winners = {name for name, won in (("first", first), ("second", second[0])) if won}
        assert winners and docnos_in(path) == earlier | winners, step
        used = {name for record in testbed.open(path).snapshot.manifests[0].partitions for name in record.files()}
        assert {file.name for file in path.iterdir()} == {"manifest.json", *used}, step
        assert list(path.parent.iterdir()) == [path], step
        outcomes.add(first)
    assert outcomes == {True, False}


def test_a_writer_killed_on_another_host_blocks_the_next_for_two_minutes(path):
    lock = path / "writer.lock"
    lock.write_text("another-node 77 0123456789abcdef\n")
    with pytest.raises(UserError, match="process 77 on another-node"):
        testbed.open(path).delete("a")
    os.utime(lock, (time.time() - 121,) * 2)
    testbed.open(path).delete("a")
    assert docnos_in(path) == {"b"} and not lock.exists()


def test_a_dead_writer_that_nobody_has_waited_for_does_not_block_the_next(path):
    if not (child := os.fork()):
        try:
            testbed.open(path).add(os._exit(0) for _ in range(1))
        finally:
            os._exit(1)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    testbed.open(path).delete("a")
    assert docnos_in(path) == {"b"} and os.waitpid(child, 0)[1] == 0


def test_a_long_job_keeps_its_lock_fresh(path, monkeypatch):
    def arrivals():
        os.utime(path / "writer.lock", (0, 0))
        for _ in range(6000):
            if (path / "writer.lock").stat().st_mtime:
                yield from documents("c")
                return
            time.sleep(0.01)

    monkeypatch.setattr("testbed.storage.lock._TOUCH_SECONDS", 0.01)
    testbed.open(path).add(arrivals())
    assert docnos_in(path) == {"a", "b", "c"}
