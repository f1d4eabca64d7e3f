"""The reader turns the user's paths or dicts into one rank's batches."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from testbed.errors import UserError
from testbed.formats.datasets import is_dataset
from testbed.formats.documents import limits
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import PAUSE, build_batches, join_small
from testbed.formats.documents.ciff.format import Ciff
from testbed.formats.documents.datasets import dataset_documents
from testbed.formats.documents.docnos import DocnoRule
from testbed.formats.documents.fields import FieldChoice, parse_fields, plain_name
from testbed.formats.documents.format import Format, ReadingContext, Remark
from testbed.formats.documents.listing import Listing, Portion
from testbed.formats.documents.mappings import MappingReader
from testbed.formats.documents.recognition import Recogniser
from testbed.formats.documents.report import ReadReport
from testbed.formats.documents.sources import Share, SourceFile, list_files, refuse_pipes, shares_of
from testbed.formats.documents.stream import Chunk, TextStream, locate, open_text
from testbed.formats.documents.values import ValueFinder
from testbed.formats.documents.vectors import convert_cells, starts_with_vector, take_vectors
from testbed.formats.files import Decoding
from testbed.formats.frames import is_frame
from testbed.formats.malformed import Malformed
from testbed.formats.tables import find_dialect
from testbed.formats.term_weights import VECTOR_KEYS, is_vector
from testbed.inputs import PathLike
from testbed.machine.crew import SMALLEST_CREW, Crew
from testbed.machine.world import world

Sources = PathLike | Iterable[PathLike] | Iterable[Mapping[str, Any]]
_SPACE = re.compile(rb"[\0- ]")
_TURNS_A_RANK = 8  # A shared file is cut into this many batches or more, so that a small one is shared evenly too.
# Dealing CIFF takes five times as long as scanning it, so it waits until so many readers would crowd the file system.
_SMALLEST_CIFF_CREW = 64


class DocumentReader:
    """All the input is source 0, so that small files can share a batch: a place tells the file as well."""

    def __init__(
        self,
        sources: Sources,
        *,
        format: str | None = None,
        fields: str | Iterable[str] | None = None,
        docno: str | None = None,
        delimiter: str | None = None,
        quoting: str | None = None,
        decoding: Decoding = Decoding(),  # noqa: B008 (it is immutable)
        earlier_docno: str | None = None,
        legacy: bool = False,
        vectors: bool | None = None,
        batch_bytes: int = 4 << 20,
    ) -> None:
        """`earlier_docno` is the key that the index was built with, and `legacy` tells whether 0.1.0 built it.

        `vectors` tells whether it holds term vectors. For a new index, the first document decides.
        """
        decoding.codec()
        find_dialect("", delimiter, quoting)  # A mistake in these options is refused even if there is no table.
        self.report = ReadReport(wanted=parse_fields(fields))
        self.total_bytes = self.bytes_done = 0  # These count stored bytes. `batches` sets the total.
        self._decoding, self._batch_bytes = decoding, batch_bytes
        self._scratch: PathLike | None = None
        self._crew: Crew | None = None
        self._is_dealing, self._dealt_bytes = False, 0
        rule = DocnoRule(plain_name(docno or earlier_docno or "") or None, bool(docno), passages=not legacy)
        self._has_vectors = True if vectors is None and str(format).lower() == "vectors" else vectors
        wanted = self.report.wanted
        self.report.matched |= (named := set(wanted).intersection(VECTOR_KEYS))
        reads_vectors = bool(self._has_vectors or named or not (wanted or legacy))
        self._context = ReadingContext(wanted, rule, delimiter, quoting, legacy, self.report, {}, reads_vectors)
        self._choice, self._values = FieldChoice(self._context), ValueFinder(self.report)
        sources, self._shares = sources if isinstance(sources, Portion) else (sources, 1)
        self._listing, self._documents = _files_or_documents(sources)
        self._files = self._listing.files
        self._recogniser = Recogniser(self._files, format, decoding, delimiter is not None, self._listing.samples)

    def _file(self, number: int) -> SourceFile:
        return self._files[number - self._listing.first]

    @contextmanager
    def dealing(self) -> Iterator[None]:
        """Let one rank read for many what can only be read from its start. Otherwise each of them reads it through.

        All ranks enter this first thing in a local section, and read all their `batches` within it.
        """
        self._is_dealing = self._shares <= world().size
        self._crew = Crew(self._listing.crew) if self._is_dealing and self._listing.crew else None
        try:
            yield
        finally:
            if self._crew:
                self._crew.leave()

    def batches(self, rank: int, size: int, scratch: PathLike | None = None) -> Iterator[DocumentBatch]:
        """Yield this rank's share. Over all ranks, every document comes exactly once. Any spill goes to `scratch`."""
        size, self._scratch = max(size, self._shares), scratch
        if self._documents is not None:
            return self._check_batches(self._read_documents(self._documents, rank, size), 0)
        if size > 1:
            refuse_pipes(self._files)
        shares = shares_of(self._files, rank, size) if self._listing.shares is None else self._listing.shares
        if not any(file.is_pipe for file in self._files):
            self.total_bytes = sum(share.stop - share.start for share in shares)
        by_file = (self._check_batches(self._read(share), share.number << limits.OFFSET_BITS) for share in shares)
        return join_small(chain.from_iterable(by_file), self._batch_bytes)

    def describe(self, source: int, place: int) -> str:
        """Say where a document starts, for a message. This reads its file again."""
        if self._documents is not None:
            return f"document {place + 1}"
        number, offset = divmod(int(place), 1 << limits.OFFSET_BITS)
        return locate(self._file(number).path, self._decoding, offset)

    def file_given_twice(self, one: int, other: int) -> str | None:
        """Return the path of the second place's file, if the first place is in an earlier reading of that file."""
        numbers = {one >> limits.OFFSET_BITS, other >> limits.OFFSET_BITS}
        paths = [self._file(number).path for number in sorted(numbers) if len(numbers) > 1]
        return paths[1] if paths and Path(paths[0]).samefile(paths[1]) else None

    def _check_batches(self, batches: Iterator[DocumentBatch], base: int) -> Iterator[DocumentBatch]:
        try:
            for batch in batches:
                if batch is PAUSE:
                    yield batch
                elif batch.docnos:
                    _check_docnos(batch, self._context.docno)
                    if self._has_vectors is None:
                        self._has_vectors = starts_with_vector(batch)
                    batch = take_vectors(batch, self._has_vectors)
                    self.report.documents += len(batch.docnos)
                    self.report.vectors += len(batch.docnos) * self._has_vectors
                    yield self._choice.apply(self._values.apply(batch, base))._replace(places=batch.places + base)
        except Malformed as fault:
            raise UserError(f"{self.describe(0, base + fault.offset)}: {fault}") from None

    def _open(self, file: SourceFile) -> AbstractContextManager[TextStream]:
        return open_text(file.path, self._decoding)

    def _read(self, share: Share) -> Iterator[DocumentBatch]:
        file, done_before, self._dealt_bytes = self._file(share.number), self.bytes_done, 0
        found: type[Format] | str | None = self._recogniser.reason_to_skip(file)
        if not found:
            with self._open(file) as stream:
                found = self._recogniser.format_of(file, stream)
                if not isinstance(found, str):
                    format = found(stream, file.name, self._context)
                    for batch in self._my_batches(format, share):
                        self.bytes_done = done_before + _progress(format, share, self._dealt_bytes)
                        yield batch
                    self._keep_remarks(format.remarks, share.number << limits.OFFSET_BITS)
        if isinstance(found, str):
            self.report.skipped[file.path] = found
        self.bytes_done = done_before + share.stop - share.start

    def _my_batches(self, format: Format, share: Share) -> Iterator[DocumentBatch]:
        stream, boundary, size = format.stream, format.boundary, self._batch_bytes
        turn_size = min(size, share.length // _TURNS_A_RANK)
        is_stream = format.sequential or (boundary and not stream.seekable)
        is_stream = is_stream or (isinstance(format, Ciff) and len(share.crew) >= _SMALLEST_CIFF_CREW)
        if is_stream and share.crew and self._is_dealing:
            if world().rank in share.crew:
                yield from self._deal(format, min(size, share.length // len(share.crew)))
        elif isinstance(format, Ciff):
            yield from format.read(size, share, self._scratch)
        elif _can_split(format):
            stop = share.stop if share.stop < share.length else None
            yield from map(format.parse, stream.chunks(boundary, size, share.start, stop))
        elif share.is_large and boundary:
            chunks = enumerate(stream.chunks(boundary, turn_size))
            yield from (format.parse(chunk) for turn, chunk in chunks if share.takes(turn))
        elif share.is_large and format.sequential:
            yield from (batch for turn, batch in enumerate(format.read(turn_size)) if share.takes(turn))
            if not share.takes(0):
                format.remarks.clear()
        elif share.takes(0):
            yield from format.read(size)

    def _deal(self, format: Format, size: int) -> Iterator[DocumentBatch]:
        """The dealer parses only what cannot be cut into records otherwise."""
        assert self._crew
        items: Iterable[Any]
        if isinstance(format, Ciff):
            items = format.read_to_deal(self._batch_bytes, self._scratch)
        else:
            items = format.stream.chunks(format.boundary, size) if format.boundary else format.read(size)
        for done, item in self._crew.share((format.stream.stored_bytes_read(), item) for item in items):
            self._dealt_bytes = done
            yield format.parse(item) if isinstance(item, Chunk) else item

    def _read_documents(self, documents: Iterator[Any], rank: int, size: int) -> Iterator[DocumentBatch]:
        """Unless they are dealt, the ranks take the documents in turn. A document's place is its position."""
        remarks: list[Remark] = []
        if min(size, world().size) > 1 and world().kept is None and not self._crew:
            documents = self._note_given(documents)
        mine = enumerate(documents) if self._crew else islice(enumerate(documents), rank, None, size)
        batches = build_batches(MappingReader(self._context, remarks).read_all(mine), self._batch_bytes)
        yield from self._crew.share(batches) if self._crew else batches
        self._keep_remarks(remarks, 0)

    def _note_given(self, documents: Iterator[Any]) -> Iterator[Any]:
        """Each rank of a launcher has its own copy of the documents. Note enough to tell that the copies differ."""
        count, first = 0, None
        for count, document in enumerate(documents, 1):
            first = first or MappingReader(self._context, []).read(count - 1, document)
            yield document
        self.report.given.add((count, first[0] if first else b""))

    def _keep_remarks(self, remarks: list[Remark], base: int) -> None:
        """Finding a line reads the file again. So only the first is found, and with ranks only by `locate_remarks`."""
        for what, times, offset in remarks:
            where = "" if what in self.report.remarks or world().size > 1 else self.describe(0, base + offset)
            self.report.remark(what, times, base + offset, where)

    def locate_remarks(self, report: ReadReport) -> None:
        """Complete the report of all ranks. All ranks call this."""
        remarks = report.remarks.items()
        report.remarks = world().on_root(
            lambda: {what: (times, place, where or self.describe(0, place)) for what, (times, place, where) in remarks}
        )


def _can_split(format: Format) -> bool:
    return format.stream.seekable and format.boundary is not None


def _progress(format: Format, share: Share, dealt: int) -> int:
    stored, mine = dealt or format.stream.stored_bytes_read(), share.stop - share.start
    return min(mine, max(stored - share.start, 0) if _can_split(format) else stored * mine // share.length)


def _files_or_documents(sources: Any) -> tuple[Listing, Iterator[Any] | None]:
    if isinstance(sources, Listing):
        return sources, None
    if isinstance(sources, str | os.PathLike):
        sources = [sources]
    if is_frame(sources):  # Iterating over a data frame would give its columns' names.
        rows = (dict(zip(sources.columns, row, strict=True)) for row in sources.itertuples(index=False))
        keys = [key for key in VECTOR_KEYS if key in sources.columns and any(map(is_vector, sources[key]))]
        return Listing([]), convert_cells(rows, keys)
    if isinstance(sources, Mapping) or not isinstance(sources, Iterable):
        raise UserError(f'give paths or a list of {{"docno": ..., "text": ...}}, not a {type(sources).__name__}')
    rest = iter(sources)
    first = list(islice(rest, 1))
    if first and isinstance(first[0], str | os.PathLike):
        paths = [*first, *rest]
        if any(map(is_dataset, paths)):
            crew = range(world().size if world().size >= SMALLEST_CREW else 0)
            return Listing([], crew=crew), dataset_documents(paths)
        return Listing(list_files(paths)), None
    return Listing([]), chain(first, rest)


def _check_docnos(batch: DocumentBatch, rule: DocnoRule) -> None:
    docnos = batch.docnos
    if all(docnos) and max(map(len, docnos)) <= limits.LONGEST_DOCNO and not _SPACE.search(b"".join(docnos)):
        return
    for docno, place in zip(docnos, batch.places.tolist(), strict=True):
        shown = repr(docno[:60].decode(errors="ignore"))
        if not docno:
            key = rule.key if rule.required else "docno"
            raise Malformed(place, f"this document has no {key}. Give it one, or name another key with --docno.")
        if len(docno) > limits.LONGEST_DOCNO:
            raise Malformed(place, f"the docno {shown}... is longer than the limit of {limits.LONGEST_DOCNO:,} bytes.")
        if found := _SPACE.search(docno):
            what = "a space" if found[0].isspace() else "a control character"
            raise Malformed(place, f"the docno {shown} has {what} in it, which a run file cannot hold. Use _ instead.")
