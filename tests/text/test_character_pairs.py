"""Scripts that do not part their words with spaces match by characters and by pairs of them."""

import unicodedata

import pytest

import testbed


def build(folder, **texts):
    return testbed.build(folder, [{"docno": docno, "text": text} for docno, text in texts.items()], store_text=True)


def ranked(index, text, **settings):
    return [docno for docno, _ in index.run({"1": text}, **settings).get("1", ())]


@pytest.mark.parametrize("syntax", [False, True])
@pytest.mark.parametrize(
    ("query", "together", "apart"),
    [
        ("上海", "明年春天他们打算坐火车去上海看望朋友", "海上的海鸟上来"),
        ("大阪", "来週の月曜日に大阪で会議があります", "阪神は大きい"),
        ("ガス", "都市ｶﾞｽの料金が来月から上がります", "スープとガム"),
        ("대전", "우리는 어제 기차를 타고 대전에서 내렸다", "전기 대학"),
        ("대전", unicodedata.normalize("NFD", "우리는 어제 대전에서 내렸다"), "전기 대학"),
        ("ทะเล", "วันหยุดนี้พวกเราจะไปเที่ยวทะเลกัน", "ลทเ ละ"),
    ],
)
def test_adjacent_characters_outrank_the_same_ones_apart(tmp_path, query, together, apart, syntax):
    index = build(tmp_path, together=together, apart=apart, neither="plain words")
    assert ranked(index, query, syntax=syntax) == ["together", "apart"]
    assert index.postings(query).docnos.tolist() == ["together"]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return build(
        tmp_path_factory.mktemp("pairs"), a="MP3 공장은 대전에 있다", b="한밭 도서관", c="我们的上海", d="海上"
    )


def test_each_character_has_one_position(index):
    index.check()
    assert index.documents().lengths.tolist() == [9, 5, 5, 2]
    assert index.coordinates("대전").word.tolist() == [5]
    assert index.search("대전")[0].sentence.marked("[", "]") == "MP3 공장은 [대전]에 있다"


@pytest.mark.parametrize("query", ["대전 AND 공장", '"mp3 공장"', "text:대전", "공장 NEAR/2 대전", "대전*"])
def test_operators_find_a_word_before_its_particle(index, query):
    assert ranked(index, query, syntax=True) == ["a"]


def test_only_characters_that_touch_form_a_pair(index):
    assert index.search("上海 的，我x").query == '=上^0.25 ="上 海" =海^0.25 =的 =我 =x'
    assert list(index.run({"1": "上", "2": "海"})["2"]) == list(index.run({"2": "海"})["2"])


def test_a_printed_query_reads_back(index):
    results = index.search("上海 대전에")
    assert list(index.search(results.query)) == list(results)


def test_a_stop_word_of_several_characters_is_stopped_whole(index):
    assert (
        index.search("그리고 고기 我们的", stop=["그리고", "我们"]).query
        == '=고^0.25 ="고 기" =기^0.25 ="们 的" =的^0.25'
    )


@pytest.mark.parametrize("syntax", [False, True])
def test_a_thesaurus_adds_a_synonym_once_at_full_weight(index, tmp_path, syntax):
    (tmp_path / "places.tsv").write_text("대전\tUF\t한밭\n")
    query = index.search("대전", thesaurus=tmp_path / "places.tsv", syntax=syntax).query
    assert query == '=대^0.25 ="대 전" =전^0.25 ="한 밭"'


@pytest.mark.parametrize(
    ("language", "text", "queries", "other"),
    [
        ("zh", "２０２０年ｉＰｈｏｎｅ手机在北京Café", ["2020", "iphone手机", "京", '"在北京"', "cafe"], "2021 南 手"),
        ("ja", "ｺｰﾋｰとＵＳＢメモリを東京で買った", ["コーヒー", "usb", '"USBメモリ"', "買", "ﾒﾓﾘ"], "コピー 京東"),
        ("ko", "서울에서 ＫＴＸ를 탔다", ["서울", "ktx", '"서울에서 KTX"', "탔"], "울산 서점"),
        ("th", "ทำน้ำแข็ง ๒๕๖๓", ["ท\u0e4dา", "น\u0e4d\u0e49า", '"น้ำแข็ง"', "2563"], "ทา นา"),
    ],
)
def test_widths_mixed_scripts_and_single_characters(tmp_path, language, text, queries, other):
    """A model wrote these examples."""
    documents = [{"docno": "it", "text": text}, {"docno": "other", "text": other}]
    index = testbed.build(tmp_path, documents, language=language)
    for query in queries:
        assert ranked(index, f"{query} AND {query}", syntax=True) == ["it"], query
        assert ranked(index, query)[0] == "it", query
