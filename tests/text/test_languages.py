"""The stemmer, the stop list and the folding of case and accents follow the language.

The words are real ones, but a model wrote these examples, and no native speaker has checked them.
"""

import json
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
import Stemmer

import testbed
from testbed.errors import UserError
from testbed.text.analysis import Analysis

# Each language has a code, a stop word, and groups of forms that are one term.
FORMS = {
    "arabic": (
        "ar",
        "الَّتِي",
        "كتاب الكتاب كِتَابٌ كتـــاب والكتاب ﻛﺘﺎﺏ کتاب",
        "أطفال الاطفال",
        "حكومة الحكومة الحكومه والحكومه",
        "مستشفى مستشفي",
        "شركة شركه الشركات",
        "مسؤول مسئول",
        "والد والدتها",
        "٢٠٢٠ 2020",
    ),
    "armenian": ("hy", "համար", "քաղաք ՔԱՂԱՔԸ քաղաքներ քաղա՞ք", "Երևան ԵՐԵՎԱՆ Երեւան"),
    "basque": ("eu", "baina", "liburua LIBURUAREN", "andereñoa ANDEREÑOAK"),
    "catalan": (
        "ca",
        "però",
        "informació informacions INFORMACIO",
        "col·legi COL·LEGIS coŀlegi collegi",
        "plaça PLACA",
    ),
    "czech": ("cs", "který", "město MĚSTA městech mestech", "žena ženám zenach ŽENÁCH", "český ceskeho českými"),
    "danish": ("da", "og", "båd BÅDEN bådene", "café cafe", "Århus Aarhus", "Malmø Malmö"),
    "dutch": ("nl", "het", "boek boeken", "België BELGIE", "ijs ĳs IJS"),
    "english": ("en", "the", "price PRICES pricing", "café CAFÉS"),
    "esperanto": ("eo", "estas", "ĉevalo ĈEVALOJN"),
    "estonian": ("et", "kõik", "sõbrad SÕBRAGA"),
    "finnish": ("fi", "että", "kylä KYLÄSSÄ kylän"),
    "french": (
        "fr",
        "où",
        "économie ECONOMIE économies l’économie",
        "élevé élevées ELEVEE",
        "cœur COEURS",
        "emploi emplois",
        "national nationalité",
    ),
    "german": ("de", "für", "Haus Häuser HAEUSER HAUSER", "Straße STRASSEN STRAẞE"),
    "greek": (
        "el",
        "ΕΙΝΑΙ",
        "άνθρωπος ΑΝΘΡΩΠΟΣ ανθρώπων ἄνθρωπος ανθρωποσ",
        "προϊόν ΠΡΟΙΟΝ",
        "οικονομία οικονομίας οικονομίες οικονομιών",
        "βιβλίο βιβλία βιβλίου",
        "παιδί παιδιά",
        "δημόσιος δημόσια δημόσιοι δημόσιους",
    ),
    "hindi": ("hi", "में", "लड़का लड़के लड़कों लडका", "हिंदी हिन्दी", "आँख आंखों", "डॉक्टर डाक्टरों", "२०२० 2020"),
    "hungarian": ("hu", "között", "ház HÁZAK házban"),
    "indonesian": ("id", "yang", "makan MAKANAN dimakan", "saté sate"),
    "irish": ("ga", "agus", "Éireann hÉireann HÉIREANN Eireann", "bád mBÁD bhad", "polaitíocht polaitiochta"),
    "italian": ("it", "perché", "città CITTA citta'", "libero libera liberi", "responsabile RESPONSABILITA"),
    "lithuanian": ("lt", "iš", "žmogus ŽMOGAUS žmogų zmogaus", "gatvė gatvėje GATVEJE", "medis medžių medziu"),
    "nepali": ("ne", "पनि", "किताब किताबहरू किताबको", "काठमाडौँ काठमाडौं"),
    "norwegian": ("no", "og", "båt BÅTEN båtene", "idé ide", "Ålesund Aalesund"),
    "persian": ("fa", "برای", "کتاب كتاب کتابها کتاب\u200cها کِتاب", "خانه خانۀ خانه\u200cی", "۱۳۹۹ ١٣٩٩ 1399"),
    "polish": ("pl", "się", "książka KSIĄŻKI książkami ksiazka", "student studentów STUDENTOW", "Łódź Lodz"),
    "portuguese": ("pt", "não", "informação informações INFORMACAO informacoes", "avião AVIOES"),
    "romanian": ("ro", "și", "națiune naţiune NAȚIUNI natiunea", "școală scoala ȘCOALA"),
    "russian": ("ru", "её", "кни́га КНИГИ книгами", "ёлка елки"),
    "serbian": ("sr", "који", "Београд beograda BEOGRADU", "Ђоковић Đoković Djokovic", "школа škole skola"),
    "sesotho": ("st", "le", "motho batho MOTHO mōthō"),
    "spanish": (
        "es",
        "más",
        "canción CANCION canciones",
        "economía ECONOMIAS",
        "hablar hablábamos HABLABAMOS",
        "año AÑOS",
        "día dias",
    ),
    "swedish": ("sv", "och", "båt BÅTAR båtarna", "idé ide", "Malmö Malmø"),
    "tamil": ("ta", "மற்றும்", "மரங்கள் மரங்களை", "கோடு கோடுகள்"),
    "turkish": (
        "tr",
        "İÇİN",
        "İzmir izmir İZMİR İzmir'de İZMİR’İN",
        "IŞIKLAR ışıklar ışığı",
        "İstanbul Istanbul ISTANBUL istanbul",
        "IBM ibm",
        "ırk IRKLAR",
        "kâğıt kağıt",
        "kitap kitapları",
    ),
    "yiddish": ("yi", "פֿון", "אַרבעט ארבעט ארבעטן", "ייִדיש ײדיש"),
}


