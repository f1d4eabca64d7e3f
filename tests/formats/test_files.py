import bz2
import gzip
import lzma
import os
import random
import threading

import lz4.frame
import ncompress
import pytest
import zstandard

from testbed.errors import UserError
from testbed.formats.files import Decoding, open_bytes, read_text
from testbed.formats.outputs.drafts import write_whole

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.compress,
    "lz4": lz4.frame.compress,
    "Z": ncompress.compress,
}
CONTENT = random.Random(0).randbytes(200_000).hex().encode()


def content_of(path):
    with open_bytes(path) as stream:
        return stream.read()


@pytest.mark.parametrize("name", ["data", "data.gz", "data.0z"])
@pytest.mark.parametrize("kind", [*COMPRESSORS, "plain"])
def test_compression_is_known_by_content_whatever_the_name(tmp_path, kind, name):
    (tmp_path / name).write_bytes(COMPRESSORS.get(kind, bytes)(CONTENT))
    assert content_of(tmp_path / name) == CONTENT


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst", "lz4"])
def test_archives_joined_end_to_end_are_read_through(tmp_path, kind):
    (tmp_path / "data").write_bytes(COMPRESSORS[kind](b"one ") + COMPRESSORS[kind](b"two"))
    assert content_of(tmp_path / "data") == b"one two"


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst", "lz4"])
def test_an_archive_cut_short_is_named(tmp_path, kind):
    (tmp_path / "data").write_bytes(COMPRESSORS[kind](CONTENT)[:-100])
    with pytest.raises(UserError, match="data: the archive is damaged or cut short"):
        content_of(tmp_path / "data")


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_a_corrupt_archive_is_named(tmp_path, kind):
    archive = COMPRESSORS[kind](CONTENT)
    (tmp_path / "data").write_bytes(archive[:10] + b"\xff" * 500 + archive[510:])
    with pytest.raises(UserError, match="data: the archive is damaged"):
        content_of(tmp_path / "data")


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_an_archive_can_be_left_half_read(tmp_path, kind):
    (tmp_path / "data").write_bytes(COMPRESSORS[kind](CONTENT))
    threads = threading.active_count()
    with open_bytes(tmp_path / "data") as stream:
        assert stream.read(10) == CONTENT[:10]
    assert threading.active_count() == threads


def test_text_that_starts_like_an_archive_is_text(tmp_path):
    (tmp_path / "data").write_text("BZh9 is a docno")
    assert content_of(tmp_path / "data") == b"BZh9 is a docno"


@pytest.mark.parametrize("kind", [*COMPRESSORS, "plain"])
def test_a_pipe_is_read(kind):
    read_end, write_end = os.pipe()
    os.write(write_end, COMPRESSORS.get(kind, bytes)(b"through a pipe"))
    os.close(write_end)
    assert content_of(f"/dev/fd/{read_end}") == b"through a pipe"
    os.close(read_end)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(UserError, match=r"cannot read .*absent: No such file"):
        content_of(tmp_path / "absent")
    with pytest.raises(UserError, match="Is a directory"):
        content_of(tmp_path)


def test_text_loses_its_byte_order_mark_and_carriage_returns(tmp_path):
    (tmp_path / "text").write_bytes("\ufeffcafé\r\nb\rc".encode())
    assert read_text(tmp_path / "text", Decoding()) == "café\nb\nc"


def test_bytes_that_do_not_decode_name_the_line_and_both_options(tmp_path):
    (tmp_path / "text").write_bytes(b"a\ncaf\xe9\n")
    with pytest.raises(UserError, match=r"text:2: byte 0xe9 .*--encoding .*--encoding-errors"):
        read_text(tmp_path / "text", Decoding())
    assert read_text(tmp_path / "text", Decoding("latin-1")) == "a\ncafé\n"
    assert read_text(tmp_path / "text", Decoding(errors="replace")) == "a\ncaf\ufffd\n"


@pytest.mark.parametrize("encoding", ["klingon", "hex", ""])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(UserError, match="unknown encoding"):
        Decoding(encoding).codec()


def test_a_file_appears_whole_or_not_at_all(tmp_path):
    with write_whole(tmp_path / "out") as stream:
        stream.write(b"old")
    with pytest.raises(KeyboardInterrupt), write_whole(tmp_path / "out") as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("out", b"old")]
