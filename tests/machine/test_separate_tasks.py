"""Processes that a launcher starts for separate work, and what child processes import."""

import shlex
import subprocess
import sys

import pytest

import testbed
from testbed.machine.launcher import launch_command

SECOND_TASK = {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    testbed.build("index", [{"docno": "a", "text": "rye"}, {"docno": "b", "text": "oats"}])
    (tmp_path / "qrels").write_text("1 0 a 1\n")
    (tmp_path / "run0").write_text("1 Q0 a 1 2 t\n")
    (tmp_path / "run1").write_text("1 Q0 b 1 2 t\n1 Q0 a 2 1 t\n")


@pytest.mark.parametrize("more", [{}, {"PMI_RANK": "1", "PMI_SIZE": "2"}], ids=["no PMI", "pmi2"])
def test_each_of_sruns_tasks_prints_its_own_evaluation(cli, more):
    env = SECOND_TASK | more
    assert cli("eval", "qrels", "run1", "-m", "map", env=env).stdout.split() == ["map", "all", "0.5000"]
    assert "0.5000" in cli("compare", "qrels", "run0", "run1", "--resamples", 10, env=env).stdout
    assert "cannot read absent" in cli("eval", "qrels", "absent", env=env, ok=False).stderr


def test_a_task_that_needs_ranks_and_finds_none_fails_aloud_or_is_told_to_work_alone(cli):
    assert "add -n 1" in cli("search", "index", "rye", "--out", "hits", env=SECOND_TASK, ok=False).stderr
    assert "Task 1 of 2 answers by itself" in cli("stats", "index", env=SECOND_TASK).stderr
    assert cli("stats", "index", "-n", 1, env=SECOND_TASK).stdout.split()[:2] == ["documents", "2"]


def in_each_rank(arguments):
    script = f"rank=${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}}; {shlex.quote(sys.executable)} -m testbed {arguments}"
    return subprocess.run([*launch_command(2), "sh", "-c", script], capture_output=True, text=True, timeout=400)


@pytest.mark.mpi
def test_under_mpirun_an_evaluation_is_printed_once_or_to_each_ranks_own_file(tmp_path):
    assert in_each_rank("eval qrels run0 -m map").stdout.split() == ["map", "all", "1.0000"]
    assert in_each_rank("eval qrels run$rank -m map > figures$rank").returncode == 0
    assert [(tmp_path / f"figures{rank}").read_text().split()[2:] for rank in (0, 1)] == [["1.0000"], ["0.5000"]]


@pytest.mark.mpi
def test_ranks_with_different_commands_do_not_pass_for_one_job(tmp_path):
    done = in_each_rank("eval qrels run$rank --out figures$rank")
    assert done.returncode and done.stderr.count("different commands") == 1
    assert not list(tmp_path.glob("figures*"))


@pytest.mark.mpi
@pytest.mark.parametrize("line", ["stats index -n 2", "doctor"])
def test_nothing_is_imported_from_the_current_folder(cli, tmp_path, line):
    for module in ("mpi4py", "numpy", "click"):
        (tmp_path / f"{module}.py").write_text("open('imported', 'w')\n")
    cli(*line.split())
    assert not (tmp_path / "imported").exists()
