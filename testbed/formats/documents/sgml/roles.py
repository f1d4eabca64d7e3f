"""Each known tag has a role."""

from testbed.formats.documents.docnos import DOCNO_NAMES
from testbed.formats.documents.fields import BOOKKEEPING, TEXT_NAMES, TITLE_NAMES

(
    UNKNOWN,  # It opens a field at the top level. Elsewhere it is INLINE if closed, and prose if not.
    SECTION,  # It opens a field at the top level. Elsewhere it is a BLOCK.
    FIELD,  # It opens a field at any depth.
    TEXT,  # It does the same, unless the text is open already.
    OPAQUE,  # It opens a field at any depth, within which no other opens.
    DOCNO,
    INLINE,  # It becomes a space.
    LINE_BREAK,
    BLOCK,  # It becomes a blank line.
    SCRIPT,  # It is dropped with all that it encloses.
) = range(10)

_INLINE = (
    "a abbr acronym b bdi bdo big blink cite code del dfn em f font i img input ins kbd mark nobr "
    "q s samp small span strike strong sub sup td th tt u var wbr"
)
_BLOCK = (
    "article aside blockquote center div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 hr html li "
    "main nav ol p para pre table tbody tfoot thead tr ul"
)
_WIKI = "gallery includeonly math noinclude nowiki onlyinclude poem ref score syntaxhighlight"
_SECTION = "address caption dd header section summary"  # These are HTML's, and also fields in news collections.
_BOOKKEEPING = [name for name in BOOKKEEPING if name.isalpha() and name not in DOCNO_NAMES] + ["docid", "docno"]


def tag_roles(wanted: tuple[str, ...], docno_tag: str = "docno") -> dict[str, int]:
    """A tag that the user asks for by name opens a field at any depth."""
    return (
        dict.fromkeys(_INLINE.split() + _WIKI.split(), INLINE)
        | dict.fromkeys(_BLOCK.split(), BLOCK)
        | dict.fromkeys(_SECTION.split(), SECTION)
        | dict.fromkeys([*TITLE_NAMES, *wanted], FIELD)
        | dict.fromkeys(TEXT_NAMES, TEXT)
        | dict.fromkeys(_BOOKKEEPING, OPAQUE)
        | {"br": LINE_BREAK, "script": SCRIPT, "style": SCRIPT, docno_tag: DOCNO}
    )
