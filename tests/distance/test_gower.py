import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import fastclust as fc
from oracles import distance as oracle

FIXTURES = Path(__file__).parents[1] / "fixtures"
GRADES = ["low", "mid", "high", "top"]
ARROW_GRADES = pa.DictionaryArray.from_arrays([0, 1, 3], GRADES, ordered=True)


def in_pandas():
    table = pd.read_csv(FIXTURES / "daisy_table.csv")
    return table.assign(
        day=pd.to_datetime(table["day"], unit="D").dt.tz_localize("Asia/Tokyo"),
        wait=pd.to_timedelta(table["wait"], unit="s"),
        grade=pd.Categorical(table["grade"], GRADES, ordered=True),
        member=table["member"].astype("boolean"),
    )


def in_polars():
    return pl.read_csv(FIXTURES / "daisy_table.csv").with_columns(
        pl.col("day").cast(pl.Date),
        pl.col("wait").cast(pl.Duration("ms")),
        pl.col("town").cast(pl.Categorical),
        pl.col("grade").cast(pl.Enum(GRADES)),
        pl.col("member").cast(pl.Boolean),
    )


def as_objects():
    return in_pandas().astype(dict.fromkeys(["real", "day", "wait", "town", "member"], object))


@pytest.mark.parametrize("read", [in_pandas, in_polars, as_objects])
def test_equals_daisy(read, isa):
    expected = pd.read_csv(FIXTURES / "daisy_gower.csv")
    table, kinds, w = read(), {"smoker": "asymmetric"}, [1, 2, 0.75, 3, 1.5, 4, 1, 2.5]
    assert_allclose(fc.pdist(table, "gower", kinds=kinds), expected["plain"], 0, 1e-12)
    for weights in (w, dict(zip(table.columns, w, strict=True))):
        result = fc.pdist(table, "gower", kinds=kinds, w=weights)
        assert_allclose(result, expected["weighted"], 0, 1e-12)


VALUES = {
    "numeric": st.integers(-9, 9) | st.floats(-1e6, 1e6).map(lambda x: round(x, 3)),
    "nominal": st.sampled_from("abc"),
    "asymmetric": st.booleans(),
}


@pytest.mark.filterwarnings("ignore:rows .* lack most of their values")
@given(st.data(), st.integers(2, 7), st.lists(st.sampled_from(list(VALUES)), min_size=1))
def test_definition(data, n, kinds):
    columns = [
        data.draw(st.lists(st.none() | VALUES[k], min_size=n, max_size=n)) for k in kinds
    ]
    w = [data.draw(st.sampled_from([0, 0.1, 1, 3])) for _ in kinds]
    result = fc.pdist(np.array(columns, dtype=object).T, "gower", kinds=kinds, w=w)
    assert_allclose(result, oracle.gower(columns, kinds, w), 0, 1e-12)


@pytest.mark.parametrize(
    ("columns", "keywords", "expected"),
    [
        ({"a": [1, 3, 5]}, {}, [0.5, 1, 0.5]),
        ({"a": [1, 3, 5], "b": list("xxy")}, {}, [0.25, 1, 0.75]),
        ({"a": [-4, -2, 0]}, {}, [0.5, 1, 0.5]),
        ({"a": [-1e308, 0, 1e308]}, {}, [0.5, 1, 0.5]),
        ({"a": [0, 5, 10], "b": [np.nan, 1, 3]}, {}, [0.5, 1, 0.75]),
        ({"a": [1, 2, 3], "b": [7, 7, 7]}, {}, [0.25, 0.5, 0.25]),
        ({"a": pd.Categorical(list("abd"), list("abcd"), True)}, {}, [1 / 3, 1, 2 / 3]),
        (
            {"a": pd.Categorical(list("aaa"), ordered=True), "b": [0, 1, 2]},
            {},
            [0.25, 0.5, 0.25],
        ),
        ({"a": [1, 10, 1000]}, {"kinds": {"a": "ordinal"}}, [0.5, 1, 0.5]),
        ({"a": [1, 10, 1]}, {"kinds": {"a": "nominal"}}, [1, 0, 1]),
        ({"a": ["no", "No", "yes"]}, {"kinds": {"a": "asymmetric"}}, [np.nan, 1, 1]),
        ({"a": [1, 1, 1], "b": [0, 1, 2]}, {"kinds": {"a": "asymmetric"}}, [0.25, 0.5, 0.25]),
        ({"a": [2**53, 2**53 + 1, 2**53]}, {"kinds": ["nominal"]}, [1, 0, 1]),
        ({"a": [0, 1, 2], "b": [0, 1, 2]}, {"w": [1e308] * 2}, [0.5, 1, 0.5]),
        ({"a": pd.to_datetime([-(2**62) - 2**61, 0, 2**62])}, {}, [0.6, 1, 0.4]),
        ({"a": pd.arrays.ArrowExtensionArray(ARROW_GRADES)}, {}, [1 / 3, 1, 2 / 3]),
        ({"a": [False, False, True]}, {}, [0, 1, 1]),
        ({"a": [1, 3, 5]}, {"ranges": {"a": 8}}, [0.25, 0.5, 0.25]),
        ({"a": pd.to_datetime([2**60, 2**60 + 1, 2**60 + 4])}, {}, [0.25, 1, 0.75]),
        (
            {"a": [dt.date(2020, 1, day) for day in (1, 2, 5)]},
            {"ranges": [dt.timedelta(8)]},
            [0.125, 0.5, 0.375],
        ),
    ],
)
def test_known_values(columns, keywords, expected):
    assert_allclose(fc.pdist(pd.DataFrame(columns), "gower", **keywords), expected, 1e-15)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s")])
