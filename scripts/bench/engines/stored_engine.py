"""The test-bed on an index that also stores the text, from which `search` takes a sentence for each result."""

from pathlib import Path

from scripts.bench.engines.testbed_engine import Testbed


class Stored(Testbed):
    @classmethod
    def build_command(cls, source: Path, index: Path) -> list[str]:
        return [*super().build_command(source, index), "--store-text"]


ENGINE = Stored
