"""Type aliases for arrays whose dtype varies. `rulealg_kernels.arrays` has those with one dtype."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Indices = NDArray[np.integer[Any]]
"""Indices or codes, of any integer dtype."""

type Numbers = NDArray[np.integer[Any] | np.floating[Any]]
"""Integers or floats."""

type Array = NDArray[Any]
"""An array whose dtype depends on the user's data, such as the labels of a column."""
