"""How a density fit prints."""

import numpy as np

from fastclust._types import Indices


def summary(fit: object, labels: Indices) -> str:
    return (
        f"{type(fit).__name__}(n_clusters={labels.max(initial=-1) + 1}, n_rows={len(labels)}, "
        f"n_noise={np.count_nonzero(labels < 0)})"
    )
