"""The machine that the figures are from."""

import os
import platform
import re
from pathlib import Path

from llvmlite.binding import get_host_cpu_name


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def describe() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.machine()
    processor += f" ({get_host_cpu_name()})"  # A virtual machine may not give its generation in the model's name.
    return f"{processor}, {os.cpu_count()} cores, {memory_bytes() / 2**30:.0f} GiB, {platform.system()}"
