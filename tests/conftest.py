import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from testbed.machine.launcher import launch_command

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "mpi: starts ranks; CI runs it under each MPI")
    config.addinivalue_line("markers", "neural: needs the extra [neural] and downloads two models; `make test-neural`")


def pytest_make_parametrize_id(val, argname):
    """Parallel workers must agree on the tests' names, and packed bytes hold the time at which they were made."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def root():
    """The checkout, which has the demo collection."""
    return ROOT


@pytest.fixture(scope="session")
def collections():
    """The folder of public test collections, which is not part of the project."""
    folder = Path(os.environ.get("TESTBED_COLLECTIONS", ROOT.parent / "shared" / "collections"))
    if not folder.is_dir():
        pytest.skip("the public collections are not here; name their folder in TESTBED_COLLECTIONS")
    return folder


@pytest.fixture(scope="session")
def python():
    """Run Python with these arguments, alone or under a real mpirun; `ok=False` expects failure."""
    launcher = cache(launch_command)

    def run(*arguments, ranks=None, ok=True, env=None, **options):
        command = [*(launcher(ranks) if ranks else []), sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=400, env=os.environ | (env or {}), **options
        )
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def cli(python):
    """Run the `testbed` command."""
    return lambda *arguments, **options: python("-m", "testbed", *arguments, **options)
