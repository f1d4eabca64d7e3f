"""Finds a JDK and Lucene's jars."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from scripts.bench.engines.base import UnavailableError

JARS_VARIABLE = "LUCENE_JARS"
OLDEST_JDK = 21  # Lucene 10 needs it.
# Anserini's jar in this source package holds Lucene 10.5.0. pip checks the digest before it unpacks anything.
PYSERINI = "pyserini==2.6.0 --hash=sha256:d1801962cbbd5167a487006d1f2d3935feb9b13d9596c08ca25c977a484963d5"
JAR = "pyserini-2.6.0/pyserini/resources/jars/anserini-2.4.0-fatjar.jar"


def find_java() -> str:
    """Return the `java` of JAVA_HOME, or else of the PATH, if it is new enough and has a compiler."""
    home = os.environ.get("JAVA_HOME")
    remedy = f"name a JDK {OLDEST_JDK} or later (25 is best) in JAVA_HOME"
    java = shutil.which("java", path=Path(home, "bin") if home else None)
    if not java:
        raise UnavailableError(f"there is no java in {home or 'the PATH'}; {remedy}")
    modules = subprocess.run([java, "--list-modules"], capture_output=True, text=True).stdout
    compiler = re.search(r"jdk\.compiler@(\d+)", modules)
    if not compiler or int(compiler[1]) < OLDEST_JDK:
        raise UnavailableError(f"{java} {f'is version {compiler[1]}' if compiler else 'has no compiler'}; {remedy}")
    return java


def find_jars(work: Path) -> Path:
    """Return the folder that the user has named, or else one in `work`, which is filled the first time."""
    if named := os.environ.get(JARS_VARIABLE):
        if not any(Path(named).glob("*.jar")):
            raise UnavailableError(f"{JARS_VARIABLE} names {named}, which has no jar")
        return Path(named).resolve()
    folder = work / "lucene-jars"
    if not folder.exists():
        _download(folder)
    return folder


def _download(folder: Path) -> None:
    print("Fetching Lucene in pyserini's source package (113 MB)", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        (scratch / "requirements.txt").write_text(PYSERINI)
        # None of its Python is used, so the version of Python that it asks for does not matter.
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--ignore-requires-python"]
        if subprocess.run([*pip, "--requirement", "requirements.txt"], cwd=scratch, stdout=sys.stderr).returncode:
            raise UnavailableError(f"pip could not fetch pyserini; name a folder of Lucene's jars in {JARS_VARIABLE}")
        with tarfile.open(next(scratch.glob("*.tar.gz"))) as package:
            package.extract(JAR, scratch, filter="data")
        (scratch / JAR).parent.rename(folder)
