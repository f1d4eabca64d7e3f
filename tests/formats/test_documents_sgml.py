import time

import pytest
from document_reading import read, save

from testbed.errors import UserError
from testbed.formats.documents import limits


@pytest.fixture
def record(tmp_path):
    """Read one record with this body."""
    return lambda body, **options: read(save(tmp_path / "f", f"<DOC>\n<DOCNO> d </DOCNO>\n{body}\n</DOC>\n"), **options)


@pytest.mark.parametrize(
    ("body", "fields"),
    [
        ("no tag at all", {"text": "no tag at all"}),
        ("<text lang=en>lower</TEXT>", {"text": "lower"}),
        ("<HL>a</HL><BYLINE>b</BYLINE><TEXT>c</TEXT>", {"title": "a", "byline": "b", "text": "c"}),
        *((f"<{tag}>a</{tag}>\nb", {"title": "a", "text": "b"}) for tag in ("HEAD", "HEADLINE", "TITLE", "TTL")),
        ("<TEXT>\n<TITLE>a</TITLE><DATELINE>b</DATELINE><BODY>c</BODY></TEXT>", {"title": "a", "text": "b c"}),
        ("<HEADER>a<H3><TI>b</TI></H3>c</HEADER>", {"header": "a c", "title": "b"}),
        ("<HEADLINE><P>a</P><P>b</P></HEADLINE>", {"title": "a b"}),
        ("<F P=100>a</F> b <F P=101>c</F>", {"text": "a b c"}),
        ("a <NAME>b</NAME> c", {"text": "a b c"}),
        ("<br>a<br>b<BR/>c</br>", {"text": "a b c"}),
        ("<FILEID>x</FILEID><DOCID>y</DOCID><TEXT>a</TEXT>", {"text": "a"}),
        ("<TEXT>\nnever closed", {"text": "never closed"}),
        ("<ONE>a<TITLE>b</ONE>c</TITLE>d", {"one": "a", "title": "b c", "text": "d"}),
        ("<TEXT><![CDATA[a <b> c]]></TEXT>", {"text": "a <b> c"}),
        ("<TEXT></TEXT>", {}),
    ],
)
def test_tags_give_fields(record, body, fields):
    assert record(body).words == {"d": fields}


@pytest.mark.parametrize(
    "prose",
    [
        "a < b and c > d",
        "x<y and z>w",
        "a<b and c>d",
        "<IBM> rose, and so did <DEC>",
        "write to <ann@example.org> or <http://example.org/a>",
        "the <title> and <script> and <doc> elements",
        "1 <2 <3 <",
        "AT&T; R&D & co &#; &#x; &unknown;",
        "an unclosed <!-- comment",
        "an unclosed <![CDATA[ section",
    ],
)
def test_prose_is_not_swallowed(record, prose):
    assert record(f"<TEXT>{prose}</TEXT>").words == {"d": {"text": prose}}


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("&amp; &AMP; &lt;b&gt; &amp;lt;", "& & <b> &lt;"),
        ("caf&#233; caf&#xE9; caf&eacute; &Eacute;", "café café café É"),
        ("non&hyph;profit&blank;firm", "non-profit firm"),
        ("&#8364; &#x1F600; it&#146;s", "€ 😀 it’s"),
        ("&#0; &#xD800; &#99999999999999999999;", "\ufffd \ufffd \ufffd"),
        ("a<!-- b <TITLE>c</TITLE> -->d", "a d"),
        ("a <!-- b <!-- c --> d", "a <!-- b d"),
        ("a<script>if (x<y) write('<p>z')</SCRIPT>b<style type=css>p {}</style>c", "a b c"),
        ('<a href="x>y" title=\'"\'>a</a> <img src="unclosed>b <?php c ?>', "a b"),
    ],
)
def test_markup_goes_and_entities_are_decoded(record, marked, plain):
    assert record(marked).words == {"d": {"text": plain}}


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("a\n    b\nc\n\nd", "a\n    b\nc\n\nd"),
        ("a\n<F P=1>  <B> b", "a\nb"),
        ("a\n    <B>b", "a\n    b"),
        ("a\n  <!-- page 2 -->  \n<!-- x --><!-- y -->\nb", "a\nb"),
        ("a\n<!-- x -->\n\nb", "a\n\nb"),
        ("a\n<!-- x -->\n    b", "a\n    b"),
        ("a<P>b", "a\n\nb"),
        ("a\n<P>\nb", "a\n\nb"),
        ("a<br>b<br>\nc\n<br>\nd", "a\nb\nc\nd"),
        ("a<br><br>b", "a\n\nb"),
        ("<html><body>a\n\n    b<p>c<pre>d\n e", "a      b\n\nc\n\nd\n e"),
    ],
)
def test_lines_and_indents_are_those_a_reader_sees(record, marked, plain):
    [(_, [(_, text)])] = record(f"<TEXT>{marked}</TEXT>").pieces
    assert text.strip() == plain


