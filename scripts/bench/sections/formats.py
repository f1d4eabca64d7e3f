"""Building from other forms of the same documents."""

import gzip
import html
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import orjson

from scripts.bench import engines
from scripts.bench.bench import Bench
from scripts.bench.documents import documents_in
from scripts.bench.engines import OURS
from scripts.bench.process import measure
from scripts.bench.rows import Row

TITLE = "Building from other forms, seconds"
METHOD = (
    "The whole command on 2 ranks, on the first 440 MB of the corpus. The non-ASCII form has every letter "
    "outside the tags turned into a Cyrillic one, so it has the same words in nearly twice the bytes. In WARC, each "
    "document is a plain page of HTML. Parquet needs the extra [parquet]."
)
MOST_BYTES = 440e6
CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # XML allows none of these.
CYRILLIC = {code: 0x410 + code - ord("A") for code in (*range(ord("A"), ord("Z") + 1), *range(ord("a"), ord("z") + 1))}


def _records(path: Path) -> list[dict[str, str]]:
    return [{"id": docno, "title": title, "text": body} for docno, title, body in documents_in(path)]


def _json_lines(path: Path) -> bytes:
    return b"".join(orjson.dumps(record) + b"\n" for record in _records(path))


def _parquet(path: Path) -> bytes:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(_records(path)), file := io.BytesIO())
    return file.getvalue()


def _xml(path: Path) -> bytes:
    record = '<record id="{}"><title>{}</title><text>{}</text></record>\n'
    records = "".join(record.format(*map(html.escape, document)) for document in documents_in(path))
    return f'<?xml version="1.0"?>\n<records>\n{CONTROLS.sub(" ", records)}</records>\n'.encode()


def _warc(path: Path) -> bytes:
    records = []
    for docno, title, body in documents_in(path):
        paragraphs = html.escape(body).replace("\n\n", "</p><p>")
        page = f"<html><head><title>{html.escape(title)}</title></head><body><p>{paragraphs}</p></body></html>"
        response = f"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n{page}".encode()
        head = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-TREC-ID: {docno}\r\nContent-Length: {len(response)}\r\n\r\n"
        records.append(head.encode() + response + b"\r\n\r\n")
    return b"".join(records)


def _cyrillic(path: Path) -> bytes:
    parts = re.split(r"(<[^>]*>)", path.read_text())
    return "".join(part if part.startswith("<") else part.translate(CYRILLIC) for part in parts).encode()


FORMS: dict[str, tuple[str, Callable[[Path], bytes]]] = {
    "SGML": (".sgml", Path.read_bytes),
    "JSON Lines": (".jsonl", _json_lines),
    "gzip": (".sgml.gz", lambda path: gzip.compress(path.read_bytes(), 4)),
    "non-ASCII": (".sgml", _cyrillic),
    "XML": (".xml", _xml),
    "WARC": (".warc", _warc),
    **({"Parquet": (".parquet", _parquet)} if find_spec("pyarrow") else {}),
}


def rows(bench: Bench) -> Iterator[Row]:
    if OURS not in bench.engine_names:
        return
    bench.require(bench.corpus.name == "large" or bench.corpus.is_synthetic, "the corpus `large`, or --synthetic")
    paths = bench.corpus.files
    paths = paths[: round(len(paths) * MOST_BYTES / bench.corpus.text_bytes)]
    seconds = {}
    for form, (suffix, convert) in FORMS.items():
        with tempfile.TemporaryDirectory(dir=bench.settings.work) as name:
            source = Path(name, "source")
            source.mkdir()
            for path in paths:
                (source / f"{path.stem}{suffix}").write_bytes(convert(path))
            command = engines.load(OURS).build_command(source, Path(name, "index"))
            seconds[form] = min(measure(command, Path(name, "log")).seconds for _ in range(2))
        if form != "SGML":
            yield Row(form, {OURS: seconds[form], "SGML": seconds["SGML"]}, baseline="SGML")
