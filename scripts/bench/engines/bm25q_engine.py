"""bm25q, which loads the index of bm25s and adds 8-bit weights. Its scores are approximate."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import bm25q

from scripts.bench.engines.base import Search
from scripts.bench.engines.bm25s_engine import Bm25s
from scripts.bench.queries import Batch


class Bm25q(Bm25s):
    distribution = "bm25q"
    library: ClassVar[Any] = bm25q

    def searches(self, batch: Batch, k: int) -> Iterator[Search]:
        # It quantises the index at the first call, which is the warm-up.
        for quantize in (True, "adaptive"):
            yield Search("bm25q", partial(self.retrieve, k, quantize=quantize), self.top_docnos, f"{quantize=}")


ENGINE = Bm25q
