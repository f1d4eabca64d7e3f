"""The benchmark's corpora, made once in the work folder as plain SGML."""

import gzip
import lzma
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path


def _grow(options: str, shared: Path, folder: Path) -> None:
    command = [sys.executable, str(shared / "tools" / "grow_corpus.py"), str(folder), *options.split()]
    subprocess.run(command, check=True, stdout=sys.stderr)


def _decompress(pattern: str, shared: Path, folder: Path) -> None:
    paths = sorted((shared / "collections").glob(pattern))
    if not paths:
        raise SystemExit(f"{shared / 'collections'} has no {pattern}: check --shared")
    folder.mkdir()
    for path in paths:
        with {".gz": gzip, ".xz": lzma}[path.suffix].open(path) as packed, (folder / path.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)


MAKERS: dict[str, Callable[[Path, Path], None]] = {
    "large": partial(_grow, "--megabytes 2200"),
    "wikipedia": partial(_decompress, "wikipedia/*.sgml.xz"),
    "small": partial(_decompress, "reuters-routing/test.sgml.gz"),
    "passages": partial(_grow, "--megabytes 4250 --stories 1"),  # about 5 million
}


def corpus_folder(name: str, shared: Path, work: Path) -> Path:
    folder = work / name
    if not folder.exists():
        print(f"Making the {name} corpus", file=sys.stderr)
        unfinished = folder.with_suffix(".unfinished")  # an interrupted run must not leave a short corpus
        shutil.rmtree(unfinished, ignore_errors=True)
        MAKERS[name](shared, unfinished)
        unfinished.rename(folder)
    return folder