def test_a_web_page(record):
    reading = record(
        "<DOCHDR>\nhttp://a.gov/<title>x</title>\n</DOCHDR>\n<html><head><title>Tax</title><meta name=a>lead</head>\n"
        "<body><marquee>\nforms</marquee><blinky> <input checked> here</body></html>"
    )
    assert reading.words == {"d": {"title": "Tax", "text": "lead forms here"}}
    assert reading.report.lines() == ["Fields indexed: text, title", "Left out: dochdr"]


@pytest.mark.parametrize(
    ("content", "documents"),
    [
        ('<doc id="7" url="a?b=c>" title="A &amp; B">\nx\n</doc>', {"7": {"title": "A & B", "text": "x"}}),
        ('<doc id="7" title=""Heroes" <live>">x</doc>', {"7": {"title": '"Heroes" <live>', "text": "x"}}),
        ("<doc id=007>x</doc><DOC ID='7'></DOC >", {"007": {"text": "x"}, "7": {}}),
        ('<!DOCTYPE a SYSTEM "a.dtd">\n<REUTERS OLDID="5" NEWID="1">x</REUTERS>', {"1": {"text": "x"}}),
        ("<?xml version='1.0'?><all><story><docno><![CDATA[a]]></docno>x</story></all>", {"a": {"text": "x"}}),
        ("<DOC>\n<DOCNO> a\nx\n</DOC>", {"a": {"text": "x"}}),
        ("<DOC>x<DOCNO>\na&amp;<b>c\n</DOCNO></DOC>", {"a&amp;<b>c": {"text": "x"}}),
        ("<doc id=1>a <!--</doc><doc id=2>b --></doc>", {"1": {"text": "a <!--"}, "2": {"text": "b -->"}}),
        ("<doc id=1><script></doc><doc id=2>b</script></doc>", {"1": {}, "2": {"text": "b"}}),
        ("<doc id=1><TITLE>a</doc><doc id=2>b</TITLE></doc>", {"1": {"text": "a"}, "2": {"text": "b"}}),
    ],
)
def test_kinds_of_record(tmp_path, content, documents):
    reading = read(save(tmp_path / "f", content))
    assert reading.words == documents
    assert not reading.report.remarks


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("<DOC>\n<DOCNO>b</DOCNO>\ncut sh", "this <DOC> has no </DOC>"),
        ("<DOC", "this <DOC> has no </DOC>"),
        ("<DO", "the file ends within a tag"),
        ("<DOC>\nb\n<DOC><DOCNO>c</DOCNO></DOC>", "this <DOC> has no </DOC>"),
        ("<DOC><DOCNO>b</DOCNO>x<DOCNO>c</DOCNO></DOC>", "this <DOC> has a second <DOCNO>"),
        ("<DOCNO>b</DOCNO></DOC>", "this <DOCNO> is outside any record"),
        ("<DOC>\ntext\n</DOC>", "this document has no docno"),
        ("<DOC><DOCNO>b\nc</DOCNO></DOC>", "the docno 'b c' has a space"),
        (f"<DOC><DOCNO>{'b' * 1025}</DOCNO></DOC>", "the docno .* limit of 1,024"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_name_their_line(tmp_path, rest, message):
    with pytest.raises(UserError, match=f"f:3: {message}"):
        read(save(tmp_path / "f", f"<DOC><DOCNO>a</DOCNO></DOC>\n\n{rest}"))


def test_text_between_records_is_reported(tmp_path):
    path = save(tmp_path / "f", "<doc id=1></doc>\n<!-- fine -->\nstray<doc id=2></doc>\nmore")
    for ranks in (1, 3):
        assert read(path, ranks).report.lines() == [f"Text between records, not indexed: {path}:3 and 1 more"]


def test_fields_are_chosen_by_tag_or_by_name(record):
    body = "<FILEID>z</FILEID><HL>a</HL><BY>b</BY><TEXT>c <DATELINE>d</DATELINE></TEXT>"
    assert record(body, fields=["HEAD", "Text"]).words == {"d": {"title": "a", "text": "c d"}}
    assert record(body, fields="dateline,fileid").words == {"d": {"fileid": "z", "dateline": "d"}}
    lines = record(body, fields=["title"]).report.lines()
    assert lines == ["Fields indexed: title (named hl in the files)", "Left out: by, fileid, text"]
    found = r"title \(named hl in the files\), by, fileid, text"
    with pytest.raises(UserError, match=f"names summary, which no document has.*{found}"):
        record(body, fields=["title", "summary"]).report.check()


@pytest.mark.parametrize(
    "unit", ["<b>", "<x>", "</x>", "<!--", "<script>", "<![CDATA[", '<a b="', "<a ", "&aaaa", "  <b>", "</doc ", "<"]
)
def test_time_is_linear_in_unclosed_markup(record, unit):
    record("compiled")
    started = time.process_time()
    assert record(unit * 400_000 + " last").words["d"]["text"].endswith("last")
    assert time.process_time() - started < 3


def test_too_many_tags_or_field_names_are_refused(record):
    with pytest.raises(UserError, match=r"f:1: .* more tags than the limit"):
        record("<b>" * limits.MOST_TAGS)
    with pytest.raises(UserError, match="more than 4,096 different field names"):
        record("".join(f"<f{number}>a</f{number}>\n" for number in range(5000)))
