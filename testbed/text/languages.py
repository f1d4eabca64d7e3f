"""Each language that --language names has a stemmer and spelling rules."""

from typing import NamedTuple

from testbed.errors import UserError

Rewrites = tuple[tuple[str, str], ...]  # Each is a regular expression and its replacement.


class Language(NamedTuple):
    code: str  # This is its code in ISO 639-1.
    letters: str | None = ""  # These accented letters are letters of their own, and stay. None leaves every accent.
    capitals: Rewrites = ()  # These apply before case is folded.
    variants: Rewrites = ()  # These apply after it, and unite the spellings of one letter.
    # Accents go before stemming, so that a word has one term however it is typed. A stemmer knows some endings
    # only by their accents. The rules in `endings` put those back, and then so does the longest match in `accented`.
    endings: Rewrites = ()
    accented: str = ""
    has_stemmer: bool = True  # Its Snowball stemmer has the language's name.


# These are the vowels, the signs of recitation and the tatweel. A vowel's isolated form brings a space with it.
_ARABIC_MARKS = ("[ \u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]", "")
_ALEF = ("[أإآٱ]", "ا")
_ARABIC = Language(
    "ar",
    variants=(_ARABIC_MARKS, _ALEF, ("ی", "ي"), ("ک", "ك"), ("ئو", "ؤو")),
    # The stemmer leaves "and" before the article, and half of the feminine plural. "Parent" only looks so.
    # A word with the article takes no pronoun, so its last heh is mostly a teh marbuta without the dots.
    endings=(
        ("ى$", "ي"),
        (r"^و(?!الد(?:[ته]|يه))(?=(?:[بك]?ال|لل)\w{3})", ""),
        (r"(?<=\w{3})ات$", "ة"),
        (r"^((?:[بك]?ال|لل)\w{2,}[^\Wا])ه$", "\\1ة"),
    ),
)
_PERSIAN = Language(
    "fa",
    variants=(_ARABIC_MARKS, _ALEF, ("[يى]", "ی"), ("ك", "ک"), ("[ۀة]", "ه")),
    # The stemmer knows a verb's prefix only by the half space after it, and leaves the ezafe after heh.
    endings=((r"^ن?می(?=\w{2,}[مد]$)", "\\g<0>\u200c"), (r"(?<=\w{3}ه)ی$", "")),
)
# The nukta is often left out, and a nasal may be a dot, a dot in a crescent or half a consonant.
_HINDI_VARIANTS = (
    ("\u093c", ""),
    ("\u0901|[ङञणन]\u094d(?=[क-घच-झट-ढत-ध])|म\u094d(?=[प-भ])", "\u0902"),
    ("\u0949", "\u093e"),
    ("ऑ", "आ"),
)
_DANISH_VARIANTS = (("aa", "å"), ("ä", "æ"), ("ö", "ø"))
_SERBIAN_LATIN = "a b v g d đ e ž z i j k l lj m n nj o p r s t ć u f h c č dž š".split()
_SERBIAN_VARIANTS = tuple(zip("абвгдђежзијклљмнњопрстћуфхцчџш", _SERBIAN_LATIN, strict=True))
_FRENCH_ENDINGS = (
    ("ee(?=s?$)", "e"),
    ("iere(?=s?$|ment$)", "ière"),
    (r"(?<=\w{4})ite(?=s?$)", "ité"),
    ("^(l|r|empl|env|conv|tourn)ois$", "\\1oi"),  # The stemmer keeps this s, for the sake of "chinois".
)
# The stemmer takes the iota off some cases of a word such as "οικονομία", and leaves it on the others.
_GREEK_ENDINGS = ((r"(?<=\w[^αεου])ι([αε]σ?|ο[σι]?|ουσ?|ων)$", "ι"),)
_PORTUGUESE_ENDINGS = (
    ("c(ao|oes)$", "ção"),
    ("(aos?|oes)$", "ão"),
    ("encia(?=s?$)", "ência"),
    ("ancia(?=s?$)", "ância"),
    ("ave(l|is)$", "ável"),
    ("ive(l|is)$", "ível"),
)
_SPANISH_ENDINGS = (
    ("ia(?=(n|mos|is)$)", "ía"),
    ("logia(?=s?$)", "logía"),
    (r"(?<=\w{3})(?<![ae]nc)i[ao]s?$", "ió"),
    (r"^(?!dios)(\w\w[ao])s$", "\\1"),  # The stemmer leaves a word as short as "años" alone.
)
# An ending with no accent is an exception to a shorter one.
_CZECH_ACCENTED = "ý vé tí ím ám ým ům ích ého ých ému rát ými ího ách ími ímu mín omí ium čina brat írat činy ínat"
_IRISH_ACCENTED = "íocht íochta aíocht aíochta úil úla ímid aímid áil óideach óideacha grafaíoch grafaíochta"
_LITHUANIAN_ACCENTED = """
    ių nį mės ėjo ška ėtų ėjų ėti čio žio čių žių ųjų ėje žia čia ėja ėse škė čiau škas škai iejų škia čius čios žiau
    nėms škio žiai ėjus žius ėmis čiai ėjau škus ėjai škos ėjas čias ėjos rėme ėjęs ysiu čiui škis škių čioje čiaus
    umėte čiasi ėjome čiais čiame ėjusi čiųjų ėjosi žiant ėjams čiams čiose ėtojų škyje ėjote ėtojai čiomis ėtojas
    čiuose ėms"""
