"""The stemmer, the stop list and the folding of case and accents follow the language."""

import json
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
import Stemmer

import testbed
from testbed.errors import UserError

# Each language has a code, a stop word if a library lists any, and groups of forms that are one term.
FORMS = {
    "arabic": ("ar", "فِي", "كتاب الكتاب كِتَابٌ كتـــاب", "أطفال الاطفال", "مستشفى مستشفي"),
    "armenian": ("hy", "այս", "քաղաք ՔԱՂԱՔԸ քաղաքներ"),
    "basque": ("eu", "eta", "liburua LIBURUAREN"),
    "catalan": ("ca", "amb", "informació informacions INFORMACIO", "música MUSICA"),
    "czech": ("cs", "pro", "město MĚSTA městech"),
    "danish": ("da", "og", "båd BÅDEN bådene", "café cafe"),
    "dutch": ("nl", "het", "boek boeken", "België BELGIE"),
    "english": ("en", "the", "price PRICES pricing"),
    "esperanto": ("eo", "kaj", "ĉevalo ĈEVALOJN"),
    "estonian": ("et", "ja", "sõbrad SÕBRAGA"),
    "finnish": ("fi", "ja", "kylä KYLÄSSÄ kylän"),
    "french": (
        "fr",
        "les",
        "économie ECONOMIE économies",
        "élevé élevées ELEVEE",
        "cœur COEURS",
        "national nationalité",
    ),
    "german": ("de", "und", "Haus Häuser HAEUSER", "Straße STRASSEN"),
    "greek": ("el", "ΚΑΙ", "άνθρωπος ΑΝΘΡΩΠΟΣ ανθρώπων", "προϊόν ΠΡΟΙΟΝ"),
    "hindi": ("hi", "और", "लड़का लड़के लड़कों"),
    "hungarian": ("hu", "és", "ház HÁZAK házban"),
    "indonesian": ("id", "dan", "makan MAKANAN dimakan"),
    "irish": ("ga", "ar", "Éireann hÉireann", "bád mBÁD"),
    "italian": ("it", "della", "città CITTA", "libero libera liberi"),
    "lithuanian": ("lt", "ir", "žmogus ŽMOGAUS žmogų"),
    "nepali": ("ne", None, "किताब किताबहरू"),
    "norwegian": ("no", "og", "båt BÅTEN båtene"),
    "persian": ("fa", "از", "کتاب كتاب کتابها کِتاب"),
    "polish": ("pl", "się", "książka KSIĄŻKI książkami"),
    "portuguese": ("pt", "não", "informação informações INFORMACAO informacoes", "avião AVIOES"),
    "romanian": ("ro", "și", "națiune naţiune NAȚIUNI"),
    "russian": ("ru", "её", "кни́га КНИГИ книгами", "ёлка елки"),
    "serbian": ("sr", "ili", "Београд beograda BEOGRADU"),
    "sesotho": ("st", "le", "motho batho MOTHO"),
    "spanish": ("es", "los", "canción CANCION canciones", "economía ECONOMIAS", "necesario necesarias"),
    "swedish": ("sv", "och", "båt BÅTAR båtarna", "idé ide"),
    "tamil": ("ta", None, "மரங்கள் மரங்களை"),
    "turkish": ("tr", "İÇİN", "İzmir izmir İZMİR", "IŞIKLAR ışıklar", "kâğıt kağıt", "kitap kitapları"),
    "yiddish": ("yi", None, "אַרבעט ארבעט ארבעטן"),
}


def build(folder, texts, **options):
    return testbed.build(folder, [{"docno": str(at), "text": text} for at, text in enumerate(texts)], **options)


def found(index, text, **settings):
    return sorted(int(docno) for docno, _ in index.run({"1": text}, **settings).get("1", ()))


@pytest.mark.parametrize("language", sorted(set(Stemmer.algorithms()) - {"porter", "dutch_porter"}))
def test_inflected_and_accented_forms_find_one_another(tmp_path, language):
    code, stop_word, *groups = FORMS[language]
    forms = [(form, group) for group in groups for form in group.split()]
    index = build(tmp_path, [f"{form} {stop_word or ''}" for form, _ in forms], language=code)
    for form, group in forms:
        expected = [at for at, (_, other) in enumerate(forms) if other == group]
        assert found(index, form) == found(index, unicodedata.normalize("NFD", form)) == expected, form
    if stop_word:
        assert found(index, stop_word) == []
        assert len(found(index, stop_word, stop="none")) == len(forms)


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [("es", "año", "ano"), ("sv", "får", "far"), ("tr", "SINIR", "SİNİR"), ("ru", "край", "кран"), ("en", "é", "e")],
)
def test_the_letters_of_an_alphabet_stay_apart(tmp_path, language, one, other):
    index = build(tmp_path, [one, other], language=language, stem="none")
    assert (found(index, one), found(index, other)) == ([0], [1])


@pytest.mark.parametrize(
    ("stem", "words"),
    [("french", "or été état sûr but"), ("spanish", "estado té once"), ("german", "Weg not"), ("arabic", "سنة علي")],
)
def test_content_words_are_not_stopped(tmp_path, stem, words):
    index = build(tmp_path, words.split(), stem=stem)
    assert [found(index, word) for word in words.split()] == [[at] for at in range(len(words.split()))]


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
    from testbed.text.analysis import Analysis

    made, real = [], Stemmer.Stemmer
    monkeypatch.setattr(Stemmer, "Stemmer", lambda *arguments: made.append(arguments) or real(*arguments))
    for _ in range(2):
        with ThreadPoolExecutor(1) as pool:
            assert list(pool.map(Analysis().terms, [["walking"], ["talks"]])) == [["walk"], ["talk"]]
    assert len(made) == 2
