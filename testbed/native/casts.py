"""NumPy's conversions are typed here as the Python numbers that kernels are annotated with."""

from collections.abc import Callable
from typing import Any

import numpy as np

float32: Callable[[Any], float] = np.float32  # type: ignore[assignment]
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
int32: Callable[[Any], int] = np.int32  # type: ignore[assignment]
uint16: Callable[[Any], int] = np.uint16  # type: ignore[assignment]