@pytest.mark.parametrize(
    "values", [("x", "y"), (1, 2), (dt.date(2020, 1, 1), dt.date(2021, 1, 1))]
)
def test_every_spelling_of_missing(gap, values):
    table = [[0, gap], [5, values[0]], [10, values[1]]]
    assert_allclose(fc.pdist(table, "gower"), [0.5, 1, 0.75])


def test_cdist_matches_columns_by_name_and_categories_by_value():
    table = in_pandas()
    other = table[20:][table.columns[::-1]]
    other = other.assign(town=pd.Categorical(other["town"], ["z", "y", "x"]))
    whole = fc.squareform(fc.pdist(table, "gower"))
    assert_array_equal(fc.cdist(table[:20], other, "gower"), whole[:20, 20:])
    with pytest.raises(ValueError, match=r"missing \['town'\]"):
        fc.cdist(table, other.drop(columns="town"), "gower")
    with pytest.raises(ValueError, match="'real' holds text in only one"):
        fc.cdist(table, table.assign(real="high"), "gower")


@pytest.mark.parametrize("method", ["single", "average"])
def test_linkage_is_the_tree_of_pdist(method):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"a": rng.integers(0, 50, 2500), "b": rng.choice(list("xyz"), 2500)})
    expected = hierarchy.linkage(fc.pdist(table, "gower"), method)
    assert_array_equal(fc.linkage(table, method, "gower"), expected)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"kinds": {"smokr": "asymmetric"}}, "'smokr'"),
        ({"kinds": {"real": "ratio"}}, "'real'.*not 'ratio'"),
        ({"kinds": {"count": "asymmetric"}}, "'count' must be binary"),
        ({"kinds": {"town": "numeric"}}, "'town' holds text"),
        ({"w": {"nope": 1}}, "'nope'"),
        ({"w": [1, 2]}, r"shape \(8,\)"),
        ({"ranges": {"real": -1}}, "'real'"),
        ({"ranges": {"day": 3}}, "'day' must be a timedelta"),
        ({"ranges": {"town": 1}}, "'town'"),
    ],
)
def test_errors_name_the_column(keywords, message):
    with pytest.raises(ValueError, match=message):
        fc.pdist(in_pandas(), "gower", **keywords)


def test_unusable_values():
    with pytest.raises(ValueError, match="'a' is infinite in row 1"):
        fc.pdist(pd.DataFrame({"a": [0, np.inf]}), "gower")
    table = pd.DataFrame({"a": [1, 2, None], "b": ["x", None, "y"]})
    assert_array_equal(np.isnan(fc.pdist(table, "gower")), [False, False, True])
    with pytest.raises(ValueError, match=r"rows 1 and 2.*no column"):
        fc.linkage(table, "average", "gower")


def test_other_libraries_wide_types():
    assert_allclose(fc.pdist(pa.table({"a": ARROW_GRADES}), "gower"), [1 / 3, 1, 2 / 3])
    huge = pl.DataFrame({"a": pl.Series([0, 2**70, 2**71], dtype=pl.Int128)})
    assert_allclose(fc.pdist(huge, "gower"), [0.5, 1, 0.5])
    days = pd.DataFrame({"a": pd.to_datetime([0])})
    assert fc.cdist(days, pd.DataFrame({"a": [dt.date(9999, 12, 31)]}), "gower") == 1
