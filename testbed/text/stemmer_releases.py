"""This module tells whether the installed stemmers give the same stems as those that made an index."""

from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from testbed.errors import UserError
from testbed.text.stemmers import check_name, installed_release, is_installed, stem_words

# These releases were compared on large word lists. Only the stemmers below differ, and each line gives a word
# with its stem in the first release and in the second.
_COMPARED = ("3.0.0", "3.1.0")
_CHANGES = {
    "english": """
        international intern internat, internal intern internal, interval interv interval, skis skis ski,
        interstate interst interstat, intercity interc interciti""",
    "danish": "succes suc succ, jazz jaz jazz, soccer soc socc, buzz buz buzz",
    "finnish": """
        vanhin vanhin vanh, murhan murhan murh, turhan turhan turh, puutarhan puutarhan puutarh, python python pytho,
        elokuuhun elokuuhu eloku, joensuuhun joensuuhu joensu, kesäkuuhun kesäkuuhu kesäku""",
    "lithuanian": """
        moterys mot moter, numerį num numer, partneriai partn partner, kompiuterį kompiut kompiuter,
        lyderiai lyd lyder, treneriai tren trener, ežerų ež ežer""",
}
# Stored fingerprints are digests of these words' stems, so this list must never change.
_PROBES = """
    international internal interval skis skies dying news generously communities arsenals pasted universities
    laterally emergency organization added running hopping agreed evenings caresses ponies relational happiness
    conditionally geologists analogies sensitivity electrical adjustment dependent controlling proceeding prices
    succes jazz vanhin elokuuhun moterys numerį nationales chevaux mangeaient häusern bedeutungen canciones
    hablábamos informações bambini lichamelijke flickorna házakban kitapları městech książkami copiilor
    makanan книгами столицы ανθρωπων والكتاب کتابها लड़कियों மரங்கள் գրքերը קינדער
""".split()
_SUSPECTED = "unknown"  # This is the fingerprint where the release is only inferred from the terms.


def _changes(stemmer: str) -> list[list[str]]:
    return [change.split() for change in _CHANGES.get(stemmer, "").split(",") if change]


class Stemming(NamedTuple):
    """An index or a file of profiles records this of the stemmer that made its terms."""

    release: str
    fingerprint: str

    @property
    def is_suspected(self) -> bool:
        return self.fingerprint == _SUSPECTED


def installed_stemming(stemmer: str) -> Stemming | None:
    if stemmer == "none":
        return None
    check_name(stemmer)
    return Stemming(installed_release(), xxh3_64_hexdigest(" ".join(stem_words(stemmer, _PROBES)).encode()))


def _remedy(release: str, redo: str) -> str:
    return f"`pip install PyStemmer=={release}`, or {redo}."


def check_stemming(stemmer: str, recorded: Stemming | None, owner: object, redo: str) -> None:
    """Refuse terms that the installed stemmer would not make. `redo` says how their owner is made again."""
    if recorded is None or recorded.is_suspected:
        return
    installed = installed_stemming(stemmer) if is_installed(stemmer) else None
    if installed is None or installed.fingerprint != recorded.fingerprint:
        raise UserError(
            f"{owner} was stemmed by PyStemmer {recorded.release}. The installed one, {installed_release()}, stems "
            f"{stemmer} otherwise, so words would go missing. Run {_remedy(recorded.release, redo)}"
        )


def is_certain(recorded: Stemming) -> bool:
    """Return whether equal fingerprints prove equal stems. They cover only some words, so the releases matter too."""
    releases = {recorded.release, installed_release()}
    return not recorded.is_suspected and (len(releases) == 1 or releases == set(_COMPARED))


def doubt_about_release(stemmer: str, recorded: Stemming | None, owner: object, redo: str) -> str | None:
    """Return a warning if the installed release may stem some word otherwise."""
    if recorded is None or is_certain(recorded):
        return None
    if recorded.is_suspected:
        return (
            f"{owner} does not record its stemmer, and has terms that look like those of PyStemmer {recorded.release}. "
            f'Its releases differ on words such as "{_changes(stemmer)[0][0]}", so those may be missed. To be sure, '
            f"{redo}."
        )
    return (
        f"{owner} was stemmed by PyStemmer {recorded.release}, and {installed_release()} is installed. They agree on "
        f"a sample of words, but a word whose {stemmer} stem has changed would be missed. To be sure, run "
        + _remedy(recorded.release, redo)
    )


def telltale_terms(stemmer: str) -> list[str]:
    """Return the stems that `suspect_release` looks for."""
    return sorted({stem for _, *stems in _changes(stemmer) for stem in stems})


def suspect_release(stemmer: str, terms: Container[object]) -> Stemming | None:
    """Return the other release, if terms whose stemmer was not recorded look like its work.

    The longer of a word's two stems seldom comes from any other word, so it is strong evidence. The shorter one
    often does ("intern"), and decides only where the longer ones do not.
    """
    strong, weak = Counter[str](), Counter[str]()
    for word, *stems in _changes(stemmer):
        [own] = stem_words(stemmer, [word])
        for release, stem in zip(_COMPARED, stems, strict=True):
            if stem in terms:
                votes = strong if stem == max(stems, key=len) else weak
                votes["" if stem == own else release] += 1
    winner = max(["", *_COMPARED], key=lambda release: (strong[release], weak[release]))
    return Stemming(winner, _SUSPECTED) if winner else None
