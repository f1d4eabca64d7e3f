"""A file's content and name show its format, or that it holds no documents. Every rank comes to the same answers.

A file is one plain document only if its name says so, or --format does. A folder does not change that.
"""

import re
from bisect import bisect
from functools import cache
from itertools import accumulate

from testbed.errors import UserError
from testbed.formats.documents.ciff.format import Ciff
from testbed.formats.documents.format import Format
from testbed.formats.documents.json_lines import JsonLines
from testbed.formats.documents.parquet import Parquet
from testbed.formats.documents.plain_text import PlainText
from testbed.formats.documents.sgml.format import Sgml
from testbed.formats.documents.smart import Smart
from testbed.formats.documents.sources import SourceFile
from testbed.formats.documents.stream import Chunk, TextStream, open_text
from testbed.formats.documents.table import QuotedTableFormat, TableFormat
from testbed.formats.documents.warc import Warc
from testbed.formats.documents.web_page import WebPage
from testbed.formats.documents.xml_file import Xml
from testbed.formats.files import Decoding

FORMATS: dict[str, type[Format]] = {
    "trec": Sgml,
    "smart": Smart,
    "jsonl": JsonLines,
    "vectors": JsonLines,
    "ciff": Ciff,
    "tsv": TableFormat,
    "csv": QuotedTableFormat,
    "parquet": Parquet,
    "warc": Warc,
    "xml": Xml,
    "html": WebPage,
    "text": PlainText,
}
_OTHER_SUFFIXES = {
    "trec": "sgml sgm trecweb trectext",
    "jsonl": "json ndjson",
    "warc": "wet",
    "xml": "nxml",
    "html": "htm xhtml xhtm",
    "text": "txt md markdown rst",
}
_BY_SUFFIX = FORMATS | {suffix: FORMATS[name] for name, more in _OTHER_SUFFIXES.items() for suffix in more.split()}
_WHOLE_FILES, _BINARY = (PlainText, WebPage), (Parquet, Warc, Ciff)
_TREC_IDS = re.compile(rb"<docno[\s>]|<(?:doc|reuters)\s[^<>]*(?:id|docno)\s*=", re.IGNORECASE)
_ABOUT_THE_DATA = re.compile(r"read[-_.]?me.*|.*\.(?:readme|dtd)|(?:licen[cs]e|copying)(?:\.txt|\.md)?", re.IGNORECASE)
_CODE = re.compile(r".*\.(?:s?css|m?js|py|sh|bat|svg|xsd|xslt?)|(?:gnu)?makefile|dockerfile", re.IGNORECASE)
_TOPICS_OR_QRELS = re.compile(r"(?:.*/)?(?:(?:queries|query|topics|qrels)\b.*|.*\.(?:qry|rel|qrels))", re.IGNORECASE)
_SAMPLES = 9
Samples = dict[str | None, list[SourceFile]]


def _format_by_name(file: SourceFile) -> type[Format] | None:
    return _BY_SUFFIX.get(file.base.rpartition(".")[2].lower()) if "." in file.base else None


def _recognise(file: SourceFile, stream: TextStream) -> type[Format] | None:
    """Return the format that a file's content shows, or else the one that its name gives."""
    named = FORMATS[stream.binary_format] if stream.binary_format else _format_by_name(file)
    if named in _BINARY:
        return named
    head = stream.read_head()
    if named in (TableFormat, QuotedTableFormat) or (named is Xml and not _TREC_IDS.search(head)):
        return named
    # 20 Newsgroups and mail folders name each message by a number.
    if re.fullmatch(r"\d[\d.]*", file.base) and not file.is_pipe and not head.lstrip().startswith(b"<"):
        named = PlainText
    candidates: list[type[Format]] = [JsonLines, Smart, Sgml, *([] if named else [WebPage, Xml])]
    if not (file.folder and named):  # Prose can look like a table, so in a folder a text file's name decides.
        candidates.append(TableFormat)
    return next((candidate for candidate in candidates if candidate.recognises(head)), named)


def _is_binary(head: bytes, text_expected: bool) -> bool:
    """Text may have a stray NUL, but not the many of UTF-16 or of a tar archive's header."""
    return head.count(0, 0, 512) > len(head[:512]) // 8 if text_expected else 0 in head


