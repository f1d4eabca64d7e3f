import json
import os
import resource
import subprocess
import sys
from functools import partial

import h5py
import numpy as np
import pytest

import testbed
from testbed.strings import strings_of


@pytest.fixture(scope="module")
def demo(root, tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("demo") / "index", root / "demo/test.sgml").paths[0]


def test_a_run_and_its_record(cli, root, demo, tmp_path):
    cli("run", demo, "--topics", root / "topics/demo.txt", "--out", tmp_path / "a/run", "-k", 2, "--tag", "mine")
    expected = testbed.open(demo).run(root / "topics/demo.txt", k=2)
    assert testbed.read_run(tmp_path / "a/run") == expected
    assert expected.to_frame().columns.tolist() == ["qid", "docno", "rank", "score"]
    record = json.loads((tmp_path / "a/run.json").read_text())
    assert (record["settings"]["model"], record["settings"]["tag"]) == ("bm25:k1=1.2,b=0.75", "mine")
    assert (record["index"]["documents"], record["version"]) == (48, testbed.__version__)
    assert record["seconds"]["score"] > 0


def test_stats(cli, demo):
    stats = json.loads(cli("stats", demo, "The", "--json").stdout)
    assert stats == testbed.open(demo).stats("The")
    assert stats["terms"]["The"]["df"] == stats["documents"] == 48


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run missing --topics topics/demo.txt", "no index at missing"),
        ("run {demo} --topics missing", "missing"),
        ("run {demo}", "--topics"),
        ("run {demo} --topics topics/demo.txt --out topics", "is a folder"),
        ("run {demo} --topics topics/demo.txt -k 0", "-k"),
        ("index {demo} demo/test.sgml", "--overwrite"),
        ("index demo demo/test.sgml --overwrite", "holds other files"),
        ("index demo/test.sgml demo/train.sgml", "is a file"),
        ("index {demo}2 demo/test.sgml --stem klingon", "unknown stemmer"),
        ("index {demo}2 demo/test.sgml --memory lots", "512M"),
        ("index {demo}2 demo/test.sgml --memory 512", "512M"),
    ],
)
def test_a_mistake_is_one_line(cli, root, demo, arguments, message):
    done = cli(*arguments.format(demo=demo).split(), ok=False, cwd=root)
    assert message in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


@pytest.mark.mpi
@pytest.mark.parametrize("line", [["stats"], ["run", "--topics", "topics"]])
def test_ranks_end_quietly_if_nobody_reads_their_output(demo, line, tmp_path):
    (tmp_path / "topics").write_text("1\toil\n")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as output:
        command = [sys.executable, "-m", "testbed", *line, demo, "-n", "2"]
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, cwd=tmp_path, timeout=100, check=False)
    assert done.returncode == 1 and b"pipe" not in done.stderr.lower(), done.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_is_cut_short_is_an_error(demo, root, tmp_path, unbuffered):
    command = [sys.executable, "-m", "testbed", "run", demo, "--topics", root / "topics/demo.txt", "-k", "3"]
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    whole = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (len(whole) - 1,) * 2)
    with (tmp_path / "run").open("wb") as file:
        done = subprocess.run(command, env=environment, stdout=file, stderr=subprocess.PIPE, preexec_fn=limit)
    assert (done.returncode, done.stderr) == (1, b"testbed: [Errno 27] File too large\n")


def test_doctor_tries_the_launcher(cli):
    assert "two ranks found each other" in cli("doctor").stdout


@pytest.mark.parametrize("arguments", [["--help"], ["eval", "qrels/demo-test.txt", "{run}"]])
def test_light_commands_do_not_import_numba(python, root, tmp_path, arguments):
    (tmp_path / "run").write_text("1 Q0 DEMO-B001 1 1 tag\n")
    arguments = [argument.format(run=tmp_path / "run") for argument in arguments]
    imported = python("-X", "importtime", "-m", "testbed", *arguments, cwd=root).stderr
    assert "click" in imported
    assert "numba" not in imported


def test_without_mpi_everything_runs_as_one_rank(cli, root, demo):
    no_mpi = {"MPI4PY_LIBMPI": "/no/such/libmpi.so"}
    assert cli("run", demo, "--topics", root / "topics/demo.txt", env=no_mpi).stdout
    assert "[mpich]" in cli("stats", demo, "-n", 2, env=no_mpi, ok=False).stderr


def test_a_partition_is_an_ordinary_hdf5_file(demo):
    with h5py.File(next(demo.glob("*.h5")), locking=False) as file:
        assert file["lengths"][:].sum() == testbed.open(demo).stats()["words"]
        assert all(dataset.id.get_offset() % 64 == 0 for dataset in file.values())


def test_scores_are_printed_as_c_prints_them(tmp_path):
    rng = np.random.default_rng(0)
    scores = [*(rng.normal(size=30_000) * 10.0 ** rng.integers(-6, 11, 30_000)), 0, 1, 100, 1e9, 1e-4, 1e-44, 3e38, 0.5]
    scores = np.array(scores, np.float32)
    run = testbed.Run(["1"], np.array([0, len(scores)]), scores, strings_of([b"d"] * len(scores)))
    run.write(tmp_path / "run")
    expected = [f"1 Q0 d {rank} {score:.9g} testbed" for rank, score in enumerate(scores.tolist(), 1)]
    assert (tmp_path / "run").read_text().splitlines() == expected
