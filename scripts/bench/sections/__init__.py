"""One module a table. It has a TITLE, a METHOD and `rows(bench)`; naming it here is all it takes to add one."""

from importlib import import_module
from types import ModuleType

NAMES = """
    build size formats search single phrases dependence bm25f boolean structure hooks models titles command
    routing stream feedback features clustering changes sweep fuse impact dense embed cross_encoder ranks
    scaling growth interfaces
""".split()
USUAL = ("build", "size", "search", "single", "phrases", "dependence", "bm25f", "structure")  # a few minutes


def load(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
