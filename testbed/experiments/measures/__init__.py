"""A list of measures may mix trec_eval's names (`map`, `P.5,10`) with those of ir_measures (`nDCG@10`).

Those of ir_measures are AP, P, R, RR, Rprec, Success, IPrec, nDCG, Judged, ERR, RBP, Compat, Bpref, infAP and its Set
and Num measures, with parameters such as `rel`, `judged_only` and `gains`. The parameter of trec_eval's `set_F` is beta
squared, so F0.5 is `set_F.0.25`. Where trec_eval would divide zero by zero, the value is 0.
"""

import re
from collections.abc import Iterable
from typing import Any

from testbed.errors import UserError, notes, some_of
from testbed.experiments.measures.filtering import parse_filtering_name
from testbed.experiments.measures.measure import AT_CUTOFFS, EXPONENTIAL, GRADED, Measure
from testbed.experiments.measures.trec_names import FAMILIES, GROUPS, parse_trec_name
from testbed.experiments.measures.user_models import ERR_TOP_GRADE
from testbed.formats.grades import Qrels, require_direction

MeasureNames = str | Iterable[Any] | None

_HIGHEST_EXPONENT = 15
# Outside brackets, names are separated by white space, or by a comma unless a parameter of trec_eval's follows it.
_NAME = re.compile(r"(?:\([^()]*\)|[^\s,]|,(?![\s,A-Za-z]|11pt))+")


def parse_measures(asked: MeasureNames) -> list[Measure]:
    """Return trec_eval's measures in its own order, and then the others. The default is its "official" set."""
    return sorted(_parse_list(asked), key=_order)


def averaged_measures(asked: MeasureNames) -> list[Measure]:
    """Return the measures that are plain means over topics, as only they can be tested or split into folds."""
    measures = _parse_list(asked)
    others = [each.name for each in measures if each.is_count or each.is_geometric or each.family == "runid"]
    if len(others) == len(measures):
        raise UserError(f"{some_of(others)}: not a mean over topics; choose a measure such as map or P.10")
    if others:
        notes.info(f"Left out, as they are not means over topics: {some_of(others)}")
    return [measure for measure in measures if measure.name not in others]


def check_direction(qrels: Qrels, measures: list[Measure], level: int) -> None:
    """Refuse grades that are too high for a measure, or whose direction matters to it and is in doubt."""
    for measure in measures:
        if measure.family in {*GRADED, "ERR", "Compat"}:
            require_direction(qrels, measure.name)
        limit = ERR_TOP_GRADE if measure.family == "ERR" else _HIGHEST_EXPONENT * (measure.view.gains == EXPONENTIAL)
        if limit and (top := max((max(judged.values(), default=0) for judged in qrels.values()), default=0)) > limit:
            raise UserError(f"{measure.name} takes grades up to {limit}, but the qrels have {top}; use plain nDCG")
    for measure in measures:
        if measure.level(level) > 1 and measure.family not in ("runid", "num_q", "num_ret", "Judged"):
            require_direction(qrels, f"the relevance level {measure.level(level)}")


def _parse_list(asked: MeasureNames) -> list[Measure]:
    """Return each measure once, in the order given."""
    listed = " ".join(map(str, [asked] if isinstance(asked, str) or not isinstance(asked, Iterable) else asked))
    words = _NAME.findall(listed if asked is not None else "") or ["official"]
    names = [name for word in words for name in GROUPS.get(word, [word])]
    return list({measure.name: measure for name in names for measure in _parse(name)}.values())


def _parse(name: str) -> list[Measure]:
    if measures := parse_trec_name(name) or parse_filtering_name(name):
        return measures
    from testbed.experiments.measures.common_names import parse_common_name  # Importing ir_measures takes time.

    return [parse_common_name(name)]


def _order(measure: Measure) -> tuple[int, float]:
    if measure.label:
        return len(FAMILIES), 0
    return FAMILIES.index(measure.family), float(measure.parameter) if measure.family in AT_CUTOFFS else 0
