"""Shows users' labels as they are written: never as mathematics, and in any script."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axis import Axis, XAxis

_LONGEST = 48
_SMALLEST_FONT, _LINE_SPACING = 6, 1.15


def shorten(label: object) -> str:
    text = "".join(c if c.isprintable() or c > "\x9f" else " " for c in str(label))
    half = _LONGEST // 2  # long names often differ only at one end
    return text if len(text) <= _LONGEST else f"{text[:half]}…{text[1 - half :]}"


def _families(texts: Sequence[str]) -> list[str]:
    """Return the usual font, then installed ones for whatever characters it lacks."""

    def lacks(path: str) -> set[int]:
        return wanted - font_manager.get_font(path).get_charmap().keys()

    families = list(mpl.rcParams["font.family"])
    wanted = {ord(c) for text in texts for c in text if not c.isascii()}
    if wanted:
        wanted = lacks(font_manager.findfont(font_manager.FontProperties()))
    for font in font_manager.fontManager.ttflist:
        is_plain = font.weight == 400 and font.style == "normal"
        if wanted and is_plain and not font.name.startswith("Last Resort"):  # which has boxes
            before, wanted = wanted, lacks(font.fname)
            families += [font.name] * (wanted != before)
    return families


def literal(texts: Sequence[str]) -> dict[str, Any]:
    """Return the properties of a Text that shows these."""
    return {"parse_math": False, "usetex": False, "fontfamily": _families(texts)}


def label_ticks(axis: Axis, places: Any, labels: Sequence[Any]) -> None:
    texts = [*map(shorten, labels)]
    axis.set_ticks(places, texts, **literal(texts))
    axis.set_tick_params(length=0)


def label_leaves(axis: Axis, places: Any, names: Sequence[Any], *, if_all_fit: bool) -> None:
    """Name as many evenly spaced leaves as can be read, each at a tick of its own."""
    box, is_across = axis.axes.get_window_extent(), isinstance(axis, XAxis)
    points = (box.width if is_across else box.height) * 72 / axis.axes.figure.dpi
    room = points / (places[-1] - places[0] + 1)
    step = int(np.ceil(_SMALLEST_FONT * _LINE_SPACING / room))
    shown = slice(0) if if_all_fit and step > 1 else slice(None, None, step)
    label_ticks(axis, places[shown], names[shown])
    size = min(room * step / _LINE_SPACING, 0.9 * mpl.rcParams["font.size"])
    widest = max((len(shorten(name)) for name in names[shown]), default=0)
    turned = is_across and 0.7 * size * widest > room * step
    axis.set_tick_params(
        labelsize=size, labelrotation=90 if turned else 0, length=2.5, width=0.5, pad=2
    )
