from document_reading import read, save

PAGE = """<!DOCTYPE html>
<html lang="en"><head><title>Wind &amp; rain</title><style>p {color: red}</style></head>
<body><p class="lead">It <b>blew</b>.<script>var x = "<p>";</script></p></body></html>
"""


def test_pages_among_texts_lose_their_markup(tmp_path):
    for name, content in {"a/page.html": PAGE, "bare.HTM": "<p>Only <a href=x>this", "empty.html": ""}.items():
        save(tmp_path / name, content)
    save(tmp_path / "note.txt", "<b>kept</b>")
    assert read(tmp_path, ranks=2).words == {
        "a/page.html": {"title": "Wind & rain", "text": "It blew ."},
        "bare.HTM": {"text": "Only this"},
        "empty.html": {},
        "note": {"text": "<b>kept</b>"},
    }


def test_a_format_that_is_named_wins(tmp_path):
    assert read(save(tmp_path / "page.html", PAGE)).words["page.html"]["title"] == "Wind & rain"
    assert read(save(tmp_path / "page.php", PAGE), format="html").words["page.php"]["title"] == "Wind & rain"
    assert "<body>" in read(tmp_path / "page.html", format="text").words["page.html"]["text"]


def test_a_page_among_records_is_still_skipped(tmp_path):
    save(tmp_path / "index.html", PAGE)
    save(tmp_path / "news", f"<DOC><DOCNO>1</DOCNO>{'word ' * 500}</DOC>")
    assert read(tmp_path).docnos == ["1"]
