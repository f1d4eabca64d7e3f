"""tantivy, with positions and English stemming. Its BM25 is fixed at k1 = 1.2 and b = 0.75."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar

import tantivy

from scripts.bench.documents import read_texts
from scripts.bench.engines.base import BUILD_THREADS, DEPTH, Engine, Search
from scripts.bench.queries import WINDOW, Batch, Form

HEAP_BYTES = 1_000_000_000


class Tantivy(Engine):
    distribution = "tantivy"
    templates: ClassVar = {
        Form.PHRASE: '"{} {}"',
        Form.AND: "+{} +{}",
        Form.AND_NOT: "+{} -{}",
        # Slop counts the words between, and a swap costs two: the reverse order reaches two positions less far.
        Form.NEAR: f'"{{}} {{}}"~{WINDOW - 1}',
    }
    forms: ClassVar = {Form.RANKED, *templates}

    def __init__(self, index: Path) -> None:
        self.index = tantivy.Index.open(str(index))
        self.searcher = self.index.searcher()

    def searches(self, batch: Batch, k: int) -> Iterator[Search]:
        yield Search("tantivy", partial(self.retrieve, k), self.top_docnos)

    def retrieve(self, k: int, texts: list[str]) -> list[tantivy.SearchResult]:
        # Counting the matches, which is the default, would switch its pruning off.
        return [self.searcher.search(self.index.parse_query(text, ["text"]), k, count=False) for text in texts]

    def top_docnos(self, results: list[tantivy.SearchResult], query: int) -> list[str]:
        return [self.searcher.doc(address)["docno"][0].decode() for _, address in results[query].hits[:DEPTH]]


def build(source: Path, index: Path) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_bytes_field("docno", stored=True)
    schema.add_text_field("text", tokenizer_name="en_stem", index_option="position")
    index.mkdir()
    writer = tantivy.Index(schema.build(), str(index)).writer(HEAP_BYTES, BUILD_THREADS)
    for docno, text in read_texts(source):
        document = tantivy.Document()
        document.add_bytes("docno", docno.encode())
        document.add_text("text", text)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


ENGINE = Tantivy

if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
