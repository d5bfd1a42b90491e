"""Segment a table of mixed columns with Gower's distance, describe it, and label new rows.

The customers are simulated, from three kinds, with some incomes missing.
"""

import numpy as np
import pandas as pd

import fastclust as fc

PLANS = pd.CategoricalDtype(["basic", "plus", "premium"], ordered=True)

rng = np.random.default_rng(0)
kind = rng.integers(3, size=600)
usual = np.where(rng.random((2, 600)) < 0.9, kind, rng.integers(3, size=(2, 600)))
customers = pd.DataFrame(
    {
        "age": rng.normal(np.take([26, 42, 66], kind), 5).round(),
        "income": rng.normal(np.take([30, 85, 45], kind), 8).round() * 1000,
        "channel": np.take(["app", "web", "shop"], usual[0]),
        "plan": pd.Categorical(np.take(["basic", "premium", "plus"], usual[1]), dtype=PLANS),
        "complained": rng.random(600) < 0.04,
    }
)
customers.loc[rng.random(600) < 0.1, "income"] = np.nan

# Two customers are no more alike for both having never complained.
gower = {"metric": "gower", "kinds": {"complained": "asymmetric"}}

choice = fc.choose_k(customers, range(2, 7), "pam", **gower)
print(choice)

# A row with gaps has fewer ways to differ from the others, so let only whole rows be medoids.
fit = fc.pam(customers, choice.best, candidates=customers.notna().all(axis=1), **gower)

summary = fc.profile(customers, fit.labels, **gower)
shown = ["cluster", "size", "age_median", "income_median", "channel_mode", "plan_mode"]
print("", summary[shown].to_string(index=False), sep="\n")
print(
    "\nThe most typical customer of each segment:",
    customers.iloc[fit.medoids],
    sep="\n",
)

newcomers = pd.DataFrame(
    {
        "age": [23, 71],
        "income": [np.nan, 40_000],
        "channel": ["app", "telephone"],
        "plan": pd.Categorical(["basic", "plus"], dtype=PLANS),
        "complained": [False, True],
    }
)
print("\nNew customers:", newcomers.assign(segment=fit.predict(newcomers)), sep="\n")
