import csv
import gzip
import html
import io
import json

import pytest
from document_reading import read, save
from hypothesis import given
from hypothesis import strategies as st

from testbed.errors import UserError

words = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8) | st.sampled_from(
    ["<DOC>", "</DOC>", "&amp;", "<!--", '"', ",", ";"]
)
texts = st.lists(words, max_size=6).map(" ".join)
corpora = st.dictionaries(st.integers(0, 10**6).map(str), st.tuples(texts, texts), min_size=1, max_size=12)
sharing = st.fixed_dictionaries({"ranks": st.integers(2, 7), "batch_bytes": st.sampled_from([1, 30, 200, 1 << 22])})


def as_csv(rows):
    out = io.StringIO()
    csv.writer(out).writerows(
        [("id", "title", "text"), *((docno, title, text.replace(" ", "\n")) for docno, title, text in rows)]
    )
    return out.getvalue()


def each_row(write):
    return lambda rows: "".join(write(*row) for row in rows)


WRITERS = {
    "trec": each_row(
        lambda n, title, text: f"<DOC><DOCNO>{n}</DOCNO><HL>{html.escape(title)}</HL>{html.escape(text)}</DOC>"
    ),
    "smart": each_row(lambda n, title, text: f".I {n}\n.T\n {title}\n.W\n {text}\n"),
    "jsonl": each_row(lambda n, title, text: json.dumps({"id": n, "title": title, "text": text}) + "\n"),
    "tsv": lambda rows: "".join("\t".join(row) + "\n" for row in [("id", "title", "text"), *rows]),
    "csv": as_csv,
}
FRAGMENTS = {
    "trec": "<DOC>|</DOC>|<doc id=1>|<doc id='2' title=\"|</DOC><DOC><DOCNO>3</DOCNO>|<DOCNO>|</DOCNO>|<TEXT>|</TEXT>|"
    "<HL>|</HL>|<x>|</x>|<P>|<br>|<html>|<pre>|<DOCHDR>|</DOCHDR>|<script>|</script>|"
    "<!--|-->|<![CDATA[|]]>|<a b=|<|>|/|&|&#|&lt;|;",
    "smart": "\n.I |\n.I 1\n|\n.T\n|\n.W |\n.X|.",
    "jsonl": '{"id": 1}\n|{"id": |"text": |{|}|[|]|,|:|null|1.5|\\|\\ud800',
    "tsv": "id\ttext\n|1\ta\n|\t|id",
    "csv": "id,text\n|1,a\n|,|;|\t|id",
}
COMMON_FRAGMENTS = ["a", "7", "é", " ", "\n", "\r", '"', "'", "\0", "\ufeff"]
STARTS = {"trec": "<doc id=0>", "smart": ".I 0\n", "jsonl": '{"id": 0}\n', "tsv": "0\ta\n", "csv": "0,a\n"}


@pytest.mark.parametrize("format", WRITERS)
@given(corpus=corpora, sharing=sharing, compressed=st.booleans())
def test_documents_come_back_as_written_for_any_ranks_and_batches(tmp_path, format, corpus, sharing, compressed):
    rows = [(docno, *fields) for docno, fields in corpus.items()]
    paths = []
    for number, part in enumerate(filter(None, (rows[:2], rows[2:]))):
        content = WRITERS[format](part).encode()
        paths.append(save(tmp_path / f"{number}.{format}", gzip.compress(content) if compressed else content))
    alone, shared = read(paths), read(paths, **sharing)
    assert alone.words == {
        docno: {field: text for field, text in zip(("title", "text"), fields, strict=True) if text}
        for docno, fields in corpus.items()
    }
    assert (shared.pieces, shared.places, shared.report) == (alone.pieces, alone.places, alone.report)


def outcome(path, **options):
    try:
        reading = read(path, **options)
    except UserError:
        return None
    return reading.pieces, reading.places, reading.report.lines()


@pytest.mark.parametrize("format", FRAGMENTS)
@given(data=st.data(), sharing=sharing, well_begun=st.booleans())
def test_any_jumble_is_read_or_refused_alike_for_any_ranks(tmp_path, format, data, sharing, well_begun):
    jumble = "".join(data.draw(st.lists(st.sampled_from(FRAGMENTS[format].split("|") + COMMON_FRAGMENTS), max_size=40)))
    path = save(tmp_path / "f", STARTS[format] + jumble + "</doc>" * (format == "trec") if well_begun else jumble)
    assert outcome(path, format=format, **sharing) == outcome(path, format=format)
