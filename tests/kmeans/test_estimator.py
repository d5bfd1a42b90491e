"""The estimator's own short cuts; tests/ecosystem has scikit-learn's checks."""

import numpy as np
import pandas as pd
import pytest

from fastclust.estimators import KMeans
from oracles import kmeans as oracle

X = np.random.default_rng(0).standard_normal((300, 5))


@pytest.mark.parametrize("unit", [1, 1e-140, 1e140])
def test_score_is_the_weighted_inertia(unit):
    weights = np.arange(300) % 3
    model = KMeans(4, random_state=0).fit(X * unit)
    squares = oracle.squared_distances(X * unit, model.cluster_centers_).min(axis=1)
    for given, expected in [(None, squares.sum()), (weights, squares @ weights)]:
        score = model.score(X * unit, sample_weight=given)
        assert score == pytest.approx(-expected, rel=1e-12, abs=0)


def test_score_ignores_a_row_without_weight_however_far():
    model = KMeans(4, random_state=0).fit(X)
    score = model.score(np.vstack([X, [1e200] * 5]), sample_weight=[1] * 300 + [0])
    assert score == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("method", ["fit", "predict", "transform", "score"])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_values_that_are_not_finite(method, form):
    spoilt = X.copy()
    spoilt[7, 2] = -np.inf
    with pytest.raises(ValueError, match="row 7, column 2 is infinite"):
        getattr(KMeans(2, random_state=0).fit(X), method)(form(spoilt))


def test_a_fit_to_an_array_forgets_a_frames_names():
    model = KMeans(2, random_state=0).fit(pd.DataFrame(X, columns=list("abcde")))
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X[:, :3]), "feature_names_in_")
    assert model.n_features_in_ == 3