def build(folder, texts, **options):
    return testbed.build(folder, [{"docno": str(at), "text": text} for at, text in enumerate(texts)], **options)


def found(index, text, **settings):
    return sorted(int(docno) for docno, _ in index.run({"1": text}, **settings).get("1", ()))


@pytest.mark.parametrize("language", sorted(set(Stemmer.algorithms()) - {"porter", "dutch_porter"}))
def test_inflected_and_accented_forms_find_one_another(tmp_path, language):
    code, stop_word, *groups = FORMS[language]
    forms = [(form, group) for group in groups for form in group.split()]
    index = build(tmp_path, [f"{form} {stop_word}" for form, _ in forms], language=code)
    for form, group in forms:
        expected = [at for at, (_, other) in enumerate(forms) if other == group]
        assert found(index, form) == found(index, unicodedata.normalize("NFD", form)) == expected, form
    assert Analysis.from_options("fold", "auto", language.title()) == Analysis.from_options("fold", "auto", code)
    words, analysis = [form for form, _ in forms], Analysis.from_options("fold", "auto", code)
    assert analysis.terms(Analysis("keep", "none").terms(words)) == analysis.terms(words)  # A run may choose it.
    assert found(index, stop_word) == []
    assert len(found(index, stop_word, stop="none")) == len(forms)


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("es", "año", "ano"),
        ("sv", "får", "far"),
        ("tr", "SINIR", "SİNİR"),
        ("ru", "край", "кран"),
        ("en", "é", "e"),
        ("fi", "väli", "vali"),
        ("hu", "kór", "kor"),
        ("da", "søn", "son"),
        ("ja", "ガ", "カ"),
    ],
)
def test_the_letters_of_an_alphabet_stay_apart(tmp_path, language, one, other):
    index = build(tmp_path, [one, other], language=language, stem="none")
    assert (found(index, one), found(index, other)) == ([0], [1])


@pytest.mark.parametrize(
    ("stem", "words"),
    [
        ("french", "or été état sûr but"),
        ("spanish", "estado té once"),
        ("german", "Weg not"),
        ("arabic", "سنة علي"),
        ("czech", "byt strana"),
        ("italian", "faro Sara"),
        ("turkish", "un tür"),
    ],
)
def test_content_words_are_not_stopped(tmp_path, stem, words):
    index = build(tmp_path, words.split(), stem=stem)
    assert [found(index, word) for word in words.split()] == [[at] for at in range(len(words.split()))]


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("ro", "si dupa"),
        ("pl", "sie ktory"),
        ("fr", "A ETAIT quelles"),
        ("sr", "је"),
        ("de", "fuer ÜBER"),
        ("es", "cómo dónde"),
        ("ru", "который"),
    ],
)
def test_stop_words_are_stopped_however_they_are_typed(tmp_path, language, words):
    assert found(build(tmp_path, [words], language=language), words) == []


@pytest.mark.parametrize(
    ("language", "prefix", "word"),
    [
        ("fr", "économiq", "ECONOMIQUES"),
        ("es", "informaci", "información"),
        ("pl", "ksiazkam", "książkami"),
        ("ru", "КНИГАМ", "книгами"),
        ("sr", "Беог", "Beogradu"),
        ("tr", "IŞIKL", "ışıklar"),
    ],
)
def test_a_truncation_may_reach_into_an_ending(tmp_path, language, prefix, word):
    assert found(build(tmp_path, [word, "eco info"], language=language), f"{prefix}*", syntax=True) == [0]


