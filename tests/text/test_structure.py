"""Words, sentences and paragraphs as a reader sees them."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed.text.vocabulary import WordTable
from testbed.text.words import PARAGRAPH, SENTENCE, find_words, pad_text, split_texts


def openers(text, strength):
    words, breaks, *_ = split_texts([text])
    return " ".join(word for word, gap in zip(words, [PARAGRAPH, *breaks[1:]], strict=True) if gap >= strength)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("3.5 pct of 1,000, or 2.", "3.5 pct of 1,000 or 2"),
        ("U.S.-Japan ties, e.g. irs.gov", "U.S Japan ties e.g irs gov"),
        ("Lee's and the U.S.'s don't, O'Brien’s 'sale'", "Lee and the U.S don't O Brien sale"),
        ("anti-missile a_b x/y", "anti missile a b x y"),
        ("北京大学 is ไทย", "北 京 大 学 is ไ ท ย"),
        ("Москва—हिन्दी…🙂ok", "Москва हिन्दी ok"),
    ],
)
def test_words(text, words):
    assert openers(text, 0) == words


@pytest.mark.parametrize(
    ("text", "first_words"),
    [
        ("Two U.S. Officials met Mr. Lee and J. Smith at 3.5 pct. Then they left.", "Two Then"),
        ('He said "no." She asked why? Nobody knew! (Really.) Yes', "He She Nobody Really Yes"),
        ("See No. 5 and Fig. 2. He said no. Then", "See He Then"),
        ("wing in a slipstream . the results . lower case. too", "wing the lower too"),
        ("第一。二", "第 二"),
    ],
)
def test_sentences(text, first_words):
    assert openers(text, SENTENCE) == first_words


LONG = " and so on" * 15
LAYOUTS = {
    "indent": "\n    One line is\nwrapped here.\nIt goes on.\n    Two is\nwrapped too.\n    Three.\n",
    "indent, first line after the tag": "One is\nwrapped.\n\tTwo is\nwrapped.\n\tThree.",
    "blank line": "One is\nwrapped.\n\nTwo ends a line.\nIt goes on.\n \n\nThree.",
    "blank line, all indented": "\n    One is\n    wrapped.\n\n    Two is\n    wrapped.\n\n    Three.",
    "one a line": f"One{LONG}.\nTwo is a heading\nThree{LONG}.",
    "one a line, short": "One is short.\nTwo is short.\nThree is short.",
    "one a line, under a heading": "One\n\nTwo is short.\nThree is short.",
    "wrapped Cyrillic": "One " + "слово " * 16 + "\n" + "слово " * 16 + ".\n\nTwo.\n\nThree.",
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \n"])
def test_paragraphs(layout, line_end):
    assert openers(LAYOUTS[layout].replace("\n", line_end), PARAGRAPH) == "One Two Three"


def test_the_title_and_a_dateline_share_the_lead_paragraph(tmp_path):
    (tmp_path / "doc.sgml").write_text(
        "<DOC><DOCNO>1</DOCNO><DATELINE>x</DATELINE><HEAD>x. x</HEAD>"
        "<TEXT><P>x</P><P>y x</P></TEXT><NOTE>x</NOTE></DOC>"
    )
    found = testbed.build(tmp_path / "index", tmp_path / "doc.sgml").coordinates("x")
    assert list(zip(*(column.tolist() for column in found[1:]), strict=True)) == [
        ("title", 1, 1, 1),
        ("title", 1, 2, 2),
        ("dateline", 1, 3, 3),
        ("text", 1, 4, 4),
        ("text", 2, 5, 6),
        ("note", 3, 6, 7),
    ]


def test_documents_and_queries_agree_however_a_word_is_encoded(tmp_path):
    words = ["Café", "STRASSE", "o’clock", "ﬁnal", "hy\u00adphen", "ΟΔΟΣ", "한국", "がく"]
    queries = ["cafe\u0301", "straße", "o'clock", "final", "hyphen", "οδος", "한국", "がく"]
    documents = [{"docno": str(n), "text": unicodedata.normalize("NFD", word)} for n, word in enumerate(words)]
    run = testbed.build(tmp_path / "index", documents).run({str(n): query for n, query in enumerate(queries)})
    assert all([docno for docno, _ in results] == [topic] for topic, results in run.items())


def test_huge_words_and_counts_are_exact(tmp_path):
    giant = "x" * 1_000_000
    documents = [{"docno": "1", "text": "echo " * 100_000 + "end"}, {"docno": "2", "text": f"{giant} {giant}y echo"}]
    index = testbed.build(tmp_path / "index", documents)
    terms = index.stats("echo", giant, "echo echo")["terms"]
    assert [tuple(counts.values()) for counts in terms.values()] == [
        (100_001, 2, 100_000),
        (1, 1, 1),
        (99_999, 1, 99_999),
    ]
    assert index.coordinates("end").word.tolist() == [100_001]


@given(
    st.lists(st.text(st.sampled_from("ab1 .,'\n\"s’é北\u0301") | st.characters(codec="utf-8"), max_size=40), max_size=4)
)
def test_a_text_is_split_alike_whatever_surrounds_it(texts):
    together = split_texts(texts)
    apart = [split_texts([text]) for text in texts]
    assert together.words == [word for split in apart for word in split.words]
    assert list(together.breaks) == [gap for split in apart for gap in split.breaks]


@given(st.lists(st.text("abS1 ", max_size=90), max_size=4))
def test_text_without_punctuation_is_split_as_the_scanner_splits_it(texts):
    plain, scanned = split_texts(texts), split_texts([*texts, "."])
    assert plain == scanned._replace(first_word=scanned.first_word[:-1])


def test_the_vocabulary_numbers_words_by_first_sight_as_it_grows():
    rng = np.random.default_rng(0)
    words = [f"{'long' * int(number % 7)}{number}" for number in rng.integers(50_000, size=120_000)]
    content = " ".join(words).encode()
    text, vocabulary = pad_text(content), WordTable()
    found = find_words(text, np.array([[0, len(content), 0]]))
    numbers = vocabulary.number(text, found.starts, found.ends)
    assert vocabulary.words() == list(dict.fromkeys(words))
    assert np.array(vocabulary.words())[numbers].tolist() == words
