"""A whole engine in plain Python, to read at a sitting. It imports nothing from the test-bed.

A document is known here by its structure, not its text: {"docno", "title": [word], "body": [[[word]]]}, the body
being paragraphs of sentences. `as_text` writes that out for the engine, which has to find the structure again.

A query node is a word, or a tuple: ("phrase", a, b...), ("near" | "pre", width, a, b), ("sentence" | "paragraph",
a, b...), ("syn", a...), ("prefix", text), ("field", name, a), ("lead", a), ("atleast", n, a...), ("not", a).
"""

import math
import struct
from collections import Counter, namedtuple
from types import SimpleNamespace

Place = namedtuple("Place", "term field paragraph sentence word")


def float32(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def as_text(document):
    paragraphs = [" ".join(" ".join(sentence) + "." for sentence in paragraph) for paragraph in document["body"]]
    return {"docno": document["docno"], "title": " ".join(document["title"]), "text": "\n\n".join(paragraphs)}


def places_of(document):
    sentences = [("title", 1, document["title"])] if document["title"] else []
    sentences += [
        ("text", number, words) for number, paragraph in enumerate(document["body"], 1) for words in paragraph
    ]
    flat = [(term, field, paragraph, n) for n, (field, paragraph, words) in enumerate(sentences, 1) for term in words]
    return [Place(*row, word) for word, row in enumerate(flat, 1)]


def spans(node, places):
    """The (first, last) indexes of the node's matches in one document."""
    if isinstance(node, str):
        return {(at, at) for at, place in enumerate(places) if place.term == node}
    kind, *parts = node
    if kind == "prefix":
        return {(at, at) for at, place in enumerate(places) if place.term.startswith(parts[0])}
    if kind == "field":
        return {span for span in spans(parts[1], places) if places[span[0]].field == parts[0]}
    if kind == "lead":
        return {span for span in spans(parts[0], places) if places[span[0]].paragraph == 1}
    if kind == "not" or (kind == "atleast" and not holds(node, places)):
        return set()
    lists = [sorted(spans(part, places)) for part in parts if not isinstance(part, int)]
    if kind in ("syn", "atleast"):
        return set().union(*lists)
    if kind in ("sentence", "paragraph"):
        found = set()
        for unit in {getattr(place, kind) for place in places}:
            inside = [[span for span in one if {getattr(places[at], kind) for at in span} == {unit}] for one in lists]
            if all(inside):
                found.add(
                    (min(span[0] for one in inside for span in one), max(span[1] for one in inside for span in one))
                )
        return found
    if kind == "phrase":
        starts = [at for at, _ in lists[0] if all((at + n, at + n) in one for n, one in enumerate(lists))]
        found = {(at, at + len(lists) - 1) for at in starts}
    else:  # each match of one side pairs with the nearest of the other
        pairs = []
        for first, second in [lists] if kind == "pre" else [lists, lists[::-1]]:
            pairs += [(a, min((b for b in second if b[0] > a[1]), default=None)) for a in first]
            pairs += [(max((a for a in first if a[1] < b[0]), key=lambda a: a[::-1], default=None), b) for b in second]
        found = {(a[0], b[1]) for a, b in pairs if a and b and b[0] - a[1] <= parts[0]}
    return {(first, last) for first, last in found if places[first].field == places[last].field}


def holds(node, places):
    if not isinstance(node, str) and node[0] == "not":
        return not holds(node[1], places)
    if not isinstance(node, str) and node[0] == "atleast":
        return sum(holds(part, places) for part in node[2:]) >= node[1]
    return bool(spans(node, places))


def bm25(tf, doc, term, collection, k1=1.2, b=0.75):
    idf = math.log(1 + (collection.size - term.df + 0.5) / (term.df + 0.5))
    return idf * tf * (k1 + 1) / (tf + k1 * (1 - b + b * doc.length / collection.mean_length))


class Oracle:
    def __init__(self, documents):
        self.places = {document["docno"]: places_of(document) for document in documents}
        self.docs = {}
        for docno, places in self.places.items():
            counts = Counter(place.term for place in places)
            most = max(counts.values(), default=0)
            self.docs[docno] = SimpleNamespace(length=len(places), distinct=len(counts), max_tf=most, counts=counts)
        size, words = len(self.docs), sum(doc.length for doc in self.docs.values())
        self.collection = SimpleNamespace(size=size, words=words, mean_length=words / max(size, 1))

    def occurrences(self, node):
        """{docno: the places where the node's matches start}"""
        found = {docno: sorted({span[0] for span in spans(node, places)}) for docno, places in self.places.items()}
        return {docno: [self.places[docno][at] for at in starts] for docno, starts in found.items() if starts}

    def term(self, node):
        counts = [len(places) for places in self.occurrences(node).values()]
        return SimpleNamespace(cf=sum(counts), df=len(counts), max_tf=max(counts, default=0))

    def search(self, terms, k=1000, weight=bm25, select=None, frequency=len, proximity=None, norm=None, addend=None):
        """[(docno, score)] for {node: query weight}. `frequency` makes a tf of a document's places for a term.

        Weights are rounded to float32 and added in float32, in the engine's documented order.
        """
        lists = [(node, query_weight, self.occurrences(node)) for node, query_weight in terms.items()]
        lists = [row for row in lists if row[2]]
        total = sum(query_weight for _, query_weight, _ in lists)
        if proximity:
            lists += self._in_company([row for row in lists if isinstance(row[0], str) and row[1] > 0], proximity)
        sums = {docno: 0.0 for docno, places in self.places.items() if select and holds(select, places)}
        for node, query_weight, found in sorted(lists, key=lambda row: row[1] > 0 and self.term(row[0]).df / row[1]):
            term = self.term(node)
            for docno, places in found.items():
                if (not select or docno in sums) and (tf := float32(frequency(places))):
                    weighed = float32(weight(tf, self.docs[docno], term, self.collection))
                    sums[docno] = float32(sums.get(docno, 0.0) + float32(float32(query_weight) * weighed))
        for docno in sums if norm or addend else ():
            divisor = norm(self.docs[docno]) if norm else 1
            sums[docno] = (sums[docno] / divisor if divisor else 0) + (
                total * addend(self.docs[docno]) if addend else 0
            )
        return sorted(sums.items(), key=lambda result: (result[1], result[0].encode()), reverse=True)[:k]

    def _in_company(self, words, unit):
        """Each word again, with only its places that share a sentence or paragraph with another of the words."""
        company = Counter(
            key for *_, found in words for key in {(d, getattr(p, unit)) for d, places in found.items() for p in places}
        )
        return [
            (node, weight, {d: [p for p in places if company[d, getattr(p, unit)] > 1] for d, places in found.items()})
            for node, weight, found in words
        ]
