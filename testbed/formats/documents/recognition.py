"""Which format a file is in, and which files hold no documents. Every rank comes to the same answers.

A file is one plain document only if its name says so, or --format does. A folder does not change that.
"""

import re
from bisect import bisect
from itertools import accumulate

from testbed.errors import UserError
from testbed.formats.documents.format import Format
from testbed.formats.documents.json_lines import JsonLines
from testbed.formats.documents.parquet import Parquet
from testbed.formats.documents.plain_text import PlainText
from testbed.formats.documents.sgml.format import Sgml
from testbed.formats.documents.smart import Smart
from testbed.formats.documents.sources import SourceFile
from testbed.formats.documents.stream import Chunk, TextStream, open_text
from testbed.formats.documents.table import QuotedTable, Table
from testbed.formats.documents.warc import Warc
from testbed.formats.documents.web_page import WebPage
from testbed.formats.documents.xml_file import Xml
from testbed.formats.files import Decoding

FORMATS: dict[str, type[Format]] = {
    "trec": Sgml,
    "smart": Smart,
    "jsonl": JsonLines,
    "tsv": Table,
    "csv": QuotedTable,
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
_WHOLE_FILES = (PlainText, WebPage)
_NUMBERED = re.compile(r"\d[\d.]*")  # 20 Newsgroups and mail folders name each message so.
_TREC_IDS = re.compile(rb"<docno[\s>]|<(?:doc|reuters)\s[^<>]*(?:id|docno)\s*=", re.IGNORECASE)
_ABOUT_THE_DATA = re.compile(r"read[-_.]?me.*|.*\.(?:readme|dtd)|(?:licen[cs]e|copying)(?:\.txt|\.md)?", re.IGNORECASE)
_CODE = re.compile(r".*\.(?:s?css|m?js|py|sh|bat|svg|xsd|xslt?)|(?:gnu)?makefile|dockerfile", re.IGNORECASE)
_MARKUP = re.compile(rb"\s*<(?:!|[a-z][\w:.-]*(?:\s[^<>]*)?>).*</", re.IGNORECASE | re.DOTALL)
_TOPICS_OR_QRELS = re.compile(r"(?:.*/)?(?:(?:queries|query|topics|qrels)\b.*|.*\.(?:qry|rel|qrels))", re.IGNORECASE)
_HOW_TO_LEAVE_OUT = " To leave this file out, name only the files that you want, or give a pattern such as docs/*.txt."
_SAMPLES = 9


def _base_name(file: SourceFile) -> str:
    return file.name.rpartition("/")[2]


def _format_by_name(file: SourceFile) -> type[Format] | None:
    if _NUMBERED.fullmatch(base := _base_name(file)) and not file.is_pipe:
        return PlainText
    return _BY_SUFFIX.get(base.rpartition(".")[2].lower()) if "." in base else None


def _recognise(file: SourceFile, stream: TextStream) -> type[Format] | None:
    """Return the format that a file's content shows, or else the one that its name gives."""
    if stream.binary_format:
        return FORMATS[stream.binary_format]
    named = _format_by_name(file)
    if named in (Parquet, Warc):
        return named
    head = stream.read_head()
    if named in (Table, QuotedTable) or (named is Xml and not _TREC_IDS.search(head)):
        return named
    if _NUMBERED.fullmatch(_base_name(file)) and _MARKUP.match(head):
        named = None  # A number stands for plain text only where the content does not say otherwise.
    candidates: list[type[Format]] = [JsonLines, Smart, Sgml]
    if named is None:
        candidates.append(WebPage)
    if named in (None, PlainText):
        candidates.append(Xml)
    if not (file.folder and named):  # Prose can look like a table, so in a folder a text file's name decides.
        candidates.append(Table)
    return next((candidate for candidate in candidates if candidate.recognises(head)), named)


def _is_binary(head: bytes, text_expected: bool) -> bool:
    """Text may have a stray NUL, but not the many of UTF-16 or of a tar archive's header."""
    return head.count(0, 0, 512) > len(head[:512]) // 8 if text_expected else 0 in head


class Recogniser:
    def __init__(self, files: list[SourceFile], forced: str | None, decoding: Decoding, has_delimiter: bool) -> None:
        if forced is not None and forced.lower() not in _BY_SUFFIX:
            raise UserError(f"unknown format {forced!r}; --format takes {', '.join(FORMATS)}")
        self._files, self._decoding, self._has_delimiter = files, decoding, has_delimiter
        self._forced = _BY_SUFFIX[forced.lower()] if forced else None
        self._record_folders: dict[str | None, bool] = {}

    def _is_alone(self, file: SourceFile) -> bool:
        return file.folder is None and len(self._files) == 1

    def _is_code(self, file: SourceFile) -> bool:
        """Source code may itself be the collection, which --format text or xml says."""
        return self._forced not in (PlainText, Xml) and bool(_CODE.fullmatch(_base_name(file)))

    def reason_to_skip(self, file: SourceFile) -> str | None:
        """Return a reason that the file's name alone gives."""
        if file.folder and _base_name(file).startswith("."):
            return "hidden"
        if not self._is_alone(file) and _ABOUT_THE_DATA.fullmatch(_base_name(file)):
            return "about the data"
        if not self._is_alone(file) and self._is_code(file):
            return "code, styles or drawings"
        if file.folder and _TOPICS_OR_QRELS.fullmatch(file.name):
            may_be_a_document = (self._forced or _format_by_name(file)) in _WHOLE_FILES
            if not may_be_a_document or self._is_among_records(file):
                return "topics or judgments"
        return None

    def _is_among_records(self, file: SourceFile) -> bool:
        """Tell whether most bytes of this file's folder, or of the files named singly, are in files of records."""
        if self._forced:
            return self._forced not in _WHOLE_FILES
        if file.folder not in self._record_folders:
            group = [other for other in self._files if other.folder == file.folder and other.size and not other.is_pipe]
            group = [
                other for other in group if not (_ABOUT_THE_DATA.fullmatch(_base_name(other)) or self._is_code(other))
            ]
            ends = list(accumulate(other.size for other in group))
            votes = 0
            for sample in range(_SAMPLES if group else 0):
                other = group[bisect(ends, ends[-1] * (2 * sample + 1) // (2 * _SAMPLES))]
                with open_text(other.path, self._decoding._replace(errors="replace")) as stream:
                    if _recognise(other, stream) not in (None, Xml, *_WHOLE_FILES):
                        votes += 1
                    elif not _is_binary(stream.head, text_expected=False):
                        votes -= 1
            self._record_folders[file.folder] = votes > 0
        return self._record_folders[file.folder]

    def format_of(self, file: SourceFile, stream: TextStream) -> type[Format] | str:
        """Return the file's format, or the reason to skip it. The stream's head is read, unless it is binary."""
        found = self._forced or _recognise(file, stream)
        if found in (Parquet, Warc):
            return found
        if self._has_delimiter and found in (None, PlainText) and not self._forced:
            found = Table
        head = stream.read_head() if self._forced else stream.head
        if found is not Xml and _is_binary(head, text_expected=found is not None):  # XML may declare UTF-16.
            if found in (None, *_WHOLE_FILES) and not (_format_by_name(file) or self._is_alone(file)):
                return "not text"
            stream.validate(Chunk(bytearray(head), 0), final=False)
            raise UserError(
                f"{file.path} is not text. Unpack it if it is an archive, or name its --encoding (utf-16-le, say)."
            )
        if not head and found not in _WHOLE_FILES:
            return "empty"
        if found in (None, *_WHOLE_FILES) and not self._forced and self._is_among_records(file):
            return "no documents recognised"
        if found is None:
            raise UserError(
                f"{file.path}:1: cannot tell the format. If each file is one document of plain text, give --format "
                f"text; the other formats are {', '.join(name for name in FORMATS if name != 'text')}."
                + ("" if self._is_alone(file) else _HOW_TO_LEAVE_OUT)
            )
        return found
