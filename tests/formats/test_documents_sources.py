"""Files and folders as users bring them, and how ranks share them."""

import gzip
import os
import pickle
import random
import tarfile
import tracemalloc

import ncompress
import pytest
from document_reading import read, save

from testbed.errors import UserError
from testbed.formats.documents import limits
from testbed.formats.documents.reader import DocumentReader
from testbed.formats.files import Decoding

RECORDS = {
    "f.sgml": "<DOC>\n<DOCNO>{}</DOCNO>\n{}\n</DOC>\n",
    "f.all": ".I {}\n.W\n{}\n",
    "f.jsonl": '{{"id": "{}", "text": "{}"}}\n',
    "f.tsv": "{}\t{}\n",
    "f.csv": '{},"{}"\n',
}
EXPECTED = {"1": {"text": "a b"}, "2": {"text": "café"}}
CHANGES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no final newline": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
    "compress": lambda text: ncompress.compress(text.encode()),
}
each_format = pytest.mark.parametrize("name", RECORDS)


def sample(name):
    return "".join(RECORDS[name].format(docno, fields["text"]) for docno, fields in EXPECTED.items())


def many(name, count):
    words = random.Random(0)
    return "".join(RECORDS[name].format(number, words.randbytes(100).hex()) for number in range(count)).encode()


@each_format
@pytest.mark.parametrize("change", CHANGES)
def test_ordinary_changes_make_no_difference(tmp_path, name, change):
    path = save(tmp_path / "a folder" / name, CHANGES[change](sample(name)))
    assert read(path).words == read(path.parent, ranks=3, batch_bytes=1).words == EXPECTED


@pytest.mark.parametrize("name", ["f.sgml", "f.all", "f.tsv", "f.csv"])
def test_a_stray_nul_does_not_make_a_file_binary(tmp_path, name):
    assert read(save(tmp_path / name, sample(name).replace("a b", "a\0b"))).docnos == ["1", "2"]


@each_format
@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_other_encodings_are_read_when_named_and_refused_when_not(tmp_path, name, encoding):
    path = save(tmp_path / name, sample(name).encode(encoding))
    assert read(path, ranks=2, decoding=Decoding(encoding)).words == EXPECTED
    with pytest.raises(UserError, match=f"{name}.*--encoding"):
        read(path)


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252"])
def test_a_bad_byte_far_into_a_file_is_placed_or_replaced(tmp_path, encoding):
    path = save(tmp_path / "f.tsv", many("f.tsv", 1000) + b"last\ta\x81b\n")
    with pytest.raises(UserError, match=r"f.tsv:1001: byte 0x81 .*--encoding .*--encoding-errors"):
        read(path, ranks=2, decoding=Decoding(encoding))
    assert read(path, ranks=2, decoding=Decoding(encoding, "replace")).words["last"] == {"text": "a\ufffdb"}


@each_format
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_one_large_file_is_shared_evenly(tmp_path, name, pack):
    path = save(tmp_path / name, pack(many(name, 3000)))
    reading = read(path, ranks=3, batch_bytes=10_000)
    assert reading.docnos == [str(number) for number in range(3000)]
    assert all(900 < count < 1100 for count in reading.counts)


