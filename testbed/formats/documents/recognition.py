"""Which format a file is in, and which files hold no documents. Every rank comes to the same answers."""

import re
from bisect import bisect
from itertools import accumulate

from testbed.errors import UserError
from testbed.formats.documents.csv_table import Csv
from testbed.formats.documents.format import Chunk, Format
from testbed.formats.documents.json_lines import JsonLines
from testbed.formats.documents.plain_text import PlainText
from testbed.formats.documents.sgml.format import Sgml
from testbed.formats.documents.smart import Smart
from testbed.formats.documents.sources import SourceFile
from testbed.formats.documents.stream import TextStream, open_text
from testbed.formats.documents.tsv_table import Tsv
from testbed.formats.documents.web_page import WEB_PAGE_NAME, WebPage
from testbed.formats.files import Decoding

FORMATS: dict[str, type[Format]] = {
    "trec": Sgml,
    "smart": Smart,
    "jsonl": JsonLines,
    "tsv": Tsv,
    "csv": Csv,
    "text": PlainText,
    "html": WebPage,
}
_BY_SUFFIX = FORMATS | {
    "sgml": Sgml,
    "sgm": Sgml,
    "trecweb": Sgml,
    "trectext": Sgml,
    "json": JsonLines,
    "ndjson": JsonLines,
}
_ABOUT_THE_DATA = re.compile(r"read[-_.]?me.*|.*\.(?:readme|dtd)|(?:licen[cs]e|copying)(?:\.txt|\.md)?", re.IGNORECASE)
_TOPICS_OR_QRELS = re.compile(r"(?:.*/)?(?:(?:queries|query|topics|qrels)\b.*|.*\.(?:qry|rel|qrels))", re.IGNORECASE)
_SAMPLES = 9


def _is_binary(head: bytes, text_expected: bool) -> bool:
    """Text may have a stray NUL, but not the many of UTF-16 or of a tar archive's header."""
    return head.count(0, 0, 512) > len(head[:512]) // 8 if text_expected else 0 in head


class Recogniser:
    def __init__(self, files: list[SourceFile], forced: str | None, decoding: Decoding) -> None:
        if forced is not None and forced.lower() not in _BY_SUFFIX:
            raise UserError(f"unknown format {forced!r}; --format takes {', '.join(FORMATS)}")
        self._files, self._decoding = files, decoding
        self._forced = _BY_SUFFIX[forced.lower()] if forced else None
        self._text_folders: dict[str | None, bool] = {}

    def _is_alone(self, file: SourceFile) -> bool:
        return file.folder is None and len(self._files) == 1

    def reason_to_skip(self, file: SourceFile) -> str | None:
        """What the name alone tells."""
        base = file.name.rpartition("/")[2]
        if file.folder and base.startswith("."):
            return "hidden"
        if not self._is_alone(file) and _ABOUT_THE_DATA.fullmatch(base):
            return "about the data"
        if file.folder and _TOPICS_OR_QRELS.fullmatch(file.name) and not self._is_among_texts(file):
            return "topics or judgments"
        return None

    def _format_of_records(self, file: SourceFile, head: bytes) -> type[Format] | None:
        suffix = file.name.rpartition(".")[2].lower() if "." in file.name else ""
        named = _BY_SUFFIX.get(suffix) if suffix not in ("text", "html") else None
        if named in (Csv, Tsv):
            return named
        # Prose can look like a table, so only a file that the user names is taken for one by its content.
        candidates = (JsonLines, Smart, Sgml) if file.folder else (JsonLines, Smart, Sgml, Tsv)
        return next((candidate for candidate in candidates if candidate.recognises(head)), named)

    def _is_among_texts(self, file: SourceFile) -> bool:
        """Whether most bytes of this file's folder, or of the files named singly, are in no format of records."""
        if self._forced:
            return self._forced in (PlainText, WebPage)
        if file.folder not in self._text_folders:
            group = [other for other in self._files if other.folder == file.folder and other.size and not other.is_pipe]
            group = [other for other in group if not _ABOUT_THE_DATA.fullmatch(other.name.rpartition("/")[2])]
            ends = list(accumulate(other.size for other in group))
            votes = 0
            for sample in range(_SAMPLES if group else 0):
                other = group[bisect(ends, ends[-1] * (2 * sample + 1) // (2 * _SAMPLES))]
                with open_text(other.path, self._decoding._replace(errors="replace")) as stream:
                    if self._format_of_records(other, stream.head):
                        votes -= 1
                    elif not _is_binary(stream.head, text_expected=False):
                        votes += 1
            self._text_folders[file.folder] = votes >= 0
        return self._text_folders[file.folder]

    def format_of(self, file: SourceFile, stream: TextStream) -> type[Format] | str:
        """The file's format, or the reason to skip it."""
        head = stream.head
        found = self._forced or self._format_of_records(file, head)
        is_txt = file.name.lower().endswith(".txt")
        whole = WebPage if WEB_PAGE_NAME.fullmatch(file.name) else PlainText
        if _is_binary(head, found is not None or is_txt):
            if not (found not in (None, PlainText, WebPage) or is_txt or self._is_alone(file)):
                return "not text"
            stream.validate(Chunk(bytearray(head), 0), final=False)
            raise UserError(
                f"{file.path} is not text. Unpack it if it is an archive, or name its --encoding (utf-16-le, say)."
            )
        if not head and found not in (PlainText, WebPage) and (found or self._is_alone(file)):
            return "empty"
        if found:
            return found
        if self._is_alone(file) and not is_txt and whole is PlainText:
            raise UserError(f"{file.path}:1: cannot tell the format. Name it with --format ({', '.join(FORMATS)}).")
        return whole if self._is_among_texts(file) else "no documents recognised"
