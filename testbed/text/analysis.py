"""An analysis makes terms of words. It normalises their characters, folds their case and accents, and stems them."""

from typing import NamedTuple

from testbed.errors import UserError
from testbed.text.folding import fold, normalise, restore_emptied, restore_endings, strip_accents
from testbed.text.languages import LANGUAGES, Language, language_named, language_of_stemmer
from testbed.text.stemmers import check_name, stem_words

_PLAIN = LANGUAGES["english"]  # It folds case and nothing else.
_PLAINLY_FOLDED = {None} | {name for name, rules in LANGUAGES.items() if rules.letters is None}


class Analysis(NamedTuple):
    case: str = "fold"
    stem: str = "english"
    # None stands for the rules of release 0.1.0, whatever the stemmer: English folding and stop words, Korean
    # words left whole, and no pairs of characters.
    language: str | None = "english"

    @classmethod
    def from_options(cls, case: str, stem: str, language: str | None) -> "Analysis":
        """Return the analysis of a new index. The language and the stemmer each follow the other, unless given."""
        if case == EXACT.case and stem in ("auto", "none") and language is None:
            return EXACT
        language = (language_of_stemmer(stem) or "english") if language is None else language_named(language)
        if stem == "auto":
            stem = language if LANGUAGES[language].has_stemmer else "none"
        return cls(case, stem, language).validate()

    def validate(self) -> "Analysis":
        if self.is_exact:
            return self
        if self.case not in ("fold", "keep"):
            raise UserError(f"--case is fold or keep, not {self.case!r}")
        check_name(self.stem)
        return self if self.language is None else self._replace(language=language_named(self.language))

    @property
    def is_exact(self) -> bool:
        """Return whether a term is whatever stands between spaces, unchanged, as for term vectors."""
        return self == EXACT

    @property
    def legacy(self) -> bool:
        return self.language is None

    @property
    def folding(self) -> Language:
        """Return the language whose rules fold the terms. It is English wherever case alone is folded, or nothing."""
        return _PLAIN if self.language in _PLAINLY_FOLDED or self.case == "keep" else LANGUAGES[str(self.language)]

    def folds_case_only(self) -> bool:
        return self.case == "fold" and self.language in _PLAINLY_FOLDED

    def options(self) -> dict[str, str]:
        """Return the keywords that ask for this analysis."""
        return {name: value for name, value in self._asdict().items() if value is not None}

    def fold_words(self, words: list[str]) -> list[str]:
        if self.case == "fold":
            return fold(words, self.folding)
        return words if self.is_exact or "".join(words).isascii() else list(map(normalise, words))

    def terms(self, words: list[str]) -> list[str]:
        return self.stem_folded(self.fold_words(words), self.folding)

    def stem_folded(self, plain: list[str], rules: Language = _PLAIN) -> list[str]:
        """Stem words that have been folded by these rules."""
        if self.stem == "none":
            return plain
        is_plain = rules is _PLAIN  # Such rules change no word, and a lone query would notice the calls.
        stems = restore_emptied(stem_words(self.stem, plain if is_plain else restore_endings(plain, rules)), plain)
        return stems if is_plain else strip_accents(stems, rules)

    def terms_and_stop_forms(self, words: list[str]) -> tuple[list[str], list[str]]:
        if self.folds_case_only():  # One folding then serves for both.
            plain = fold(words, _PLAIN)
            return self.stem_folded(plain), plain
        return self.terms(words), self.stop_forms(words)

    def stop_forms(self, words: list[str]) -> list[str]:
        """Return the forms that a stop list is compared with. Latin accents stay, as French "sûr" is not "sur"."""
        return words if self.is_exact else fold(words, LANGUAGES[self.language or "english"], keep_latin=True)

    def makes_terms_like(self, other: "Analysis") -> bool:
        return (self.case, self.stem, self.folding) == (other.case, other.stem, other.folding)

    def _answers_for(self, asked: "Analysis") -> bool:
        if self.stem != "none" or self.case == "keep":
            return self.stem == "none"
        finer = self.folding == asked.folding or (self.folding == _PLAIN and not asked.folding.capitals)
        return asked.case == "fold" and finer

    def coarsen(self, case: str | None, stem: str | None) -> "Analysis":
        """Return the analysis of a run over an index that has this one. Another stemmer brings its own language."""
        asked = Analysis(case or self.case, stem or self.stem, self.language)
        if asked == self:
            return self
        if self.is_exact:
            raise UserError("the index keeps its terms exactly as they were given, so --case and --stem do not apply.")
        if asked.stem != self.stem and not self.legacy:
            asked = asked._replace(language=language_of_stemmer(asked.stem) or self.language)
        if not self._answers_for(asked.validate()):
            raise UserError(
                f"the index was built with {self} and cannot answer for {asked}. "
                "One built with --case keep --stem none answers for every analysis."
            )
        return asked

    def __str__(self) -> str:
        if self.is_exact:
            return "exact terms"
        options = f"--case {self.case} --stem {self.stem}"
        if self.legacy:
            return f"{options} (by the rules of release 0.1.0)"
        implied = language_of_stemmer(self.stem) or "english"
        return options if self.language == implied else f"{options} --language {self.language}"


EXACT = Analysis("exact", "none")
