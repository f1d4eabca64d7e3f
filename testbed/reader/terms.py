"""Where the API takes a term, a string may mean that term or a word that leads to it.

A term that the API gave out, or one written as =term, is exact. Any other string is read word by word. A word can
be both a term and a form of another term: "government" is the stem of "governmental", and has the stem "govern".
"""

import re
from collections.abc import Container, Iterable
from itertools import pairwise
from typing import Any

from testbed.engine.corpus import Corpus
from testbed.engine.match.terms import term_statistics
from testbed.engine.statistics.counts import DF
from testbed.errors import UserError, notes
from testbed.machine.world import world
from testbed.query.analyzer import Analyzer
from testbed.query.tree import IndexTerm, Node, NodeLabel, Operator, Phrase, Query, spell
from testbed.text.words import split_texts

_EXACT_MARK = re.compile(r'(?:^|[\s(:"])=\S')


def held_terms(corpus: Corpus, terms: Iterable[str]) -> set[str]:
    """Return those of the terms that some document has. All ranks ask for the same ones."""
    asked = list(dict.fromkeys(terms))
    df = term_statistics(corpus, list(asked))[:, DF].tolist() if asked else []
    return {term for term, count in zip(asked, df, strict=True) if count}


def _parse_exact(corpus: Corpus, text: str) -> Node:
    from testbed.query.parser import parse_queries

    [query] = parse_queries({"": text}, Analyzer(corpus.analysis, frozenset()))
    if query.select is not None or len(query.terms) != 1:
        raise UserError(f'{text!r} is not one term. Write a term as =oil and a phrase as ="crude oil".')
    return next(iter(query.terms))


def _read_words(corpus: Corpus, texts: list[str], exact_first: bool, known: Container[Node]) -> list[Node]:
    """Read each word as its term, or as itself if only that is in the index. `exact_first` settles a tie."""
    words, _, first_word, _ = split_texts(texts, corpus.analysis.legacy)
    terms = corpus.analysis.terms(words)
    bounds = list(pairwise(first_word))
    # Normalisation makes a few terms that the scanner would take apart, such as "(1)".
    odd = [text for text, (start, end) in zip(texts, bounds, strict=True) if words[start:end] != [text] and text]
    changed = [form for word, term in zip(words, terms, strict=True) if word != term for form in (word, term)]
    held = held_terms(corpus, [text.encode(errors="replace").decode() for text in odd] + changed)
    for at, (word, term) in enumerate(zip(words, terms, strict=True)):
        if word != term and (word in held or word in known):
            terms[at] = word if exact_first or term not in held else term
            if term in held and word not in known and world().rank == 0:
                other = term if terms[at] == word else word
                notes.warning(f'"{word}" is taken as the term {terms[at]}. For the term {other}, write {spell(other)}.')
    nodes: list[Node] = []
    for text, (start, end) in zip(texts, bounds, strict=True):
        if text in held and words[start:end] != [text]:
            nodes.append(text)
        elif start == end:
            raise UserError(f"{text!r} has no word in it")
        else:
            nodes.append(terms[start] if end == start + 1 else Phrase(tuple(terms[start:end])))
    return nodes


def resolve_terms(corpus: Corpus, given: list[Any], known: Container[Node] | None = None) -> list[Node]:
    """Return the node that each word, phrase or term stands for. No word is stopped.

    A caller that deals in terms passes those that it was given as `known`. Any word that is a term then means itself.
    """
    nodes: dict[int, Node] = {}
    for at, text in enumerate(given):
        if isinstance(text, Operator | NodeLabel):
            nodes[at] = text.node if isinstance(text, NodeLabel) else text
        elif not isinstance(text, str):
            raise UserError(f"a word, phrase or term is a string, not {text!r}")
        elif isinstance(text, IndexTerm) or corpus.analysis.is_exact:
            nodes[at] = text[:]  # The slice is a plain string.
        elif _EXACT_MARK.search(text):
            whole = text[0] == "=" and not text[1:].isalnum() and held_terms(corpus, [text[1:]])
            nodes[at] = text[1:] if whole else _parse_exact(corpus, text)
    if typed := [at for at in range(len(given)) if at not in nodes]:
        read = _read_words(corpus, [given[at] for at in typed], known is not None, known or ())
        nodes.update(zip(typed, read, strict=True))
    return [nodes[at] for at in range(len(given))]


def resolve_rewritten(corpus: Corpus, query: Query, terms: dict[Node, float]) -> Query:
    """Give the query the terms that a model's query_terms returned. Strings that it was not given are resolved."""
    known = {*query.terms, *(word for pair in query.pairs for word in pair)}
    added = [node for node in terms if isinstance(node, str) and node not in known]
    if not added:
        return query._replace(terms=terms)
    meanings: dict[Node, Node] = dict(zip(added, resolve_terms(corpus, added, known), strict=True))
    resolved: dict[Node, float] = {}
    for node, weight in terms.items():
        node = meanings.get(node, node)
        resolved[node] = resolved.get(node, 0.0) + weight
    return query._replace(terms=resolved)
