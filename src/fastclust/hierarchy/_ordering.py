from fastclust._bindings import core
from fastclust._types import Floats


def reorder(job: core.Job, Z: Floats, source: core.Source) -> Floats:
    raise NotImplementedError
