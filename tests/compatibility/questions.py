"""What is asked of a stored object: once by the release that wrote it, and again by each test."""

import dataclasses

import numpy as np
import pandas as pd

import fastclust as fc


def numbers(n):
    """Return rows in general position, by a formula that no library's version can change."""
    return (np.arange(n, n + 4 * n).reshape(n, 4) ** 2 * 7919 % 1009 + 1) / 1009


def gaps(n):
    rows = numbers(n)
    rows[::5, 1] = np.nan
    return rows


def frame(n):
    return pd.DataFrame(numbers(n), columns=pd.Index(list("abcd"), dtype=object))


def mixed(n):
    a, b, c, d = numbers(n).T
    pains = ["low", "mid", "high"]
    return pd.DataFrame(
        {
            "age": 80 * gaps(n)[:, 1],
            "visits": (6 * a).astype(np.int64),
            "town": np.array(["Oslo", "Lima", "Pune", f"Town {n}"])[(4 * c).astype(int)],
            "pain": pd.Categorical.from_codes((2.9 * d).astype(int), pains, ordered=True),
            "member": a > 0.5,
            "smoker": np.where(b > 0.6, "yes", "no"),
            "joined": (1e9 * c).astype(np.int64).astype("datetime64[s]"),
            "waited": (1e4 * d).astype(np.int64).astype("timedelta64[s]"),
        }
    )


def plain_frame(n):
    """Return mixed columns in the types that every version of pandas pickles alike."""
    table = mixed(n)[["age", "town", "member"]].astype({"town": object})
    return table.set_axis(table.columns.astype(object), axis=1)


N_TRAINING, N_NEW = 24, 9
TABLES = {
    "numbers": numbers,
    "float32": lambda n: numbers(n).astype(np.float32),
    "gaps": gaps,
    "bits": lambda n: (numbers(n) > 0.6) | np.eye(4, dtype=bool)[np.arange(n) % 4],
    "codes": lambda n: (3 * numbers(n)).astype(np.int64),
    "frame": frame,
    "mixed": mixed,
    "text": lambda n: mixed(n)[["town", "pain", "smoker"]],
    "plain_frame": plain_frame,
    "objects": lambda n: plain_frame(n).to_numpy(),
    "distances": lambda n: abs(numbers(n)[:, None] - numbers(N_TRAINING)).sum(axis=2),
}


def plain(value):
    """Return a value as JSON would hold it."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {name: plain(getattr(value, name)) for name in names if name[0] != "_"}
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return np.asarray(value).tolist()


def answers(stored, table):
    """Return the public attributes of an object, and what its methods say of new rows."""
    if isinstance(stored, fc.ClusterNode):
        return {"leaves": stored.pre_order(), "dist": stored.dist, "count": stored.count}
    if isinstance(stored, fc.LanceWilliams):
        return {"tree": plain(fc.linkage(numbers(N_NEW), stored))}
    if dataclasses.is_dataclass(stored):
        found = plain(stored)
    else:
        fitted = [name for name in vars(stored) if name[0] != "_" and name[-1] == "_"]
        found = {name: plain(getattr(stored, name)) for name in fitted}
        found["parameters"] = plain(stored.get_params())
    model = stored.model if isinstance(stored, fc.Choice) else stored
    for method in ("predict", "distances", "transform", "score"):
        if callable(getattr(model, method, None)):
            found[method] = plain(getattr(model, method)(TABLES[table](N_NEW)))
    return found
