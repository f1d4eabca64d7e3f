"""A thesaurus is named as FILE, or as FILE:key=value,key=value.

`relations`, `depth`, `cutoff`, `uf`, `bt`, `nt` and `rt` steer the expansion. `language` chooses among SKOS labels, and
`delimiter` and `quoting` say how a table is read. The step to a preferred term does not count towards the depth.
"""

import os
import re
from functools import lru_cache
from pathlib import Path

from testbed.errors import UserError
from testbed.formats.files import Decoding, unreadable
from testbed.formats.thesauri import read_thesaurus
from testbed.formats.thesauri.links import INVERSES, relation_named
from testbed.inputs import PathLike
from testbed.machine.garbage import pause_collector
from testbed.methods import convert_values, file_and_pairs, parse_pairs, unknown
from testbed.query.analyzer import Analyzer
from testbed.query.thesaurus import Thesaurus, Walk

_OPTION = "--thesaurus"
_WALK = {"relations": "all", "depth": 1, "cutoff": 0.0, "uf": 1.0, "bt": 0.5, "nt": 0.5, "rt": 0.5}
_DEFAULTS = _WALK | dict.fromkeys(("language", "delimiter", "quoting"), "")
_Reading = tuple[str, str | None, str | None]  # These are the language, the delimiter and the quoting.


def _relations(text: str) -> list[str]:
    relations: list[str] = []
    for name in filter(None, re.split(r"[+/|\s]", text)):
        relation = relation_named(name)
        if name.lower() != "all" and relation not in INVERSES:
            raise unknown(_OPTION, name, [*INVERSES, "all"])
        # A word that is not the preferred term reaches its synonyms through that term.
        relations += list(INVERSES) if relation is None else ["USE", "UF"] if relation == "UF" else [relation]
    return relations


def _parse_parameters(pairs: str) -> tuple[Walk, _Reading]:
    pairs = re.sub(r",(?=[A-Za-z]+(,|$))", "+", pairs)  # relations=UF,NT
    given = {key.lower().replace("-", ""): value for key, value in parse_pairs(pairs, _OPTION).items()}
    values: dict = _DEFAULTS | convert_values(given, _DEFAULTS, _OPTION)
    if not isinstance(values["depth"], int) or any(not isinstance(v, str) and v < 0 for v in values.values()):
        raise UserError(f"{_OPTION}: depth is a whole number, and no parameter is negative")
    weights = {name: values.get(name.lower(), values["uf"]) for name in _relations(values["relations"])}
    reading = values["language"], values["delimiter"] or None, values["quoting"] or None
    return Walk(weights, values["depth"], values["cutoff"]), reading


@lru_cache(maxsize=2)
def _load(file: str, version: tuple[int, ...], decoding: Decoding, reading: _Reading, analyzer: Analyzer) -> Thesaurus:
    """Read a thesaurus. The cache keeps it for the next search, until the file's `version` changes."""
    with pause_collector():
        return Thesaurus(read_thesaurus(file, decoding, *reading), analyzer)


def open_thesaurus(setting: PathLike, decoding: Decoding, analyzer: Analyzer) -> tuple[Thesaurus, Walk]:
    file, pairs = file_and_pairs(os.fspath(setting))
    walk, reading = _parse_parameters(pairs)
    try:
        status = Path(file).stat()
    except OSError as error:
        raise unreadable(file, error) from None
    return _load(file, (status.st_ino, status.st_size, status.st_ctime_ns), decoding, reading, analyzer), walk
