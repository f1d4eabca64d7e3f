"""These `occurrence` hooks are the paper's weights of position and proximity. A user's model may take them too.

The title and the lead are paragraph 1.
"""

import math
from typing import Any

from testbed.models.statistics import Place


def ip(place: Place, doc: Any, power: float = 1.0) -> float:
    """Return the inverse paragraph weight, as reconstructed from Masand and Stanfill (TREC-2, 1993)."""
    return place.paragraph**-power


def log(place: Place, doc: Any) -> float:
    return 1 / math.log2(1 + place.paragraph)


def decay(place: Place, doc: Any, rate: float = 0.8, floor: float = 0.1) -> float:
    return max(rate ** (place.paragraph - 1), floor)


def lead(place: Place, doc: Any, rest: float = 0.5) -> float:
    return 1.0 if place.paragraph == 1 else rest


def near_in_sentence(place: Place, doc: Any) -> float:
    return 1.0 if place.sentence_terms > 1 else 0.0


def near_in_paragraph(place: Place, doc: Any) -> float:
    return 1.0 if place.paragraph_terms > 1 else 0.0


POSITIONS = {"ip": ip, "log": log, "decay": decay, "lead": lead}
# Proximity weighs each word of the query a second time, with the tf that one of these gives it.
PROXIMITIES = {"sentence": near_in_sentence, "paragraph": near_in_paragraph}
