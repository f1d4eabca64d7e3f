import gzip
import io

import pytest
from document_reading import read, save
from warcio.warcwriter import WARCWriter

import testbed
from testbed.errors import UserError
from testbed.formats.files import Decoding

HTML = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"


def record(number, block, kind="response", headers=""):
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:{number}>\r\n{headers}Content-Length: {len(block)}"
    return head.encode() + b"\r\n\r\n" + block + b"\r\n\r\n"


def test_a_crawl_as_warcio_writes_it(tmp_path):
    archive = io.BytesIO()
    writer = WARCWriter(archive, gzip=True)
    writer.write_record(writer.create_warcinfo_record("crawl", {"software": "none"}))
    packed = gzip.compress(b"<p>Squeezed")
    for name, response in {
        "page": HTML + b"<html><head><title>Moths</title><script>hide()</script></head><p>They fly &amp; feed.",
        "plain": b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n<b> is bold",
        "packed": HTML[:-2] + b"Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
        b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed),
        "photo": b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\n\r\n\x89PNG\0",
        "gone": b"HTTP/1.1 404 Not Found\r\nContent-Type: text/html\r\n\r\nSorry",
    }.items():
        for kind, block in {"request": b"GET / HTTP/1.1\r\n\r\n", "response": response}.items():
            writer.write_record(
                writer.create_warc_record(f"http://example.org/{name}", kind, io.BytesIO(block), len(block))
            )
    reading = read(save(tmp_path / "crawl" / "a.warc.gz", archive.getvalue()).parent, docno="WARC-Target-URI")
    assert reading.words == {
        "http://example.org/page": {"title": "Moths", "text": "They fly & feed."},
        "http://example.org/plain": {"text": "<b> is bold"},
        "http://example.org/packed": {"text": "Squeezed"},
    }
    assert reading.report.lines()[-1].endswith("a.warc.gz, record 9 and 1 more")


def test_the_docno_is_the_trec_id_or_else_the_records(tmp_path):
    content = record(1, HTML + b"bat", headers="WARC-TREC-ID: web-01\r\n") + record(
        2, b"cave", "conversion", "Content-Type: text/plain\r\n"
    )
    index = testbed.build(tmp_path / "index", save(tmp_path / "folder" / "part", content).parent, stem="none")
    assert sorted(index.documents().docnos) == ["urn:2", "web-01"]
    assert sorted(index.vocabulary().terms) == ["bat", "cave"]


def test_each_page_has_its_own_encoding(tmp_path):
    by_server = HTML.replace(b"html", b"html; charset=KOI8-R") + "чай".encode("koi8-r")
    by_page = HTML + '<meta charset="latin-1">thé'.encode("latin-1")
    path = save(tmp_path / "f.warc", record(1, by_server) + record(2, by_page) + record(3, HTML + b"t\xe9"))
    with pytest.raises(UserError, match=r"f.warc, record 3: byte 0xe9 .*--encoding-errors"):
        read(path)
    assert [fields["text"] for fields in read(path, decoding=Decoding("cp1252")).words.values()] == ["чай", "thé", "té"]


def test_ranks_share_one_archive(tmp_path):
    path = save(tmp_path / "f.warc", b"".join(record(number, HTML + b"word " * 50) for number in range(200)))
    reading = read(path, ranks=3, batch_bytes=1000)
    assert reading.docnos == [f"urn:{number}" for number in range(200)]
    assert min(reading.counts) > 50


@pytest.mark.parametrize("kept", [4, 30, 76, 90, -8])
def test_an_archive_that_is_cut_short_is_refused(tmp_path, kept):
    path = save(tmp_path / "f.warc", record(1, HTML + b"whole") + record(2, HTML + b"a longer page")[:kept])
    with pytest.raises(UserError, match=r"f.warc, record 2: .*(cut short|damaged)"):
        read(path)


def test_a_wrong_length_is_refused(tmp_path, capsys):
    path = save(tmp_path / "f.warc", record(1, HTML + b"kept").replace(b"kept", b"kept and lost") + record(2, HTML))
    with pytest.raises(UserError, match=r"record 1: .*Content-Length"):
        read(path)
    assert not capsys.readouterr().err
