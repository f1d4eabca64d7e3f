import os
import stat
import struct
from pathlib import Path

import pytest

import testbed

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode_of(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_an_output_keeps_its_mode_and_a_new_record_takes_the_runs(command, mode):
    for line in ("run ix --topics topics.tsv", "eval qrels.txt first.run", "export ix", "cluster ix"):
        out = Path(f"out-{line.split()[0]}")
        out.touch(mode)
        command(f"{line} --out", out)
        assert mode_of(out) == mode and out.stat().st_size
    assert mode_of("out-run.json") == mode


def test_a_new_output_follows_the_umask(command):
    command("run ix --topics topics.tsv --out new.run")
    assert mode_of("new.run") == mode_of("new.run.json") == 0o644


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may choose any group")
def test_an_output_keeps_its_group(command):
    os.chown("first.run", -1, 4321)
    command("run ix --topics topics.tsv --out first.run")
    assert Path("first.run").stat().st_gid == 4321


def test_an_output_keeps_its_access_list(command):
    """The group's bits show the list's mask, so without the list the whole group could read."""
    owner, user, group, mask, other = (1, 6, -1), (2, 4, 4321), (4, 0, -1), (16, 4, -1), (32, 0, -1)
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in (owner, user, group, mask, other))
    try:
        os.setxattr("first.run", "system.posix_acl_access", acl)
    except (OSError, AttributeError):
        pytest.skip("this file system has no access lists")
    command("run ix --topics topics.tsv --out first.run")
    assert os.getxattr("first.run", "system.posix_acl_access") == acl


@pytest.mark.parametrize("line", ["delete ix d1", "compact ix", "add ix single.sgml", "index ix new --overwrite"])
@pytest.mark.parametrize("private", ["*", "*.h5"])
def test_an_index_stays_private(command, line, private):
    for path in Path("ix").glob(private):
        path.chmod(0o600)
    before = set(Path("ix").iterdir())
    command(line)
    new = set(Path("ix").iterdir()) - before
    assert {mode_of(path) for path in [*new, *Path("ix").glob(private)]} == {0o600} and new
    testbed.open("ix").check()


def test_a_private_index_is_private_while_it_is_written(command, monkeypatch):
    for path in Path("ix").iterdir():
        path.chmod(0o600)
    modes = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: modes.update(map(mode_of, Path("ix").glob("part-*"))))
    command("compact ix")
    assert modes == {0o600}


def test_a_shared_index_stays_shared(command):
    command("compact ix")
    assert set(map(mode_of, Path("ix").iterdir())) == {0o644}
