"""A user's own documents as a corpus.

The test-bed reads them once, in any of its formats, and writes their titles and bodies as JSON Lines. Every engine
then builds from those files, so all get the same text.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import orjson

from scripts.bench import corpora
from testbed import UserError
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.reader import DocumentReader
from testbed.formats.files import Decoding


def convert(sources: Sequence[Path], encoding: str, work: Path) -> corpora.Corpus:
    """Return the corpus of these files and folders. It is named for their state, so a change makes a new one."""
    files = [path for source in sources for path in sorted([source, *source.rglob("*")]) if path.is_file()]
    return corpora.keep(work / f"own-{corpora.stamp_files(files)[:8]}-{encoding}", partial(_write, sources, encoding))


def _write(sources: Sequence[Path], encoding: str, folder: Path) -> None:
    folder.mkdir()
    for number, batch in enumerate(DocumentReader(list(sources), decoding=Decoding(encoding)).batches(0, 1)):
        (folder / f"{number:06}.jsonl").write_bytes(b"".join(_lines(batch)))
    if not any(folder.iterdir()):
        raise UserError(f"there are no documents in {', '.join(map(str, sources))}")


def _lines(batch: DocumentBatch) -> Iterator[bytes]:
    text, pieces = batch.text.tobytes(), batch.pieces.tolist()
    for docno, (first, last) in zip(batch.docnos, pairwise(batch.first_piece.tolist()), strict=True):
        title: list[str] = []
        body: list[str] = []
        for start, end, field in pieces[first:last]:
            (title if batch.fields[field] == "title" else body).append(text[start:end].decode())
        yield orjson.dumps({"docno": docno.decode(), "title": " ".join(title), "text": "\n\n".join(body)}) + b"\n"
