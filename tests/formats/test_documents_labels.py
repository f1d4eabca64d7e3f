"""The labels and ids of the classic collections are left out, and their lead paragraphs are text."""

import logging
import shutil

import pytest
from document_reading import read, save

import testbed

STORY = (
    '<REUTERS NEWID="4">\n<DATE>May</DATE>\n<MKNOTE>moved zinc</MKNOTE>\n<TOPICS><D>zinc</D></TOPICS>\n'
    "<PLACES><D>peru</D></PLACES>\n<PEOPLE><D>garcia</D></PEOPLE>\n<ORGS><D>gatt</D></ORGS>\n"
    "<EXCHANGES><D>lme</D></EXCHANGES>\n<UNKNOWN>f0042</UNKNOWN>\n"
    "<TEXT><TITLE>Smelter</TITLE><BODY>It shut.</BODY></TEXT>\n</REUTERS>\n"
)
MEDLINE = ".I 7\n.U\n91000440\n.M\nOtitis/*DT\n.T\nEars\n.P\nREVIEW.\n.W\nDrops helped.\n"


def record(docno, **tags):
    body = "".join(f"<{tag}> {text} </{tag}>\n" for tag, text in tags.items())
    return f"<DOC>\n<DOCNO> {docno} </DOCNO>\n{body}</DOC>\n"


def test_reuters_categories_are_left_out_and_reported(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "testbed"):
        index = testbed.build(tmp_path / "index", save(tmp_path / "part.sgm", STORY), stem="none")
    assert sorted(index.vocabulary().terms) == ["it", "may", "shut", "smelter"]
    assert "places (label), topics (label)" in caplog.text
    assert any("--fields" in entry.message for entry in caplog.records if entry.levelno == logging.WARNING)


def test_labels_are_indexed_when_asked_for(tmp_path):
    assert read(save(tmp_path / "a", STORY), fields="title,topics").words == {
        "4": {"topics": "zinc", "title": "Smelter"}
    }
    assert read(save(tmp_path / "b", MEDLINE), fields="m").words == {"91000440": {"m": "Otitis/*DT"}}


@pytest.mark.parametrize(
    ("docno", "tags"),
    [
        ("WSJ910304-0017", "AN CO IN GV MS NS RE"),
        ("AP880519-0200", "FILEID FIRST SECOND 1ST_LINE 2ND_LINE"),
        ("SJMN91-06102007", "ACCESS DESCRIPT CODE COUNTRY"),
        ("ZF207-114-930", "DOCID DESCRIPT"),
        ("FT923-4410", "PROFILE XX CO CN IN TP PE"),
        ("LA071490-0033", "SUBJECT TYPE SECTION"),
        ("FR940203-1-00012", "PARENT"),
        ("FBIS4-902", "HT"),
    ],
)
def test_the_trec_disks_codes_are_left_out(tmp_path, docno, tags):
    content = record(docno, **dict.fromkeys(tags.split(), "code"), BYLINE="by Ada", TEXT="story")
    reading = read(save(tmp_path / "f", content))
    assert reading.words == {docno: {"byline": "by Ada", "text": "story"}}
    assert {name.removesuffix(" (label)") for name in reading.report.left_out} == set(tags.lower().split())


@pytest.mark.parametrize("sharing", [{}, {"ranks": 3, "batch_bytes": 1}])
def test_the_same_tags_are_text_in_other_collections(tmp_path, sharing):
    content = "".join(record(docno, SUBJECT="picnic", TOPICS="food") for docno in ("mail-1", "LA010190-0002", "LAW3"))
    assert read(save(tmp_path / "f", content), **sharing).words == {
        "mail-1": {"subject": "picnic", "topics": "food"},
        "LA010190-0002": {"topics": "food"},
        "LAW3": {"subject": "picnic", "topics": "food"},
    }


def test_ohsumed_is_named_as_its_judgments_name_it_and_loses_its_headings(tmp_path):
    assert read(save(tmp_path / "f", MEDLINE)).words == {"91000440": {"title": "Ears", "text": "Drops helped."}}


@pytest.mark.parametrize("tag", ["LP", "LEADPARA"])
def test_a_lead_paragraph_is_text_unless_it_is_asked_for_by_name(tmp_path, tag):
    path = save(tmp_path / "f", record("d", HL="Strike", **{tag: "Dockers left."}, TEXT="Ships wait."))
    index = testbed.build(tmp_path / "index", path, fields="title,text")
    places = [index.coordinates(word) for word in ("dockers", "ships")]
    assert [(place.field.tolist(), place.paragraph.tolist()) for place in places] == [(["text"], [1]), (["text"], [2])]
    assert read(path, fields=[tag, "text"]).words == {"d": {tag.lower(): "Dockers left.", "text": "Ships wait."}}


def test_ziffs_marks_are_no_words_but_initials_are(tmp_path):
    path = save(tmp_path / "f", record("z", TITLE="Modems&M;", TEXT="Fast.&P; Ask S&P; or Texas A&M; now.&O;"))
    assert read(path).words == {"z": {"title": "Modems", "text": "Fast. Ask S&P; or Texas A&M; now."}}


def test_an_index_of_the_first_release_goes_on_reading_as_it_was_built(root, tmp_path, caplog):
    index = testbed.open(shutil.copytree(root / "tests/fixtures/index-format-1/index", tmp_path / "index"))
    index.compact()  # This rewrites the manifest, which must not make the index pass for a new one.
    index.add(save(tmp_path / "news", record("WSJ880101-0001", IN="mining", LP="Ore fell.")))
    index.add([save(tmp_path / "medline", MEDLINE), save(tmp_path / "f.jsonl", '{"pid": "p", "docid": "parent"}')])
    assert [name for name, _ in index.show("WSJ880101-0001").fields] == ["in", "lp"]
    assert {"7", "parent"} <= set(index.documents().docnos)
    assert "as when 0.1.0 built this index" in caplog.text


def test_adding_to_a_new_index_leaves_labels_out(tmp_path):
    index = testbed.build(tmp_path / "index", save(tmp_path / "mail", record("mail-1", SUBJECT="picnic")))
    index.add(save(tmp_path / "news", record("LA010190-0002", SUBJECT="picnic", TEXT="ants")))
    assert list(index.postings("picnic").docnos) == ["mail-1"]


def test_the_disks_short_codes_are_text_under_other_docnos(tmp_path):
    path = save(tmp_path / "f", record("n1", CO="Acme", DESCRIPT="anvils", IN="stock"))
    assert read(path).words == {"n1": {"co": "Acme", "descript": "anvils", "in": "stock"}}
