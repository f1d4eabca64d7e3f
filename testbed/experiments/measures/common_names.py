"""ir_measures parses names such as `nDCG@10` and `P(rel=2)@10` as syntax, and evaluates nothing."""

import math
import re
import warnings
from typing import Any

import ir_measures

from testbed.errors import UserError
from testbed.experiments.measures.measure import AT_CUTOFFS, EXPONENTIAL, Measure, View
from testbed.experiments.measures.trec_names import FAMILIES, GROUPS

_LONGEST_NAME = 200
_HIGHEST_GAIN = 1 << 15  # trec_eval keeps a counter for every gain up to the highest.
# ir_measures has trec_eval compute these too. With a cut-off, a family that has a "_cut" form takes it.
_IN_TREC_EVAL = {
    **{"AP": "map", "nDCG": "ndcg", "P": "P", "R": "recall", "Rprec": "Rprec", "Success": "success"},
    **{"Bpref": "bpref", "infAP": "infAP", "IPrec": "iprec_at_recall"},
    **{"SetP": "set_P", "SetR": "set_recall", "SetF": "set_F", "SetAP": "set_map"},
    **{"NumQ": "num_q", "NumRel": "num_rel", "NumRet": "num_ret"},
}
_OFFERED = (*_IN_TREC_EVAL, "RR", "Judged", "ERR", "RBP", "Compat")
_SPELLINGS = {name.lower(): name for name, found in ir_measures.measures.registry.items() if found.NAME in _OFFERED}
_RANGES = {
    "cutoff": (1, 999_999_999),
    "rel": (0, 32_767),
    "recall": (0, 1),
    "beta": (0, 999_999),
    "p": (0, math.nextafter(1, 0)),
}


def parse_common_name(written: str) -> Measure:
    head = re.split(r"[(@]", written)[0]
    if head.lower() not in _SPELLINGS or len(written) > _LONGEST_NAME:
        names, trec = ", ".join([*_OFFERED, "T11SU", "F0.5", "F1"]), ", ".join([*GROUPS, *FAMILIES])
        raise UserError(f"unknown measure {written[:60]!r}; choose among {names}, or trec_eval's {trec}")
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = ir_measures.parse_measure(_SPELLINGS[head.lower()] + written.removeprefix(head))
    except (ValueError, TypeError, NameError):
        raise UserError(f"cannot read the measure {written!r}; write it as in nDCG@10 or P(rel=2)@10") from None
    values = {key: _check_value(written, parsed, key, value) for key, value in parsed.params.items()}
    if missing := [key for key, info in parsed.SUPPORTED_PARAMS.items() if info.required and key not in values]:
        raise UserError(f"measure {written!r} needs a {missing[0]}, as in P@10 or IPrec@0.5")
    return _translate(str(parsed.NAME), values)._replace(label="".join(written.split()))


def _check_value(written: str, parsed: Any, key: str, value: Any) -> Any:
    """Return a parameter's value if it is in range. The C code of trec_eval is not safe with any other."""
    if (info := parsed.SUPPORTED_PARAMS.get(key)) is None:
        known = ", ".join(parsed.SUPPORTED_PARAMS) or "none"
        raise UserError(f"measure {written!r}: {parsed.NAME} has no parameter {key}; it has {known}")
    value = float(value) if info.dtype is float and type(value) is int else value
    is_valid = info.validate(value)
    if is_valid and key in _RANGES:
        is_valid = type(value) is not bool and _RANGES[key][0] <= value <= _RANGES[key][1]
    if is_valid and key == "gains":
        is_valid = all(type(number) is int and number < _HIGHEST_GAIN for pair in value.items() for number in pair)
    if not is_valid:
        raise UserError(
            f"measure {written!r}: {key} cannot be {value!r}; valid names are such as nDCG@10, P(rel=2)@10, "
            "RBP(p=0.8), IPrec@0.5, nDCG(gains={1:1,2:3}) and nDCG(dcg='exp-log2')"
        )
    return value


def _translate(name: str, values: dict[str, Any]) -> Measure:
    gains = tuple(sorted(values.pop("gains", {}).items()))
    if (is_exponential := values.pop("dcg", None) == EXPONENTIAL) and gains:
        raise UserError(f"nDCG takes gains or dcg='{EXPONENTIAL}', but not both")
    view = View(values.pop("rel", None), values.pop("judged_only", False), EXPONENTIAL if is_exponential else gains)
    parameter = str(values.pop("cutoff", values.pop("recall", "")))
    family = _IN_TREC_EVAL.get(name, name)
    if name == "RR" and not parameter:
        family = "recip_rank"
    elif name == "NumRet" and view.level is not None:
        family = "num_rel_ret"
    elif values.pop("relative", False):
        family = "set_relative_P"
    elif (beta := values.pop("beta", 1)) != 1:
        parameter = f"{beta:f}".rstrip("0").rstrip(".")
    elif parameter and f"{family}_cut" in AT_CUTOFFS:
        family = f"{family}_cut"
    defaults = ir_measures.measures.registry[name].SUPPORTED_PARAMS
    options = tuple((key, values.get(key, defaults[key].default)) for key in ("p", "normalize") if key in defaults)
    return Measure(family, parameter, view, options)
