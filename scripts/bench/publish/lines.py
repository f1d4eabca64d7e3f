"""Which figures each line of a published table sums up."""

import re
from typing import NamedTuple

from scripts.bench.engines import OURS
from scripts.bench.publish.figures import Figure

CORPORA = {"large": "Large (synthetic)", "wikipedia": "Wikipedia", "small": "Small"}


class Line(NamedTuple):
    label: str
    section: str
    work: str = ""  # a pattern that the rows' names start with
    unit: str | None = None  # With a unit, the line gives our own figure and not the ratio.
    corpus: str | None = None  # for a table with one column of figures

    def select(self, published: list[Figure], corpus: str) -> list[Figure]:
        table = (figure for figure in published if (figure.section, figure.corpus) == (self.section, corpus))
        return [figure for figure in table if re.match(self.work, figure.work) and self.value(figure) is not None]

    def value(self, figure: Figure) -> float | None:
        return figure.lead or figure.cost if self.unit is None else figure.figures[OURS]

    def describe(self, figures: list[Figure]) -> str:
        """Give the range of the figures, and the peers that they are set against."""
        values = sorted(map(self.value, figures))
        span = "–".join(dict.fromkeys(map(_round, (values[0], values[-1]))))
        if self.unit is not None:
            return span + self.unit
        peers = dict.fromkeys(figure.peer.replace(", quantised", "-q") for figure in figures if figure.peer)
        return f"{span}× {'/'.join(peers)}".strip()


def _round(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


PEERS = [
    Line("BM25, short, k = 1000", "search", "(titles|web), k = 1000"),
    Line("BM25, long, k = 1000", "search", "long, k = 1000"),
    Line("BM25, short, k = 10", "search", "(titles|web), k = 10$"),
    Line("BM25, long, k = 10", "search", "long, k = 10$"),
    Line("BM25, one web query a call", "single", "web"),
    Line("Two-word phrases, k = 1000", "phrases", ".*k = 1000"),
    Line("Sequential dependence, k = 1000", "dependence", ".*k = 1000"),
    Line("BM25F", "bm25f"),
    Line("Building", "build", "seconds$"),
]
ASIDE = [
    Line("Building, start-up aside", "build", "seconds, start"),
    Line("Index size, with positions", "size"),
    Line("Boolean and window queries, k = 1000", "boolean", ".*k = 1000"),
    Line("The same at k = 10", "boolean", ".*k = 10$"),
]
STRUCTURE = [
    Line("`--position ip`", "structure", "ip,"),
    Line("`--proximity sentence`", "structure", "sentence proximity"),
    Line("`--phrases`", "structure", "phrases, long"),
    Line("Those three, beside exact PISA", "structure", "phrases, ip and"),
    Line("`--field-weights`", "structure", "field weights"),
    Line("`bm25tp`, beside Lucene", "hooks", "BM25TP"),
    Line("Best paragraph, beside Lucene", "hooks", "best paragraph"),
]
COSTS = [
    Line("BM25, short, k = 1000", "search", "(titles|web), k = 1000", " ms"),
    Line("BM25, long, k = 1000", "search", "long, k = 1000", " ms"),
    Line("`testbed run`, 50 topics", "command", "50 queries", " s"),
    Line("Building", "build", "seconds$", " s"),
    Line("Building, peak memory a process", "build", "peak", " MiB"),
    Line("Index size over text", "size", unit="%"),
    Line("Other models, over BM25", "models", "(?!a user's)"),
    Line("Your own BM25, over the built-in", "models", "a user's"),
    Line("Your own `ip` or BM25TP, over the built-in", "hooks", "a user's"),
    Line("A prior, over BM25", "hooks", "a prior"),
    Line("A filter, over BM25", "hooks", "a filter"),
    Line("Ten features, over one rescoring", "features"),
    Line("Building with `ranks=2`, over one", "ranks", "building"),
    Line("Searching with `ranks=2`, over one", "ranks", "web|long"),
    Line("A command, over start-up and Python", "interfaces"),
]
OTHER = [
    Line("`--model impact`", "impact", ".* documents", corpus="large"),
    Line("`--dense`, exact", "dense", corpus="small"),
    Line("`embed` with MiniLM, on the small corpus", "embed", corpus="small"),
    Line("`--rescore` with a cross-encoder, on the small corpus", "cross_encoder", corpus="small"),
    Line("`fuse`", "fuse", corpus="small"),
    Line("RM3, over its two searches", "feedback", "RM3", corpus="large"),
    Line("`--preset best`, a long query", "feedback", "--preset best", " ms", "large"),
    Line("A 100-point sweep, over 100 runs", "sweep", corpus="large"),
    Line("`route train`, 50 topics", "routing", "training, seconds", " s", "large"),
    Line("`route apply`, 1,000 profiles, over indexing", "stream", ".*seconds", corpus="large"),
    Line("Delivering a lone document", "stream", ".*lone", " ms", "large"),
    Line("`cluster`", "clustering", "851,740 documents, seconds", " s", "large"),
    Line("Building from JSON Lines, gzip or Cyrillic, over SGML", "formats", "JSON|gzip|non", corpus="large"),
    Line("The same from Parquet, XML or WARC", "formats", "Parquet|XML|WARC", corpus="large"),
    Line("Adding 1%, over building", "changes", "adding", "%", "large"),
    Line("Searching after 100 adds and deleting 10%, over a fresh index", "changes", "search after", "×", "large"),
    Line("Efficiency lost on two MPI processes: building", "scaling", "build", "%", "large"),
    Line("The same for 100 long queries", "scaling", "long queries, search:", "%", "large"),
    Line("The same, with writing their run", "scaling", "long queries, search.write", "%", "large"),
    Line("The same with RM3", "scaling", "RM3", "%", "large"),
    Line("What two independent processes lose on this machine", "scaling", "independent", "%", "large"),
    Line("Error in the bytes that `scale` counts", "scaling", "traffic", "%", "large"),
    Line("`testbed run`, 50 topics, on the huge corpus", "command", "50 queries", " s", "huge"),
    Line("Each of eleven commands on two processes", "growth", unit=" s", corpus="large"),
    Line("The same on the huge corpus", "growth", unit=" s", corpus="huge"),
    Line("`make demo` with nothing compiled", "command", "first use", " s", "small"),
]
TABLES = {"peers": PEERS + ASIDE, "structure": STRUCTURE, "costs": COSTS, "other": OTHER}
