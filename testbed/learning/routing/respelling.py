"""Profiles that release 0.1.0 trained are spelt anew for an index that a later release built."""

from dataclasses import replace

from testbed.learning.routing.profiles import Profiles
from testbed.query.tree import Node, Phrase, Truncation
from testbed.text.analysis import Analysis
from testbed.text.words import split_texts


def _respell(node: Node, analysis: Analysis) -> Node:
    """Fold the node's terms by the language's rules, and split Korean words into syllables."""
    if isinstance(node, str):
        split = split_texts([node])
        terms = analysis.fold_words(split.words if split.joined else [node])
        return terms[0] if len(terms) == 1 else Phrase(tuple(terms))
    parts = [_respell(part, analysis) for part in node.parts]
    if isinstance(node, Phrase):
        parts = [word for part in parts for word in (part.parts if isinstance(part, Phrase) else [part])]
    if isinstance(node, Truncation):
        prefix = _respell(node.prefix, analysis)
        return Truncation(tuple(parts), prefix) if isinstance(prefix, str) else prefix
    return replace(node, parts=tuple(parts))


def respell_profiles(profiles: Profiles, analysis: Analysis) -> Profiles:
    """Return the profiles with their terms as this analysis spells them. Terms that merge add up their weights."""
    topics = {}
    for topic, profile in profiles.items():
        terms: dict[Node, float] = {}
        for node, weight in profile.terms.items():
            node = _respell(node, analysis)
            terms[node] = terms.get(node, 0.0) + weight
        topics[topic] = replace(profile, terms=terms)
    rarest_first = sorted(profiles.statistics.items(), key=lambda item: item[1])  # The commonest spelling counts.
    statistics = {_respell(node, analysis): counts for node, counts in rarest_first}
    return replace(profiles, topics=topics, analysis=analysis, statistics=statistics)
