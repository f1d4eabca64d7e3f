"""A truncated word such as `retrieval*` must also find its stem, "retriev", which is shorter than the prefix."""

from testbed.query.tree import Truncation
from testbed.text.analysis import Analysis

_ENDINGS = """
    e y s ed es er al ic ly ies ied ing ion ity ive ize ism ous ful ate ent ant ment ness ence ance able ible
    ation ative ically ization ability ibility ality ivity icity ational ement ingly edly ously fulness ousness iveness
""".split()


def truncation(word: str, analysis: Analysis) -> Truncation:
    """Return the node for a prefix. As it may reach into an ending, it is finished in each likely way and stemmed."""
    [prefix] = analysis.fold_words([word])
    endings = _ENDINGS if analysis.stem in ("english", "porter") else []
    words = [prefix + end[cut:] for end in endings for cut in range(1, len(end)) if prefix.endswith(end[:cut])]
    stems = {stem for stem in analysis.terms([prefix, *words]) if not stem.startswith(prefix)}
    return Truncation(tuple(sorted(stems)), prefix)
