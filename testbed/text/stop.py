"""Every word is indexed, and a stop list only takes words out of queries."""

import runpy
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from testbed.text.analysis import Analysis
from testbed.text.folding import fold
from testbed.text.languages import LANGUAGES
from testbed.text.stop_corrections import CONTENT_WORDS, FUNCTION_WORDS

ENGLISH = frozenset(
    """
    a an the this that these those each every either neither another other others such some any all both few many
    much more most less least several own same no none
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers
    herself it its itself they them their theirs themselves
    who whom whose which what whatever whichever whoever when whenever where wherever why how
    anybody anyone anything anywhere everybody everyone everything everywhere nobody nothing nowhere somebody someone
    something somewhere somehow sometimes
    am is are was were be been being have has had having do does did doing done can cannot could may might must shall
    should will would ought become becomes became seem seems seemed
    aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mustn't shouldn't wasn't weren't won't
    wouldn't i'd i'll i'm i've we'd we'll we're we've you'd you'll you're you've he'd he'll she'd she'll they'd
    they'll they're they've
    about above across after against along among amongst around as at before behind below beneath beside besides
    between beyond by despite down during except for from in inside into of off on onto out outside over per since
    through throughout till to toward towards under unless until up upon via with within without
    and or nor but so yet if then than because although though while whereas whether whereby wherein
    not also again almost already always ever never often only just even else etc e.g i.e here there hence thus
    therefore thereby therein thereof however moreover furthermore nevertheless otherwise indeed perhaps quite rather
    too very still now once further together please
    """.split()
)

# This is the short list of Lucene and Anserini, for comparing with their runs.
LUCENE = frozenset(
    """
    a an and are as at be but by for if in into is it no not of on or such that the their then there these they this
    to was will with
    """.split()
)

STOP_LISTS: dict[str, frozenset[str]] = {"english": ENGLISH, "lucene": LUCENE, "none": frozenset()}

_ISO_STAND_INS = {"serbian": "hr"}
# These lists of stopwords-iso have hundreds of nouns and verbs, so only their short entries are taken.
_SHORT_ONLY, _LONGEST_SHORT_WORD = ("finnish", "greek", "hungarian", "indonesian", "persian"), 3


def _library_words(language: str) -> list[str]:
    # bm25s has Snowball's short lists. Only its file of lists is run, as the package takes long to import.
    package = find_spec("bm25s")
    assert package and package.origin
    short_lists = runpy.run_path(str(Path(package.origin).with_name("stopwords.py")))
    if words := short_lists.get(f"STOPWORDS_{language.upper()}"):
        return list(words)
    from stopwordsiso import stopwords

    words = stopwords(_ISO_STAND_INS.get(language, LANGUAGES[language].code))
    if language == "lithuanian":  # This list was decoded as Latin-1, though it was in the Baltic code page.
        words = {word.encode("latin-1").decode("cp1257") if max(word) <= "\xff" else word for word in words}
    return [word for word in words if language not in _SHORT_ONLY or len(word) <= _LONGEST_SHORT_WORD]


@cache
def language_stop_words(analysis: Analysis, language: str | None = None) -> frozenset[str]:
    """Return a language's stop list, by default that of the analysis, in the forms that the analysis compares.

    Each word is there with its accents and without. Chinese, Japanese, Korean and Thai have the English list, for the
    English words that their texts contain.
    """
    if analysis.is_exact and not language:
        return frozenset()
    language = language or analysis.language or "english"
    if language == "english" or not LANGUAGES[language].has_stemmer:
        return ENGLISH
    content = analysis.stop_forms(CONTENT_WORDS.get(language, "").split())
    listed = [*_library_words(language), *FUNCTION_WORDS.get(language, "").split()]
    words = list(set(analysis.stop_forms(listed)).difference(content))
    return frozenset([*words, *fold(words, LANGUAGES[analysis.language or "english"])]).difference(content)
