"""SMART's schemes, ddd.qqq (Salton and Buckley, 1988; pivots from Singhal, Buckley and Mitra, SIGIR 1996).

The letters choose the tf factor, the idf factor and the norm: first for documents, then for the query.
"""

import math

from testbed.errors import UserError
from testbed.models.interface import Function, Weighting
from testbed.models.statistics import Collection, Doc, Term


def _log_tf(tf: float) -> float:
    """Return 1 + ln tf, continued below 1 by its tangent so that a fractional tf stays positive."""
    return min(tf, 1.0) + math.log(max(tf, 1.0))


TF: dict[str, Function] = {
    "n": lambda tf, doc: tf,
    "b": lambda tf, doc: 1.0,
    "l": lambda tf, doc: _log_tf(tf),
    "d": lambda tf, doc: _log_tf(_log_tf(tf)),
    "a": lambda tf, doc: 0.5 + 0.5 * tf / doc.max_tf,
    "m": lambda tf, doc: tf / doc.max_tf,
    "L": lambda tf, doc: _log_tf(tf) / _log_tf(doc.length / doc.distinct),
}
# A tf factor that reads more than tf is at most a monotone function of tf times a function of the document.
_BOUNDS: dict[str, tuple[Function, Function]] = {
    "a": (lambda tf: max(1.0, (1 + tf) / 4), lambda doc, collection: 0.5 + 1.5 / doc.max_tf),
    "m": (lambda tf: tf, lambda doc, collection: 1 / doc.max_tf),
    "L": (_log_tf, lambda doc, collection: 1 / _log_tf(doc.length / doc.distinct)),
}
IDF: dict[str, Function] = {
    "n": lambda term, collection: 1.0,
    "t": lambda term, collection: math.log(collection.size / term.df),
    "p": lambda term, collection: math.log(max((collection.size - term.df) / term.df, 1.0)),
}
IDF["f"] = IDF["t"]
NORMS: dict[str, Function | None] = {
    "n": None,
    "c": lambda doc, collection: doc.vector_length,
    "p": lambda doc, collection, slope=0.75: 1 - slope + slope * doc.vector_length / collection.mean_vector_length,
    "u": lambda doc, collection, slope=0.2: (1 - slope) * collection.mean_distinct + slope * doc.distinct,
    "b": lambda doc, collection, slope=0.2: 1 - slope + slope * doc.length / collection.mean_length,
}


def _letters(triple: str, scheme: str) -> tuple[Function, Function, str]:
    if len(triple) != 3 or triple[0] not in TF or triple[1] not in IDF or triple[2] not in NORMS:
        choices = "; ".join(f"{name} {''.join(table)}" for name, table in (("tf", TF), ("idf", IDF), ("norm", NORMS)))
        raise UserError(f"smart: cannot read the scheme {scheme!r}. Write two triples, as lnc.ltc, from: {choices}")
    return TF[triple[0]], IDF[triple[1]], triple[2]


def smart(scheme: str = "lnc.ltc") -> Weighting:
    for_documents, _, for_query = scheme.partition(".")
    tf_factor, idf_factor, norm = _letters(for_documents, scheme)
    query_tf, query_idf, query_norm = _letters(for_query, scheme)

    def weight(tf: float, doc: Doc, term: Term, collection: Collection) -> float:
        return tf_factor(tf, doc) * idf_factor(term, collection)

    def query_weights(counts: list[float], terms: list[Term], collection: Collection) -> list[float]:
        """A pivoted norm would be one constant for the whole query, so only the cosine is applied."""
        sizes = list(map(abs, counts))
        query = Doc(sum(sizes) or 1.0, len(sizes), max(sizes) or 1.0, math.nan)
        weights = [
            math.copysign(query_tf(abs(count), query), count) * query_idf(term, collection) if count else 0.0
            for count, term in zip(counts, terms, strict=True)
        ]
        length = math.hypot(*weights) if query_norm in "cp" else 1.0
        return [weight / (length or 1.0) for weight in weights]

    model = Weighting(weight, monotone=for_documents[0] not in _BOUNDS)
    if not model.monotone:
        of_tf, of_document = _BOUNDS[for_documents[0]]
        model.bound(lambda tf, doc, term, collection: of_tf(tf) * idf_factor(term, collection))
        model.bound_factor(of_document)
    model.query_weights(query_weights)
    if document_norm := NORMS[norm]:
        model.norm(document_norm)
        model.ranges = {"slope": (0, 1)} if "slope" in model.parameters else {}
    return model