@each_format
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_places_are_described_by_file_and_line(tmp_path, name, pack):
    paths = [save(tmp_path / folder / name, pack(many(name, 500))) for folder in "ab"]
    last = read(paths, ranks=3).places[-1]
    assert DocumentReader(paths).describe(*last) == f"{paths[1]}:{499 * RECORDS[name].count(chr(10)) + 1}"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_progress_rises_to_the_total_and_memory_stays_small(tmp_path, pack):
    path = save(tmp_path / "f", pack(many("f.sgml", 40_000)))
    read(save(tmp_path / "warm", pack(sample("f.sgml").encode())))
    reader = DocumentReader(path, batch_bytes=50_000)
    tracemalloc.start()
    done = [reader.bytes_done for _ in reader.batches(1, 2)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert done == sorted(done) and done[0] < reader.total_bytes / 4
    assert reader.bytes_done == reader.total_bytes == pytest.approx(path.stat().st_size / 2, abs=2)
    assert peak < 5_000_000


def test_a_folder_of_text_files(tmp_path):
    files = {
        "b.txt": "1\tx\n2\ty",
        "a/my notes.md": "<b>z",
        "a/7.1": "",
        "c.txt.gz": gzip.compress(b"w"),
        "query.txt": "q",
    }
    for name, content in (files | {"README": "r", ".git/x": "h", "photo.jpg": b"\xff\xd8\0"}).items():
        save(tmp_path / name, content)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    reading = read(tmp_path, ranks=4)
    assert reading.docnos == ["a/7.1", "a/my_notes", "b", "c", "query"]
    assert [fields.get("text") for fields in reading.words.values()] == [None, "<b>z", "1 x 2 y", "w", "q"]
    assert sorted(reading.report.skipped) == [str(tmp_path / name) for name in (".git", "README", "photo.jpg")]


def test_small_files_share_a_batch(tmp_path):
    for number in range(300):
        save(tmp_path / f"{number:03}", f"<doc id={number}><F{number % 7}>a</F{number % 7}>\n{number}</doc>")
    assert len(list(DocumentReader(tmp_path).batches(0, 1))) == 1
    assert read(tmp_path).words == {str(number): {f"f{number % 7}": "a", "text": str(number)} for number in range(300)}


def test_other_files_among_the_data_are_skipped_and_named(tmp_path):
    others = {"README.txt": sample("f.sgml"), "ap.dtd": "<!ELEMENT DOC>", "notes": "a", "queries.jsonl": '{"id": 1}'}
    for name, content in (others | {"ap890101": sample("f.sgml")}).items():
        save(tmp_path / name, content)
    reading = read(tmp_path, ranks=2)
    assert reading.docnos == ["1", "2"]
    assert all(str(tmp_path / name) in "\n".join(pickle.loads(pickle.dumps(reading.report)).lines()) for name in others)


def test_no_documents_at_all_is_an_error_that_names_what_was_skipped(tmp_path):
    save(tmp_path / "README", "a")
    with pytest.raises(UserError, match=r"No documents were found.*\n.*README"):
        read(tmp_path).report.check()
    with pytest.raises(UserError, match="No documents were found"):
        read(save(tmp_path / "empty", "")).report.check()


def test_a_format_can_be_forced(tmp_path):
    path = save(tmp_path / "f", "1,a b\n2,café\n")
    with pytest.raises(UserError, match=r"cannot tell the format.*--format"):
        read(path)
    assert read(path, format="csv").words == EXPECTED
    assert read(path, format="text").docnos == ["f"]
    with pytest.raises(UserError, match="unknown format 'pdf'"):
        read(path, format="pdf")


def test_a_missing_path_and_a_tar_archive_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"cannot read .*absent"):
        DocumentReader([tmp_path, tmp_path / "absent"])
    with tarfile.open(tmp_path / "all.tgz", "w:gz") as archive:
        archive.add(save(tmp_path / "f", sample("f.sgml") * 2), "f")
    with pytest.raises(UserError, match="Unpack it"):
        read(tmp_path / "all.tgz")


def test_a_pipe_is_read_by_one_rank_and_refused_by_several():
    read_end, write_end = os.pipe()
    os.write(write_end, sample("f.sgml").encode())
    os.close(write_end)
    with pytest.raises(UserError, match="is a pipe, which ranks cannot share"):
        read(f"/dev/fd/{read_end}", ranks=2)
    assert read(f"/dev/fd/{read_end}").words == EXPECTED
    os.close(read_end)


@each_format
def test_a_long_record_is_read_and_one_past_the_limit_refused(tmp_path, monkeypatch, name):
    path = save(tmp_path / name, sample(name) + RECORDS[name].format(3, "x" * 3_000_000))
    assert read(path, ranks=2, batch_bytes=1000).words == EXPECTED | {"3": {"text": "x" * 3_000_000}}
    monkeypatch.setattr(limits, "LARGEST_RECORD", 1 << 20)
    with pytest.raises(UserError, match=rf"{name}:\d+: .*limit of 1 MiB"):
        read(path, batch_bytes=1000)


@pytest.mark.parametrize(
    ("folder", "count", "fields"),
    [
        ("cranfield", 1400, "author source text title"),
        ("cacm", 3204, "author class keywords source text title"),
        ("vaswani", 11429, "text"),
        ("nfcorpus", 3633, "text title"),
        ("reuters21578", 21578, "date text title"),
    ],
)
def test_public_collections_are_read_as_they_are(collections, folder, count, fields):
    reading = read(collections / folder, ranks=2, decoding=Decoding("latin-1" if "reuters" in folder else "utf-8"))
    assert len(set(reading.docnos)) == reading.report.documents == count
    assert sorted(reading.report.indexed) == fields.split()
    assert not reading.report.remarks
