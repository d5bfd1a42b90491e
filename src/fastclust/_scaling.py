"""Scaling against overflow and underflow."""

import numpy as np

from fastclust._types import Floats


def unit_of(magnitude: Floats | float) -> Floats:
    """Return the greatest power of two that is at most the magnitude; for 0 or NaN, a half.

    Dividing by it changes no digit, and brings values of up to that magnitude below 2.
    """
    return np.asarray(np.ldexp(0.5, np.frexp(magnitude)[1]))
