"""An index as a PyTerrier transformer. It needs no Java."""

from typing import Any

import numpy as np
import pandas
import pyterrier

from testbed.api.index import Index
from testbed.api.settings import Settings, settings_from
from testbed.formats.topics import topic_id
from testbed.models.interface import Weighting
from testbed.models.registry import find_model

_RESULT_COLUMNS = ["docno", "score", "rank"]


class Retriever(pyterrier.Transformer):
    """Retrieves for a frame of queries, and re-ranks a frame of results. The keywords are those of `Index.run`.

    >>> bm25 = Retriever("partitions/news", model="bm25:k1=0.9", k=100)
    >>> pyterrier.Experiment([bm25, bm25 >> Retriever("partitions/news", model="sdm")], topics, qrels, ["map"])
    """

    def __init__(self, index: Any, **settings: Any) -> None:
        settings_from(settings)
        self.index = index if isinstance(index, Index) else Index(index)
        self.settings = settings

    def __repr__(self) -> str:
        return f"testbed({', '.join(f'{name}={value}' for name, value in ({'model': 'bm25'} | self.settings).items())})"

    def transform(self, frame: pandas.DataFrame) -> pandas.DataFrame:
        pyterrier.validate.columns(frame, includes=["qid", "query"])
        if frame.empty:
            return pandas.DataFrame(columns=self.transform_outputs(list(frame.columns)))
        frame = frame.drop(columns=["score", "rank"], errors="ignore").reset_index(drop=True)
        return self._rerank(frame) if "docno" in frame.columns else self._retrieve(frame)

    def transform_outputs(self, columns: list[str]) -> list[str]:
        pyterrier.validate.columns(columns, includes=["qid", "query"])
        kept = [name for name in columns if name not in ("score", "rank")]
        return kept + [name for name in _RESULT_COLUMNS if name not in kept]

    def _retrieve(self, queries: pandas.DataFrame) -> pandas.DataFrame:
        run = self.index.run(queries[["qid", "query"]], **self.settings)
        found = run.to_frame()
        rows = queries.take(np.repeat(np.arange(len(queries)), np.diff(run.offsets))).reset_index(drop=True)
        ranks = found["rank"] - 1 + pyterrier.model.FIRST_RANK
        return rows.assign(docno=found["docno"], score=found["score"].astype(float), rank=ranks)

    def _rerank(self, results: pandas.DataFrame) -> pandas.DataFrame:
        """Every row comes back. One that the query does not match scores below all those that it does."""
        keys = pandas.DataFrame({"qid": results["qid"].map(topic_id), "docno": results["docno"].astype(str)})
        settings = {"rerank": keys.drop_duplicates().assign(score=0.0), "k": int(keys["qid"].value_counts().max())}
        run = self.index.run(results[["qid", "query"]].drop_duplicates(), **self.settings | settings)
        found = keys.merge(run.to_frame().astype({"qid": str, "docno": str}), "left", ["qid", "docno"])
        lowest = found.groupby("qid")["score"].transform("min")
        scores = found["score"].astype(float).fillna((lowest - 1).where(lowest <= 0, 0.0))
        order = np.lexsort([found["rank"].fillna(len(found) + 1), pandas.factorize(keys["qid"])[0]])
        ranked = results.assign(score=scores).take(order).reset_index(drop=True)
        return ranked.assign(rank=ranked.groupby("qid").cumcount() + pyterrier.model.FIRST_RANK)

    def _model(self) -> Weighting:
        return find_model(settings_from(self.settings).model)

    def get_parameter(self, name: str) -> Any:
        """A setting, or a parameter of the model such as k1. `pyterrier.GridSearch` calls this and the next."""
        if name in Settings._fields:
            return getattr(settings_from(self.settings), name)
        parameters = self._model().parameters
        return parameters[name] if name in parameters else super().get_parameter(name)

    def set_parameter(self, name: str, value: Any) -> None:
        self.settings |= {name: value} if name in Settings._fields else {"model": self._model().using(**{name: value})}
