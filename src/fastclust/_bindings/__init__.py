"""The compiled extension."""

from fastclust._bindings import _fastclust_core as core

__all__ = ["core"]