def test_a_language_holds_through_adding_thesauri_and_ranks(tmp_path, cli):
    (tmp_path / "first.tsv").write_text("a\tKsiążki dla studentów\nb\tPociąg do Łodzi\n")
    (tmp_path / "more.tsv").write_text("c\tKSIAZKA i podrecznik\nd\tNowe podręczniki\ne\tdla niego\n")
    (tmp_path / "topics.tsv").write_text("1\tksiazkami dla\n")
    (tmp_path / "thesaurus.tsv").write_text("książka\tUF\tpodręcznik\n")
    cli("index", "ix", "first.tsv", "--language", "Polish", cwd=tmp_path)
    cli("add", "ix", "more.tsv", ranks=2, cwd=tmp_path)
    command = "run", "ix", "--topics", "topics.tsv", "--thesaurus", "thesaurus.tsv", "--feedback", "rm3"
    run = cli(*command, cwd=tmp_path).stdout
    assert {line.split()[2] for line in run.splitlines()} == set("acd")
    assert cli(*command, ranks=2, cwd=tmp_path).stdout == run
    index = testbed.open(tmp_path / "ix")
    assert index.analyze("STUDENTOW Łódź") == index.analyze("studenta lodz") == ["student", "lodz"]


def test_a_stemmer_a_code_and_a_name_all_choose_the_language(tmp_path):
    texts = ["Le marché de l'or", "MARCHES DU BLE", "le blé"]
    fine = build(tmp_path / "fine", texts, case="keep", stem="none")
    expected = fine.run({"1": "le blé et l'or"}, case="fold", stem="french")
    assert len(expected["1"]) == 3
    for number, options in enumerate([{"stem": "french"}, {"language": "fr"}, {"language": "French"}]):
        index = build(tmp_path / str(number), texts, **options)
        assert index.run({"1": "le blé et l'or"}) == expected
        assert found(index, "le") == []
        assert found(index, "le or", stop="english") == [0, 2]
    assert found(fine, "Le blé", stop="fr") == [2]


def test_the_command_takes_a_language(tmp_path, cli):
    (tmp_path / "d.tsv").write_text("a\tLES ECOLES\nb\tles routes\n")
    cli("index", tmp_path / "index", tmp_path / "d.tsv", "--language", "fr")
    stats = json.loads(cli("stats", tmp_path / "index", "école", "=ecol", "--json").stdout)
    assert (stats["language"], stats["stem"]) == ("french", "french")
    assert [counts["df"] for counts in stats["terms"].values()] == [1, 1]


def test_what_an_index_cannot_answer_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"unknown --language 'xx'.*french \(fr\)"):
        build(tmp_path / "unknown", ["word"], language="xx")
    folded = build(tmp_path / "folded", ["ILIK"], stem="none")
    with pytest.raises(UserError, match="cannot answer for --case fold --stem turkish"):
        found(folded, "ılık", stem="turkish")
    french = build(tmp_path / "french", ["été"], language="fr", stem="none")
    with pytest.raises(UserError, match="cannot answer for"):
        found(folded, "été", idf_from=french)
    with pytest.raises(UserError, match="same analysis"):
        testbed.open(*folded.paths, *french.paths)


def test_feedback_and_clusters_leave_out_the_stop_words_of_the_language(tmp_path):
    texts = ["mine avec or pour nous"] * 3 + ["pêche avec filet pour nous"] * 3 + [f"mot{n} seul" for n in range(60)]
    index = build(tmp_path, texts, language="fr")
    assert {part.split("^")[0] for part in index.search("mine", feedback="rm3").query.split()} == {"=min", "=or"}
    terms = {term for cluster in index.cluster(clusters=3) for term in cluster.terms}
    assert terms == {"min", "or", "pech", "filet", "seul"}


def test_profiles_keep_their_language(tmp_path):
    index = build(tmp_path / "index", ["ÉLÈVES", "routes", "ponts"], language="fr", stem="none")
    index.train({"1": "élèves"}, {"1": {"0": 1}}, method="paper").write(tmp_path / "profiles.json")
    arrivals = [{"docno": "new", "text": "Élèves"}, {"docno": "other", "text": "routes"}]
    profiles = testbed.read_profiles(tmp_path / "profiles.json")
    profiles["1"].threshold = 0.0
    assert [docno for docno, _ in testbed.route(profiles, arrivals)["1"]] == ["new"]
    with pytest.raises(UserError, match="train again"):
        build(tmp_path / "english", ["élèves"], stem="none").run(profiles=profiles)


def test_threads_do_not_share_a_stemmer(monkeypatch):
    made, real = [], Stemmer.Stemmer
    monkeypatch.setattr(Stemmer, "Stemmer", lambda *arguments: made.append(arguments) or real(*arguments))
    for _ in range(2):
        with ThreadPoolExecutor(1) as pool:
            assert list(pool.map(Analysis().terms, [["walking"], ["talks"]])) == [["walk"], ["talk"]]
    assert len(made) == 2
