"""`Retriever` makes an index a PyTerrier transformer. It needs no Java."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas
import pyterrier

from testbed.api.index import Index
from testbed.errors import UserError, notes, some_of
from testbed.experiments.sweep.points import options_at
from testbed.formats.ids import topic_id
from testbed.models.registry import find_model
from testbed.pipeline.option import options_of
from testbed.pipeline.settings import SETTINGS, build_pipeline
from testbed.pipeline.stage import stage_name
from testbed.query.tree import IndexTerm
from testbed.reader.terms import held_terms

_RESULT_COLUMNS = ["docno", "score", "rank"]
_ANALYSED = "applypipeline:off"  # Terrier's query expansion puts this before its weighted terms.
_MATCH_OPERATOR = re.compile(r"#(?:combine|syn|band|base64|prefix|fuzzy|tag|(?:uw|ow)?\d+)(?::[^\s(]*)?\(")


class Retriever(pyterrier.Transformer):
    """Retrieve for a frame of queries, or re-rank a frame of results. The keywords are those of `Index.run`.

    Ranks count from 0, as PyTerrier's do. Results are all re-ranked, whatever `k` is, and need a `docno`. They are
    scored from the index and not from a `text` column. A query that Terrier's expansion wrote is read as weighted
    terms, and operators such as #combine are refused.

    >>> bm25 = Retriever("partitions/news", model="bm25:k1=0.9", k=100)
    >>> pyterrier.Experiment([bm25, bm25 >> Retriever("partitions/news", model="sdm")], topics, qrels, ["map"])
    """

    def __init__(self, index: Any, **settings: Any) -> None:
        build_pipeline(settings)
        self.index = index if isinstance(index, Index) else Index(index)
        self.settings = settings

    def __repr__(self) -> str:
        settings = self.settings if self.settings.get("dense") else {"model": "bm25"} | self.settings
        return f"testbed({', '.join(f'{name}={value}' for name, value in settings.items())})"

    def transform(self, frame: pandas.DataFrame) -> pandas.DataFrame:
        columns = self.transform_outputs(list(frame.columns))
        if frame.empty:
            return pandas.DataFrame(columns=columns)
        frame = frame.drop(columns=["score", "rank"], errors="ignore").reset_index(drop=True)
        return self._rerank(frame) if "docno" in frame.columns else self._retrieve(frame)

    def transform_outputs(self, columns: list[str]) -> list[str]:
        with pyterrier.validate.any(columns) as accept:
            for query in ("query", "query_toks"):
                accept.columns(includes=["qid", query], excludes=["docid", "docno"])
                accept.columns(includes=["qid", query, "docno"])  # A docid alone is a number in another engine's index.
        kept = [name for name in columns if name not in ("score", "rank")]
        return kept + [name for name in _RESULT_COLUMNS if name not in kept]

    def _search(self, queries: pandas.DataFrame, **settings: Any) -> pandas.DataFrame:
        """Return docno, score and rank, indexed by the row of `queries` that found each result."""
        if len(repeated := queries["qid"][queries["qid"].map(topic_id).duplicated()]):
            raise UserError(f"the frame has more than one query for qid {some_of(repeated.astype(str))}; keep one")
        asked = list(map(_query_of, queries.to_dict("records")))
        if terms := {term for query in asked if isinstance(query, Mapping) for term in query}:
            self._note_unanalysed(terms)
        if "query_vec" in queries.columns and any(stage.uses_vectors for stage in build_pipeline(self.settings).stages):
            settings["topic_vectors"] = dict(zip(queries["qid"], queries["query_vec"], strict=True))
        run = self.index.run(dict(zip(queries["qid"].astype(str), asked, strict=True)), **self.settings | settings)
        found = run.to_frame()[_RESULT_COLUMNS].set_axis(queries.index.repeat(np.diff(run.offsets)))
        return found.astype({"docno": str, "score": float})

    def _note_unanalysed(self, terms: set[str]) -> None:
        """Warn of a term that matches nothing only because it is not spelt as the index spells it."""
        corpus = self.index.snapshot.corpus(self.settings.get("case"), self.settings.get("stem"))
        words = sorted(filter(str.isalpha, terms))
        analysed = dict(zip(words, corpus.analysis.terms(words), strict=True))
        held = held_terms(corpus, [*analysed, *analysed.values()])
        missed = [word for word, term in analysed.items() if term in held and word not in held]
        if missed:
            notes.warning(
                f"Weighted terms are matched exactly, and the index lacks {some_of(missed)}. "
                f"It spells {missed[0]} as {analysed[missed[0]]}."
            )

    def _retrieve(self, queries: pandas.DataFrame) -> pandas.DataFrame:
        found = self._search(queries)
        found["rank"] += pyterrier.model.FIRST_RANK - 1
        parts = [queries.take(found.index), found]
        return pandas.concat([part.reset_index(drop=True) for part in parts], axis=1)

    def _rerank(self, results: pandas.DataFrame) -> pandas.DataFrame:
        """Return every row. A document that the query does not match scores below all those that it does."""
        keys = pandas.DataFrame({"qid": results["qid"].map(topic_id), "docno": results["docno"].astype(str)})
        queries = _queries_of(results)
        candidates = keys.drop_duplicates().assign(score=0.0)
        scored = self._search(queries, rerank=candidates, k=int(keys["qid"].value_counts().max()))
        found = keys.merge(scored.assign(qid=queries["qid"].map(topic_id)), "left", ["qid", "docno"])
        lowest = found.groupby("qid")["score"].transform("min")
        scores = found["score"].fillna((lowest - 1).where(lowest <= 0, 0.0))
        order = np.lexsort([found["rank"].fillna(len(found) + 1), pandas.factorize(keys["qid"])[0]])
        if self.settings.get("exclude_self"):
            order = order[(results["qid"].astype(str) != keys["docno"]).to_numpy()[order]]
        ranked = results.assign(score=scores).take(order).reset_index(drop=True)
        return ranked.assign(rank=ranked.groupby("qid").cumcount() + pyterrier.model.FIRST_RANK)

    def get_parameter(self, name: str) -> Any:
        """Return a setting, a parameter of the model such as k1, or `Stage.option`. `GridSearch` calls this."""
        stages, _, settings = build_pipeline(self.settings)
        owner, _, field = name.rpartition(".")
        for stage in stages:
            if stage_name(stage) == stage_name(owner) and field in options_of(type(stage)):
                return getattr(stage, field)
        if name in SETTINGS:
            return settings.get(name)
        parameters = find_model(settings.get("model") or "bm25").parameters
        return parameters[name] if name in parameters else super().get_parameter(name)

    def set_parameter(self, name: str, value: Any) -> None:
        self.get_parameter(name)  # This refuses an unknown name.
        self.settings = options_at({name: value}, self.settings)


def _queries_of(results: pandas.DataFrame) -> pandas.DataFrame:
    """Return a row for each query. PyTerrier allows the query to be missing from all but one of its results."""
    columns = [name for name in ("query", "query_toks") if name in results.columns]
    texts = results.groupby("qid", sort=False)["query"].nunique() if columns == ["query"] else pandas.Series()
    if len(several := texts.index[texts > 1]):
        raise UserError(f"the results of qid {some_of(several.astype(str))} have different queries; give each one")
    return results.groupby("qid", sort=False, as_index=False)[
        [*columns, *results.columns.intersection(["query_vec"])]
    ].first()


def _query_of(row: dict[str, Any]) -> str | Mapping[str, float]:
    """Return a row's weighted terms if it has any, and else its text. As in Terrier, `query_toks` comes first."""
    terms, text = row.get("query_toks"), row.get("query")
    if isinstance(terms, Mapping):
        return {IndexTerm(term): _weight(weight, row) for term, weight in terms.items()}
    if not (pandas.api.types.is_scalar(terms) and pandas.isna(terms)):
        raise UserError(f"qid {row['qid']}: query_toks must map each term to its weight, not be {terms!r:.60}")
    if not isinstance(text, str):
        raise UserError(f"qid {row['qid']} has no query; give it text, or weighted terms in query_toks")
    if operator := _MATCH_OPERATOR.search(text):
        raise UserError(
            f"qid {row['qid']}: {operator[0]} is in Terrier's query language. Give weighted terms in query_toks, "
            "or use the test-bed's own language with syntax=True."
        )
    if _ANALYSED not in text:
        return text
    weights: dict[str, float] = {}
    for term, _, weight in (word.partition("^") for word in text.replace(_ANALYSED, " ").split()):
        weights[IndexTerm(term)] = weights.get(term, 0.0) + _weight(weight or 1, row)
    return weights


def _weight(value: Any, row: dict[str, Any]) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise UserError(f"qid {row['qid']}: a term's weight must be a number, not {value!r:.60}") from None