_POLISH_ACCENTED = """
    ą ć ł ś ło ła ły ść ów ąc ący śmy łem ące ąca łam łby łeś nął łaś ście łoby łbym wiec raca ącej ącym jęcie łabym
    ących ącego nięcie gię pię rię ynał"""
_ROMANIAN_ACCENTED = """
    că ră ți și ză ști ște ând ție nță ția ții mânt eață ției ându tății țiune ățile ități țiuni țiile țiunea mântul
    țiilor nților"""

LANGUAGES = {
    "arabic": _ARABIC,
    "armenian": Language("hy", variants=(("[՛՜՞]", ""), ("եւ", "եվ"))),  # The capitals of և are ԵՎ.
    "basque": Language("eu", "ñ"),
    "catalan": Language("ca", variants=(("·", ""),), endings=(("(?<=[cs])io(ns)?$", "ió"),), accented="ístic ència"),
    "chinese": Language("zh", has_stemmer=False),
    "czech": Language("cs", accented=_CZECH_ACCENTED),
    "danish": Language("da", "æøå", variants=_DANISH_VARIANTS),
    "dutch": Language("nl"),
    "english": Language("en", None),
    "esperanto": Language("eo", "ĉĝĥĵŝŭ"),
    "estonian": Language("et", "äöõüšž"),
    "finnish": Language("fi", "åäö"),
    "french": Language("fr", endings=_FRENCH_ENDINGS),
    "german": Language("de", "äöü"),
    "greek": Language("el", endings=_GREEK_ENDINGS),
    "hindi": Language("hi", variants=_HINDI_VARIANTS),
    "hungarian": Language("hu", "áéíóöőúüű"),
    "indonesian": Language("id"),
    "irish": Language(
        "ga",
        capitals=(("^[hnt](?=[AEIOUÁÉÍÓÚ])", ""),),  # See "na hÉireann".
        endings=((r"^h(?=[aeiou]\w{3})", ""),),
        accented=_IRISH_ACCENTED,
    ),
    "italian": Language("it", accented="abilità ività icità"),
    "japanese": Language("ja", has_stemmer=False),
    "korean": Language("ko", has_stemmer=False),
    "lithuanian": Language("lt", accented=_LITHUANIAN_ACCENTED),
    "nepali": Language("ne", variants=(("\u0901", "\u0902"),)),
    "norwegian": Language("no", "æøå", variants=_DANISH_VARIANTS),
    "persian": _PERSIAN,
    "polish": Language("pl", accented=_POLISH_ACCENTED),
    "portuguese": Language("pt", endings=_PORTUGUESE_ENDINGS, accented="íamos ávamos"),
    "romanian": Language("ro", variants=(("ş", "ș"), ("ţ", "ț")), accented=_ROMANIAN_ACCENTED),
    "russian": Language("ru", "й"),
    "serbian": Language("sr", variants=_SERBIAN_VARIANTS),
    "sesotho": Language("st"),
    "spanish": Language("es", "ñ", endings=_SPANISH_ENDINGS, accented="ábamos áramos iéramos áis éis"),
    "swedish": Language("sv", "åäö", variants=(("æ", "ä"), ("ø", "ö"))),
    "tamil": Language("ta"),
    # A tone mark may be typed before or after the ring of sara am.
    "thai": Language("th", variants=(("\u0e4d([\u0e48-\u0e4b])", "\\1\u0e4d"),), has_stemmer=False),
    # A first I is mostly that of a name such as IBM or Istanbul. The endings of "ırk" and "ırz" need their vowel.
    "turkish": Language("tr", "çğöşü", capitals=(("I", "ı"), ("İ", "i")), variants=(("^ı(?!r[kz])", "i"),)),
    "yiddish": Language("yi", variants=(("[\u05b0-\u05bd\u05bf\u05c1\u05c2]", ""),)),  # This drops the points.
}
_NAMES = {name: name for name in LANGUAGES} | {language.code: name for name, language in LANGUAGES.items()}
_NAMES |= {"nb": "norwegian", "nn": "norwegian"}
_OTHER_STEMMERS = {"porter": "english", "lucene": "english", "dutch_porter": "dutch"}


def find_language(name: str) -> str | None:
    """Return the English name of the language that has this code or name, if there is one."""
    return _NAMES.get(name.lower())


def language_named(name: object) -> str:
    """Return the English name of the language that --language gives."""
    if not isinstance(name, str) or not (found := find_language(name)):
        choices = ", ".join(f"{known} ({language.code})" for known, language in LANGUAGES.items())
        raise UserError(f"unknown --language {name!r}; choose {choices}")
    return found


def language_of_stemmer(stemmer: str) -> str | None:
    return stemmer if stemmer in LANGUAGES else _OTHER_STEMMERS.get(stemmer)
