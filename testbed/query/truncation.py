"""A truncated word such as `retrieval*` must also find its stem, "retriev", which is shorter than the prefix."""

from functools import cache
from itertools import product

from testbed.query.tree import Truncation
from testbed.text.analysis import Analysis
from testbed.text.stop import language_stop_words

_SHORTEST_STEM = 4  # A shorter stem of a made-up word is likely to be that of an unrelated one.
_ENDINGS = """
    e y s ed es er al ic ly ies ied ing ion ity ive ize ism ous ful ate ent ant ment ness ence ance able ible
    ation ative ically ization ability ibility ality ivity icity ational ement ingly edly ously fulness ousness iveness
""".split()


@cache
def _completions(analysis: Analysis) -> list[str]:
    """Return each letter of the language, and each pair of them. Its stop list shows what they are."""
    letters = set("".join(analysis.fold_words(list(language_stop_words(analysis)))).replace(" ", ""))
    return [*letters, *map("".join, product(letters, repeat=2))]


def truncation(word: str, analysis: Analysis) -> Truncation:
    """Return the node for a prefix. As it may reach into an ending, it is finished in each likely way and stemmed."""
    [prefix] = analysis.fold_words([word])
    endings = _ENDINGS if analysis.stem in ("english", "porter", "lucene") else []
    words = [prefix + end[cut:] for end in endings for cut in range(1, len(end)) if prefix.endswith(end[:cut])]
    stems = analysis.terms([prefix, *words])
    if not endings and analysis.stem != "none" and analysis.language not in (None, "english"):
        found = analysis.stem_folded([prefix + end for end in _completions(analysis)], analysis.folding)
        stems += [stem for stem in found if len(stem) >= _SHORTEST_STEM and prefix.startswith(stem)]
    return Truncation(tuple(sorted({stem for stem in stems if not stem.startswith(prefix)})), prefix)
