"""Which launcher goes with the library, and which processes are ranks. scripts/slurm_check.sh tries a real Slurm."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from testbed.errors import UserError
from testbed.machine import launcher, membership
from testbed.machine.launcher import Library, launch_command

HYDRA = Path(sys.executable).with_name("mpiexec.hydra")
SAYS = {"hydra": "HYDRA build details:", "4": "mpiexec (OpenRTE) 4.1.4", "5": "mpiexec (Open MPI) 5.0.8"}
STEP = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2"}
PRINT_PLACE = "from testbed.machine.membership import launched_as; print(*launched_as()[:2])"
PRINT_SIZE = "from testbed.machine.world import world; import os; os.write(1, b'%d ' % world().size)"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Python has a wheel's launcher beside it, and Open MPI 4 comes before Open MPI 5 on PATH."""
    for name, says in SAYS.items():
        (tmp_path / name / "bin").mkdir(parents=True)
        (tmp_path / name / "bin/mpiexec").write_text(f"#!/bin/sh\necho '{says}'\n")
        (tmp_path / name / "bin/mpiexec").chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "hydra/bin/python"))

    def choose(version, library, path):
        monkeypatch.setenv("PATH", os.pathsep.join(str(tmp_path / name / "bin") for name in path))
        monkeypatch.setattr(launcher, "find_library", lambda: Library(version, tmp_path / library))
        return Path(launch_command(2)[0]).parent.parent.name

    return choose


def test_the_launcher_is_that_of_the_library(site):
    assert site("Open MPI v5.0.8, package", "5/lib/libmpi.so.40", "4") == "5"
    assert site("Open MPI v5.0.8, package", "5/lib/x86_64-linux-gnu/libmpi.so.40", "") == "5"
    assert site("Open MPI v5.0.8, package", "elsewhere/lib/libmpi.so.40", "45") == "5"
    assert site("Open MPI v4.1.4, package", "elsewhere/lib/libmpi.so.40", "54") == "4"
    assert site("MPICH Version: 4.3.0", "4/lib/libmpi.so.12", "45") == "hydra"
    with pytest.raises(UserError, match=r"no mpiexec on PATH belongs to .*elsewhere"):
        site("Open MPI v5.0.8, package", "elsewhere/lib/libmpi.so.40", "4")


@pytest.fixture
def launched(monkeypatch):
    def place(variables):
        monkeypatch.setattr(os, "environ", dict(variables))
        membership.launched_as.cache_clear()
        return tuple(membership.launched_as())

    yield place
    membership.launched_as.cache_clear()


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, (0, 1, True, False)),
        (STEP | {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.6.0"}, (0, 2, True, True)),
        (STEP | {"PMI_RANK": "0", "PMI_SIZE": "2", "PMI_FD": "9", "PMI_JOBID": "6.0"}, (0, 2, True, True)),
        (STEP | {"PMI_RANK": "2", "PMI_SIZE": "3", "PMI_FD": "9"}, (2, 3, True, False)),
        (STEP | {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "1"}, (0, 1, True, False)),
        (STEP | {"OMPI_COMM_WORLD_SIZE": "1", "SLURM_TASK_PID": str(os.getpgrp())}, (0, 2, True, True)),
        (STEP | {"PMI_ID": "2", "PMI_PORT": "node:1", "MPI_LOCALNRANKS": "3"}, (2, 2, False, False)),
        (STEP | {"PMIX_RANK": "1", "PMIX_NAMESPACE": "prterun-node-7@1"}, (1, 2, False, False)),
    ],
    ids=["sbatch", "pmix", "pmi2", "gforker in srun", "mpirun in srun", "srun in mpirun", "pmi-port", "prterun"],
)
def test_the_nearest_launcher_counts(launched, variables, place):
    assert launched(variables) == place


def test_a_job_started_from_a_step_does_not_inherit_it(launched):
    launched(STEP | {"PMI_RANK": "0", "PMI_SIZE": "2", "PMI_FD": "9", "PMI_JOBID": "6.0", "SLURM_JOB_ID": "6"})
    membership.leave_job()
    assert os.environ == {"SLURM_JOB_ID": "6", "SLURM_OVERLAP": "1"}
    assert membership.launched_as().size == 1


@pytest.mark.parametrize(("task", "job_control", "place"), [(0, "-m", "0 1"), (0, "+m", "0 2"), (1, "-m", "1 2")])
def test_only_a_command_typed_at_the_first_tasks_terminal_works_alone(python, task, job_control, place):
    script = f"export SLURM_TASK_PID=$$; set {job_control}; {sys.executable} -c '{PRINT_PLACE}'; true"
    on_terminal = "import pty, sys; pty.spawn(['bash', '-c', sys.argv[1]])"
    done = python("-c", on_terminal, script, env=STEP | {"SLURM_PROCID": str(task)}, stdin=subprocess.DEVNULL)
    assert done.stdout.strip() == place


@pytest.mark.mpi
def test_a_ranks_child_is_not_a_rank_and_a_wrappers_is(python):
    start = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {PRINT_SIZE!r}], close_fds=False)"
    assert python("-c", f"{PRINT_SIZE}; {start}", ranks=2).stdout.count("1 ") == 2
    assert python("-c", start, ranks=2).stdout.split() == ["2", "2"]


@pytest.mark.skipif(not HYDRA.exists(), reason="needs the extra [mpich]")
class TestHydra:
    @pytest.fixture
    def run(self, tmp_path, monkeypatch):
        monkeypatch.delenv("MPI4PY_LIBMPI", raising=False)
        return lambda *words: subprocess.run([HYDRA, *words], cwd=tmp_path, capture_output=True, text=True, timeout=200)

    @pytest.mark.parametrize("ranks", ["1", "2"])
    def test_ranks_meet_though_no_size_is_announced(self, run, ranks):
        done = run("-pmi-port", "-n", ranks, sys.executable, "-c", PRINT_SIZE)
        assert done.stdout.split() == [ranks] * int(ranks)

    def test_a_second_program_of_one_launch_is_refused(self, run, root, tmp_path):
        script = '"$0" -c "$1"; "$0" -m testbed index index "$2"'
        done = run("-n", "2", "sh", "-c", script, sys.executable, PRINT_SIZE, root / "demo/test.sgml")
        assert done.returncode and done.stderr.count("Give each command its own mpirun") == 1
        assert not list(tmp_path.iterdir())
