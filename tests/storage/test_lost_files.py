"""On NFS, another host's writer takes files from under their maps. Cutting them short has the same effect."""

import errno
import mmap
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import testbed
from testbed import UserError
from testbed.reader import snapshot
from testbed.storage import container

# A stage takes the files away in the middle of a run, when its draft is open.
STAGE = """
import os
from dataclasses import dataclass
from pathlib import Path
from testbed.pipeline import QueryStage

@dataclass(frozen=True)
class TakeAway(QueryStage):
    def rewrite(self, query):
        for path in Path("index").glob("*.h5"):
            os.truncate(path, 0)
        return query.terms
"""
READER = """
import os, sys, numpy, testbed
from pathlib import Path
from testbed.machine.world import world
from testbed.reader import snapshot
snapshot._CHECK_SECONDS = 1e9
index = testbed.open("index", ranks=int(sys.argv[2]) or None)
world().on_root(lambda: [os.truncate(path, 0) for path in Path("index").glob(sys.argv[1])])
index.run({"1": "rye"}, dense=True, topic_vectors=numpy.ones((1, 4), "f4"))
index.run({"1": "rye"}).write("run")
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path, docnos = tmp_path_factory.mktemp("lost") / "index", [f"d{number}" for number in range(40)]
    index = testbed.build(path, [{"docno": docno, "text": f"rye {docno}"} for docno in docnos])
    index.embed(vectors=np.random.default_rng(0).normal(size=(40, 4)), docnos=docnos)
    index.delete(["d7"])
    return path


@pytest.fixture
def index(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(built, Path("index"))


def assert_names_once(done, pattern):
    [lost] = Path("index").glob(pattern)
    assert done.stderr.count(f"testbed: {lost} can no longer be read") == done.stderr.count("testbed: ") == 1
    assert done.returncode > 0 and "Traceback" not in done.stderr
    assert not list(Path().glob("*run*"))


@pytest.mark.parametrize("ranks", [None, pytest.param(2, marks=pytest.mark.mpi)])
@pytest.mark.parametrize("pattern", ["*.h5", "*.deleted", "*.vectors"])
def test_a_reader_names_the_file_that_it_has_lost(python, index, pattern, ranks):
    assert_names_once(python("-c", READER, pattern, 0, ranks=ranks, ok=False), pattern)


def test_ranks_without_a_launcher_stop_too(python, index):
    assert "can no longer be read" in python("-c", READER, "*.h5", 2, ok=False).stderr


@pytest.mark.parametrize("ranks", [None, pytest.param(2, marks=pytest.mark.mpi)])
def test_a_command_leaves_neither_a_run_nor_a_draft(cli, index, ranks):
    Path("stage.py").write_text(STAGE)
    Path("topics.tsv").write_text("1\trye\n")
    line = "run index --topics topics.tsv --stage stage.py:TakeAway --out run"
    assert_names_once(cli(*line.split(), ranks=ranks, ok=False), "*.h5")


@pytest.mark.parametrize("loss", ["cut short", "stale"])
def test_an_idle_index_raises_an_error_that_a_program_can_catch(built, index, monkeypatch, loss):
    def stale(_):
        raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))

    monkeypatch.setattr(snapshot, "_CHECK_SECONDS", 0)
    opened = testbed.open(index)
    before = opened.run({"1": "rye"})
    if loss == "stale":
        monkeypatch.setattr("testbed.storage.maps._Map.size", stale)
    else:
        os.truncate(next(index.glob("*.vectors")), 0)
    assert len(before["1"]) == 39
    with pytest.raises(UserError, match="open the index again"):
        opened.run({"1": "rye"})
    if loss == "cut short":
        shutil.rmtree(index)
        assert testbed.open(shutil.copytree(built, index)).run({"1": "rye"})["1"] == before["1"]


def test_a_local_reader_finishes_after_a_writer_has_removed_its_files(index, monkeypatch):
    monkeypatch.setattr(snapshot, "_CHECK_SECONDS", 0)
    opened, files = testbed.open(index), set(index.glob("part-*"))
    testbed.build(index, [{"docno": "new", "text": "rye"}], overwrite=True)
    assert not files & set(index.glob("part-*"))
    assert len(opened.run({"1": "rye"})["1"]) == 39


@pytest.mark.parametrize(("owner", "name"), [(container, "map_bytes"), (Path, "read_bytes")])
def test_opening_goes_on_to_the_new_state_after_a_stale_handle(index, monkeypatch, owner, name):
    def overtaken(*_):
        monkeypatch.setattr(owner, name, usual)
        testbed.build(index, [{"docno": "new", "text": "rye"}], overwrite=True)
        raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))

    usual = getattr(owner, name)
    monkeypatch.setattr(owner, name, overtaken)
    assert len(testbed.open(index)) == 1


def test_a_fault_in_another_map_is_not_blamed_on_the_index(python, index):
    Path("other").write_bytes(bytes(mmap.PAGESIZE))
    script = """
import mmap, os, resource, testbed
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
index, other = testbed.open("index"), mmap.mmap(os.open("other", os.O_RDWR), 0)
os.truncate("other", 0)
other[0]
"""
    done = python("-c", script, ok=False)
    assert (done.returncode, done.stderr) == (-signal.SIGBUS, "")
