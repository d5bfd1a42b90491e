"""One module a topic, each with a list TARGETS."""

from ..case import Target
from . import (
    density,
    distance,
    distributed,
    ecosystem,
    kmeans,
    linkage,
    medoids,
    neighbors,
    sparse,
    tree,
    validity,
    vector,
)


def all_targets() -> dict[str, Target]:
    modules = (
        distance,
        linkage,
        vector,
        neighbors,
        density,
        kmeans,
        medoids,
        sparse,
        tree,
        validity,
        ecosystem,
        distributed,
    )
    return {target.key: target for module in modules for target in module.TARGETS}
