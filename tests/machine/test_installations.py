"""Clusters as they are: two MPIs, a cold or damaged kernel cache, and nowhere to write."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

WHEEL = Path(sys.executable).parent.parent
LAUNCHERS = {
    "MPICH": [str(WHEEL / "bin/mpiexec")],
    "Open MPI": ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe"],
}
LIBRARIES = {"MPICH": str(WHEEL / "lib/libmpi.so.12"), "Open MPI": "libmpi.so.40"}


@pytest.mark.skipif(
    not all(shutil.which(command[0]) for command in LAUNCHERS.values()),
    reason="needs the extra [mpich] and Debian's openmpi-bin",
)
@pytest.mark.parametrize(("launcher", "library"), [("MPICH", "Open MPI"), ("Open MPI", "MPICH")])
def test_the_other_mpis_launcher_is_caught_before_anything_is_written(root, tmp_path, launcher, library):
    done = subprocess.run(
        [*LAUNCHERS[launcher], "-n", "2", sys.executable, "-m", "testbed", "index", "index", root / "demo/test.sgml"],
        env=os.environ | {"MPI4PY_LIBMPI": LIBRARIES[library]},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode
    assert done.stderr.count("the launcher belongs to another MPI") == done.stderr.count("testbed:") == 1
    assert not list(tmp_path.iterdir())


# One small kernel stands for all of them.
USE_A_KERNEL = """
import logging
from testbed.machine.world import world
from testbed.storage.strings import bisect
from testbed.strings import strings_of
logging.basicConfig()
logging.getLogger("testbed").setLevel("DEBUG")
world().allgather(None)  # so that all ranks want it at the same moment
assert bisect(strings_of([b"a", b"b"]), strings_of([b"b"]))[0].tolist() == [1]
"""


def compilations(python, **options):
    return python("-c", USE_A_KERNEL, **options).stderr.count("This rank compiles")


def test_one_of_many_ranks_fills_a_cold_cache_and_damage_to_it_heals(python, tmp_path):
    env = {"TESTBED_CACHE": str(tmp_path)}
    assert compilations(python, ranks=6, env=env) == 1
    (code,), (contents,) = tmp_path.rglob("*.nbc"), tmp_path.rglob("*.nbi")
    content = bytearray(code.read_bytes())
    content[content.index(b"ELF") + 100] ^= 0x55  # Numba would load this
    code.write_bytes(content)
    assert compilations(python, env=env) == 1
    contents.write_bytes(b"")
    assert compilations(python, ranks=2, env=env) == 1
    assert compilations(python, env=env) == 0


def test_with_no_cache_to_write_the_host_keeps_one_and_the_install_is_left_alone(python, root, tmp_path):
    install = shutil.copytree(root / "testbed", tmp_path / "site/testbed", ignore=shutil.ignore_patterns("__pycache__"))
    files = set(install.rglob("*"))
    (tmp_path / "file").touch()
    env = {"TESTBED_CACHE": str(tmp_path / "file"), "TMPDIR": str(tmp_path)}
    assert [compilations(python, env=env, cwd=install.parent) for _ in range(2)] == [1, 0]
    (tmp_path / f"cm5-testbed-{os.geteuid()}").chmod(0o777)  # anyone could have put code there
    assert compilations(python, env=env, cwd=install.parent) == 1
    assert {path.suffix for path in set(install.rglob("*")) - files if path.is_file()} <= {".pyc"}


def test_a_cache_with_no_room_is_named(python, tmp_path):
    # Under the limit, Python would leave its own bytecode files cut short.
    limit = "import resource, sys; sys.dont_write_bytecode = True; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))"
    done = python("-c", limit + USE_A_KERNEL, env={"TESTBED_CACHE": str(tmp_path)}, ok=False)
    assert "Name another folder in TESTBED_CACHE" in done.stderr
