"""Release 0.1.0 kept no list of what it wrote to a folder, so its tables and plots are recognised by content."""

import re
from collections.abc import Iterator
from pathlib import Path

_OF_EXPERIMENTS = {
    "table.txt": r"measure +run +mean .*\nholm: corrected for the runs compared on that measure\.\n",
    "table.csv": r"measure,run,mean,(published,)?difference,wins,ties,losses,p_t,p_t_holm,p_rand,p_rand_holm\n.*",
    "table.tex": r"% Bold: the best\. A dagger: [^\n]*\n\\begin\{tabular\}.*\\end\{tabular\}\n",
    "table.md": r"\| run \|.*\nBold: the best\. A dagger: [^\n]*\n",
    "report.html": r"<!DOCTYPE html>.*<p>Made by cm5-testbed [^<]*</p>\n</html>\n",
    "profiles/*.json": r'\{\n  "kind": "cm5-testbed routing profiles",.*',
}
_OF_STUDIES = {
    "scaling.csv": r"work,scaling,ranks,seconds,speedup,efficiency,imbalance,startup_seconds,.*",
    "phases.csv": r"work,scaling,ranks,rank,phase,seconds,oversubscribed\n.*",
    "model.csv": r"work,phase,a_divided,b_fixed,c_talking\n.*",
    "projection.csv": r"work,scaling,nodes,projected_seconds,projected_speedup,.*",
}
# A study's plots are 1,050 by 600 pixels.
_PLOT = r"\x89PNG.{12}\x00\x00\x04\x1a\x00\x00\x02\x58.{17}Software\x00Matplotlib.*"
_PLOTS = ("speedup", "efficiency", "phases-build", "phases-search", "projection")


def _find_matches(folder: Path, patterns: dict[str, str]) -> Iterator[Path]:
    for name, pattern in patterns.items():
        for path in folder.glob(name):
            if path.is_file() and re.fullmatch(pattern.encode(), path.read_bytes(), re.DOTALL):
                yield path


def older_experiment_files(folder: Path) -> list[Path]:
    return list(_find_matches(folder, _OF_EXPERIMENTS))


def older_study_files(folder: Path) -> list[Path]:
    tables = list(_find_matches(folder, _OF_STUDIES))
    return tables and [*tables, *_find_matches(folder, {f"{name}.png": _PLOT for name in _PLOTS})]