def _evenly_spaced(group: list[SourceFile]) -> list[SourceFile]:
    ends = list(accumulate(file.size for file in group))
    return [group[bisect(ends, ends[-1] * (2 * at + 1) // (2 * _SAMPLES))] for at in range(_SAMPLES if group else 0)]


def sample_folders(files: list[SourceFile]) -> Samples:
    """Return the files at evenly spaced bytes of each folder. The files named singly have the folder None."""
    groups: Samples = {file.folder: [] for file in files}
    for file in files:
        if file.size and not (file.is_pipe or _ABOUT_THE_DATA.fullmatch(file.base) or _CODE.fullmatch(file.base)):
            groups[file.folder].append(file)
    return {folder: _evenly_spaced(group) for folder, group in groups.items()}


class Recogniser:
    def __init__(
        self,
        files: list[SourceFile],
        forced: str | None,
        decoding: Decoding,
        has_delimiter: bool,
        samples: Samples | None,
    ) -> None:
        """If these are only some of the files, `samples` has a sample of the whole of each of their folders."""
        if forced is not None and forced.lower() not in _BY_SUFFIX:
            raise UserError(f"unknown format {forced!r}; --format takes {', '.join(FORMATS)}")
        self._files, self._decoding, self._has_delimiter = files, decoding, has_delimiter
        self._forced = _BY_SUFFIX[forced.lower()] if forced else None
        self._samples = samples
        self._is_alone = samples is None and len(files) == 1 and files[0].folder is None
        self._holds_records = cache(self._sample_folder)

    def named_format(self, file: SourceFile) -> type[Format] | None:
        return self._forced or _format_by_name(file)

    def reason_to_skip(self, file: SourceFile) -> str | None:
        """Return a reason that the file's name gives. Source code may be the collection, if --format says so."""
        if self._is_alone:
            return None
        if file.folder and file.base.startswith("."):
            return "hidden"
        if _ABOUT_THE_DATA.fullmatch(file.base):
            return "about the data"
        if _CODE.fullmatch(file.base) and self._forced not in (PlainText, Xml):
            return "code, styles or drawings"
        if file.folder and _TOPICS_OR_QRELS.fullmatch(file.name):
            may_be_a_document = self.named_format(file) in _WHOLE_FILES
            if not may_be_a_document or (not self._forced and self._holds_records(file.folder)):
                return "topics or judgments"
        return None

    def _sample_folder(self, folder: str | None) -> bool:
        """Tell whether most bytes of a folder, or of the files named singly, are in files of records."""
        votes = 0
        self._samples = self._samples or sample_folders(self._files)
        for file in self._samples[folder]:
            with open_text(file.path, self._decoding._replace(errors="replace")) as stream:
                has_records = _recognise(file, stream) not in (None, Xml, *_WHOLE_FILES)
                votes += 1 if has_records else 0 if 0 in stream.head else -1
        return votes > 0

    def format_of(self, file: SourceFile, stream: TextStream) -> type[Format] | str:
        """Return the file's format, or the reason to skip it. The stream's head is read, unless it is binary."""
        found = self._forced or _recognise(file, stream)
        if found in _BINARY:
            return found
        if self._has_delimiter and found in (None, PlainText) and not self._forced:
            found = TableFormat
        head = stream.read_head() if self._forced else stream.head
        if found is not Xml and _is_binary(head, text_expected=found is not None):  # XML may declare UTF-16.
            if found in (None, *_WHOLE_FILES) and not (_format_by_name(file) or self._is_alone):
                return "not text"
            stream.validate(Chunk(bytearray(head), 0), final=False)
            raise UserError(
                f"{file.path} is not text. Unpack it if it is an archive, or name its --encoding (utf-16-le, say)."
            )
        if not head and found not in _WHOLE_FILES:
            return "empty"
        if found in (None, *_WHOLE_FILES) and not self._forced and self._holds_records(file.folder):
            return "no documents recognised"
        if found is None:
            raise UserError(
                f"{file.path}:1: cannot tell the format. If each file is one document of plain text, give --format "
                f"text; the formats are {', '.join(FORMATS)}. To leave files out, give a pattern such as docs/*.txt."
            )
        return found
