"""trec_eval's -m takes names such as `map`, `P.5,10`, `ndcg_cut_10` and `all_trec`."""

import re

from testbed.errors import UserError
from testbed.experiments.measures.measure import AT_CUTOFFS, AT_FRACTIONS, AT_RANKS, GRADED, Measure

# They are in the order in which trec_eval prints them. The last is ours.
FAMILIES = (
    *("runid", "num_q", "num_ret", "num_rel", "num_rel_ret", "map", "gm_map", "Rprec", "bpref", "recip_rank"),
    *("iprec_at_recall", "P", "recall", "infAP", "gm_bpref", "Rprec_mult", "utility", "11pt_avg", "binG", "G"),
    *("ndcg", "ndcg_rel", "Rndcg", "ndcg_cut", "map_cut", "relative_P", "success"),
    *("set_P", "set_relative_P", "set_recall", "set_map", "set_F", "num_nonrel_judged_ret", "fallout"),
)
GROUPS = {
    "official": FAMILIES[: FAMILIES.index("P") + 1],
    "set": (*FAMILIES[:5], "utility", *(family for family in FAMILIES if family.startswith("set_"))),
    "all_trec": FAMILIES[:-1],
}

# Each family has a pattern for what may follow its name, and an example. The C code is not safe with anything else.
_NUMBER = r"(?:\d{1,6}(?:\.\d*)?|\.\d+)"
_GAIN = rf"\d{{1,4}}=-?{_NUMBER}"
_PARAMETERS = {
    **dict.fromkeys(GRADED, (rf"{_GAIN}(,{_GAIN})*", "1=1,2=3")),
    **dict.fromkeys(AT_RANKS, (r"[1-9]\d{0,8}(,[1-9]\d{0,8})*", "5,10")),
    **dict.fromkeys([*AT_FRACTIONS, "11pt_avg"], (rf"{_NUMBER}(,{_NUMBER})*", "0.25,0.5")),
    "utility": (rf"(-?{_NUMBER},){{3}}0", "2,-1,0,0"),
    "set_F": (_NUMBER, "0.5"),
}


def parse_trec_name(written: str) -> list[Measure]:
    """Return the measures that a name stands for, which are none if it is not one of trec_eval's."""
    family, *rest = re.split(r"[._](?=[-.\d])", written, maxsplit=1)
    if family not in FAMILIES:
        return []
    if rest:
        pattern, example = _PARAMETERS.get(family, ("(?!)", ""))
        if not re.fullmatch(pattern, rest[0], re.ASCII):
            form = f"takes parameters as in {family}.{example}" if example else "takes no parameters"
            hint = f"; for a cut-off use {family}_cut.{rest[0]}" if f"{family}_cut" in FAMILIES else ""
            raise UserError(f"measure {written!r}: {family} {form}{hint or '; -M limits the depth of every measure'}")
        if family == "11pt_avg" and len(set(map(float, rest[0].split(",")))) <= rest[0].count(","):
            raise UserError(f"measure {written!r}: a recall level comes twice; remove one")
    if family in AT_CUTOFFS:
        return [Measure(family, cutoff) for cutoff in (rest[0] if rest else AT_CUTOFFS[family]).split(",")]
    return [Measure(family, "".join(rest))]
