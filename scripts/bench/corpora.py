"""The benchmark's corpora, made once in the work folder as plain SGML."""

import gzip
import lzma
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from scripts.bench.documents import read_documents
from testbed import UserError
from testbed.experiments.scaling.synthetic import bytes_of, write_collection


class Corpus(NamedTuple):
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def is_synthetic(self) -> bool:
        """Whether its words are made up, so that no real query finds them."""
        return self.name.startswith("synthetic-")

    @property
    def files(self) -> list[Path]:
        return sorted(self.folder.iterdir())

    @property
    def text_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.files)

    @property
    def has_titles(self) -> bool:
        return any(title for _, title, _ in read_documents(self.folder))

    @property
    def stamp(self) -> str:
        return stamp_files(self.files)


def _grow(options: str, shared: Path, folder: Path) -> None:
    tool = shared / "tools" / "grow_corpus.py"
    if not tool.exists():
        raise UserError(f"there is no {tool}: check --shared, or name your own documents with --source")
    subprocess.run([sys.executable, str(tool), str(folder), *options.split()], check=True, stdout=sys.stderr)


def _decompress(pattern: str, shared: Path, folder: Path) -> None:
    paths = sorted((shared / "collections").glob(pattern))
    if not paths:
        raise UserError(f"{shared / 'collections'} has no {pattern}: check --shared, or name your own with --source")
    folder.mkdir()
    for path in paths:
        with {".gz": gzip, ".xz": lzma}[path.suffix].open(path) as packed, (folder / path.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)


MAKERS: dict[str, Callable[[Path, Path], None]] = {
    "large": partial(_grow, "--megabytes 2200"),
    "wikipedia": partial(_decompress, "wikipedia/*.sgml.xz"),
    "small": partial(_decompress, "reuters-routing/test.sgml.gz"),
    "passages": partial(_grow, "--megabytes 4250 --stories 1"),  # about 5 million documents
    "huge": partial(_grow, "--megabytes 22000"),
}


def make(name: str, shared: Path, work: Path) -> Corpus:
    return keep(work / name, partial(MAKERS[name], shared))


def synthesize(size: str, work: Path) -> Corpus:
    """Return the collection that `testbed scale --synthetic` makes."""
    text_bytes = bytes_of(size)
    return keep(work / f"synthetic-{text_bytes / 1e6:g}M", partial(write_collection, size=text_bytes))


def keep(folder: Path, write: Callable[[Path], object]) -> Corpus:
    """Return the corpus in that folder, which `write` makes if it is not there yet."""
    if not folder.exists():
        print(f"Making the corpus {folder.name}", file=sys.stderr)
        unfinished = folder.with_name(f"{folder.name}.unfinished")  # An interrupted run must not leave a short corpus.
        shutil.rmtree(unfinished, ignore_errors=True)
        write(unfinished)
        unfinished.rename(folder)
    return Corpus(folder)


def one_document(work: Path) -> Corpus:
    """Return a corpus on which a command does nothing but start and end."""

    def write(folder: Path) -> None:
        folder.mkdir()
        (folder / "one.sgml").write_text(
            "<DOC>\n<DOCNO>1</DOCNO>\n<HEAD>Oil</HEAD>\n<TEXT>Prices rose.</TEXT>\n</DOC>\n"
        )

    return keep(work / "one-document", write)


def stamp_files(paths: Iterable[Path]) -> str:
    """Return a digest that changes when one of the files is written, added or removed."""
    return xxh3_64_hexdigest(repr([(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]).encode())
