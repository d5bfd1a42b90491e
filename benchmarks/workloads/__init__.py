"""One module a topic, each with a list TARGETS."""

from importlib import import_module

from ..case import Target

TOPICS = ("distance", "linkage", "vector", "kmeans", "medoids", "tree", "validity")
TOPICS += ("ecosystem", "distributed")


def all_targets() -> dict[str, Target]:
    import importlib.util

    modules = [
        import_module(f".{topic}", __name__)
        for topic in TOPICS
        if importlib.util.find_spec(f".{topic}", __name__)
    ]
    return {target.key: target for module in modules for target in getattr(module, "TARGETS", ())}
