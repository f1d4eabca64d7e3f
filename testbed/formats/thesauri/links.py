"""Every thesaurus comes down to links, which have these relations and weights."""

import math
import re
from functools import lru_cache

from testbed.errors import UserError

# A link such as "car BT vehicle" has a term, a relation, another term, and a weight or None.
Link = tuple[str, str, str, float | None]

INVERSES = {"USE": "UF", "UF": "USE", "BT": "NT", "NT": "BT", "RT": "RT"}
NOTE = "SN"  # A scope note or the like links nothing.
_NAMES = {
    "USE": "use see preferred preflabel",
    "UF": "uf usedfor usefor syn synonym altlabel equivalent",
    "BT": "bt btg btp bti broader",
    "NT": "nt ntg ntp nti narrower",
    "RT": "rt related seealso",
    NOTE: "sn hn tt scopenote note definition",
}
_RELATIONS = {name: relation for relation, names in _NAMES.items() for name in names.split()}


@lru_cache(maxsize=256)
def relation_named(name: str) -> str | None:
    """Return the relation that "BT", "broader terms", "skos:broader" or the like names."""
    return _RELATIONS.get(re.sub(r"^skos:|[\s_:.-]|(terms?|s)$", "", name.lower()))


def weight_of(text: str, place: str) -> float | None:
    if not text:
        return None
    try:
        weight = float(text.replace(",", "."))
    except ValueError:
        weight = math.nan
    if not 0 <= weight <= 1000:
        raise UserError(f"{place}: a link's weight is a number from 0 to 1000, such as 0.5, not {text!r}")
    return weight
