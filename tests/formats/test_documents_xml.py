import pytest
from document_reading import read, save

from testbed.errors import UserError
from testbed.formats.documents import limits
from testbed.formats.files import Decoding


@pytest.mark.parametrize(
    ("content", "documents"),
    [
        (
            "<story><hl>Ice</hl><by>Ann</by><body><p>Thin</p><p>ice</p></body></story>",
            {"f": {"title": "Ice", "by": "Ann", "text": "Thin ice"}},
        ),
        ("<doc><title>Ice</title><text>a <![CDATA[<b>]]></text></doc>", {"f": {"title": "Ice", "text": "a <b>"}}),
        ("<n:story xmlns:n='x' id='s7'>a <n:name>b</n:name> c<!-- d --></n:story>", {"s7": {"text": "a b c"}}),
        ("<story><p id='1'>a</p><p id='2'>caf&eacute;</p></story>", {"f": {"text": "a café"}}),
        (
            "<article><front><article-title>Ice</article-title></front><body><sec><title>Why</title></sec></body>"
            "</article>",
            {"f": {"title": "Ice", "text": "Why"}},
        ),
        (
            "<book><title>Ice</title><by><id>1</id></by><by><id>2</id></by></book>",
            {"f": {"title": "Ice", "by": "1 2"}},
        ),
        ("<all><item><id>7</id><text>a</text></item></all>", {"7": {"text": "a"}}),
        ("<all><row Id='1' Body='a'/><row Id='2' Title='b'/></all>", {"1": {"text": "a"}, "2": {"title": "b"}}),
        (
            "<wiki><site>w</site><page><id>1</id><text>a</text></page><page><id>2</id><text>b</text></page></wiki>",
            {"1": {"text": "a"}, "2": {"text": "b"}},
        ),
        ("<doc id='1'>a & b</doc><doc id='2'>c</doc>", {"1": {"text": "a & b"}, "2": {"text": "c"}}),
    ],
)
def test_a_file_is_one_document_or_a_list_of_records(tmp_path, content, documents):
    path = save(tmp_path / "f.xml", content)
    assert read(path).words == read(tmp_path, ranks=2).words == documents


def test_paragraphs_come_from_tags_and_not_from_indents(tmp_path):
    content = "<a>\n  <body>\n    <p>one\n      line <i>on</i></p>\n    <para>two</para>\n  </body>\n</a>"
    [(_, [(_, text)])] = read(save(tmp_path / "f", content), format="xml").pieces
    assert [" ".join(part.split()) for part in text.split("\n\n") if part.strip()] == ["one line on", "two"]
    assert "\n " not in text


def test_fields_can_be_chosen_at_any_depth(tmp_path):
    path = save(tmp_path / "f.xml", "<a><front><issn>1</issn><abstract>kept</abstract></front></a>")
    assert read(path, fields="abstract").words == {"f": {"abstract": "kept"}}


@pytest.mark.parametrize("encoding", ["utf-8", "iso-8859-1", "utf-16"])
def test_the_declared_encoding_is_used(tmp_path, encoding):
    path = save(tmp_path / "f.xml", f'<?xml version="1.0" encoding="{encoding}"?><a>thé</a>'.encode(encoding))
    assert read(path).words == read(path, decoding=Decoding(encoding)).words == {"f": {"text": "thé"}}


def test_no_other_file_is_read(tmp_path):
    other = save(tmp_path / "other", "private")
    path = save(tmp_path / "f.xml", f'<!DOCTYPE a SYSTEM "a.dtd" [<!ENTITY e SYSTEM "{other}">]><a>open &e;</a>')
    assert read(path).words == {"f": {"text": "open"}}


def test_a_long_list_is_streamed_and_shared(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LARGEST_RECORD", 200_000)
    items = "".join(f"<item id='{number}'><text>{'word ' * 100}</text></item>\n" for number in range(1000))
    reading = read(save(tmp_path / "f.xml", f"<all>{items}</all>"), ranks=2, batch_bytes=5000)
    assert reading.docnos == list(map(str, range(1000)))
    assert min(reading.counts) > 400
    with pytest.raises(UserError, match="longer than the limit"):
        read(save(tmp_path / "f.xml", f"<all>{items.replace('item', 'p')}</all>"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<a>\n<b>cut", r"f.xml:2: this is not well-formed XML"),
        ("<all>\n<r><key>1</key></r><r><key>2</key></r></all>", r"f.xml:2: no docno .*\(key\).*--docno"),
        ("<all><r id='1'/><r id='2'/>\n<r>b</r></all>", r"f.xml:2: no docno"),
        ("<a>" * 5000 + "</a>" * 5000, "nested too deeply"),
        ('<?xml version="1.0" encoding="shift_jis"?><a/>', "--encoding"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_name_their_line(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(save(tmp_path / "f.xml", content))
