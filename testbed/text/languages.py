"""The languages that --language names, with the stemmer and the spelling rules of each."""

from typing import NamedTuple

from testbed.errors import UserError

Rewrites = tuple[tuple[str, str], ...]  # Each is a regular expression and its replacement.


class Language(NamedTuple):
    code: str  # This is its code in ISO 639-1.
    letters: str | None = ""  # These accented letters belong to the alphabet, and stay. None leaves every accent.
    capitals: Rewrites = ()  # These apply before case is folded.
    variants: Rewrites = ()  # These apply after it, and unite the spellings of one letter.
    # Accents go before stemming, so that a word has one term however it is typed. A stemmer knows some endings
    # only by their accents, and these rules put those back.
    endings: Rewrites = ()
    has_stemmer: bool = True  # Its Snowball stemmer has the language's name.


_ARABIC_MARKS = ("[\u0610-\u061a\u0640\u064b-\u065f\u0670]", "")  # These are the vowels and the tatweel.
_FRENCH_ENDINGS = (("ee(?=s?$)", "e"), ("iere(?=s?$|ment$)", "ière"), (r"(?<=\w{4})ite(?=s?$)", "ité"))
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
)

LANGUAGES = {
    "arabic": Language("ar", variants=(_ARABIC_MARKS, ("[أإآٱ]", "ا")), endings=(("ى$", "ي"),)),
    "armenian": Language("hy"),
    "basque": Language("eu", "ñ"),
    "catalan": Language("ca", "ç", endings=(("(?<=[cs])io(ns)?$", "ió"),)),
    "chinese": Language("zh", None, has_stemmer=False),
    "czech": Language("cs", "áčďéěíňóřšťúůýž"),
    "danish": Language("da", "å"),
    "dutch": Language("nl"),
    "english": Language("en", None),
    "esperanto": Language("eo", "ĉĝĥĵŝŭ"),
    "estonian": Language("et", "äöõüšž"),
    "finnish": Language("fi", "åäö"),
    "french": Language("fr", variants=(("œ", "oe"), ("æ", "ae")), endings=_FRENCH_ENDINGS),
    "german": Language("de", "äöü"),
    "greek": Language("el"),
    "hindi": Language("hi"),
    "hungarian": Language("hu", "áéíóöőúüű"),
    "indonesian": Language("id"),
    "irish": Language("ga", "áéíóú", capitals=(("^[hnt](?=[AEIOUÁÉÍÓÚ])", ""),)),  # See "na hÉireann".
    "italian": Language("it"),
    "japanese": Language("ja", None, has_stemmer=False),
    "korean": Language("ko", None, has_stemmer=False),
    "lithuanian": Language("lt", "ąčęėįšųūž"),
    "nepali": Language("ne"),
    "norwegian": Language("no", "å"),
    "persian": Language("fa", variants=(_ARABIC_MARKS, ("[يى]", "ی"), ("ك", "ک"))),
    "polish": Language("pl", "ąćęńóśźż"),
    "portuguese": Language("pt", endings=_PORTUGUESE_ENDINGS),
    "romanian": Language("ro", "ăâîșț", variants=(("ş", "ș"), ("ţ", "ț"))),
    "russian": Language("ru", "й"),
    "serbian": Language("sr", "čćšž"),
    "sesotho": Language("st"),
    "spanish": Language("es", "ñ", endings=_SPANISH_ENDINGS),
    "swedish": Language("sv", "åäö"),
    "tamil": Language("ta"),
    "thai": Language("th", None, has_stemmer=False),
    "turkish": Language("tr", "çğöşü", capitals=(("I", "ı"), ("İ", "i"))),
    "yiddish": Language("yi", variants=(("[\u05b0-\u05bd\u05bf\u05c1\u05c2]", ""),)),  # This drops the points.
}
_NAMES = {name: name for name in LANGUAGES} | {language.code: name for name, language in LANGUAGES.items()}
_NAMES |= {"nb": "norwegian", "nn": "norwegian"}
_OTHER_STEMMERS = {"porter": "english", "dutch_porter": "dutch"}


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
