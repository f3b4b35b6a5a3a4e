"""Tables with a known truth, each collected in a way that breaks independent rows."""

import numpy as np
import pandas as pd

from pgmstudy.discovery.findings import DOUBTED

CONFOUNDED = [("z", "x"), ("z", "y"), ("x", "y")]


def coin(rng, log_odds):
    return (rng.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))).astype(int)


def clinics(seed=0, n_clinics=40, size=25):
    """Whole clinics are treated, and the effect of x is 1."""
    rng = np.random.default_rng(seed)
    clinic = np.repeat(np.arange(n_clinics), size)
    x = rng.permutation(np.arange(n_clinics) % 2)[clinic]
    z = rng.normal(size=len(clinic))
    y = x + z + rng.normal(size=n_clinics)[clinic] + rng.normal(size=len(clinic))
    return pd.DataFrame({"clinic_id": clinic, "z": z, "x": x, "y": y})


def visits(seed=0, n_patients=80, n_visits=6):
    """The labs tell the patient, and nothing tells who is ill."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(n_patients), n_visits)
    traits = rng.normal(size=(n_patients, 5))[patient] + 0.05 * rng.normal(size=(len(patient), 5))
    table = pd.DataFrame(traits).add_prefix("lab")
    return table.assign(patient=[f"P{i:03}" for i in patient], ill=rng.integers(2, size=n_patients)[patient])


def survey(seed=0, n=1500):
    """Half of the sample is old, and a fifth of the population, in which the effect of x is 1."""
    rng = np.random.default_rng(seed)
    z = rng.integers(2, size=n)
    x = coin(rng, z - 0.5)
    return pd.DataFrame({"z": z, "x": x, "y": z + 5 * x * z + rng.normal(size=n), "weight": np.where(z, 400.5, 1602.0)})


def sites(seed=0, n=1500):
    """z numbers 30 sites, and x has no effect."""
    rng = np.random.default_rng(seed)
    site = rng.integers(30, size=n)
    level = rng.normal(size=30)[site]
    return pd.DataFrame({"z": site + 101, "x": coin(rng, level), "y": level + rng.normal(size=n)})


def random_walks(seed=0, n=400):
    table = pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 6)).cumsum(axis=0)).add_prefix("series")
    return table.assign(day=pd.date_range("2024-01-01", periods=n))


def rain_and_river(seed=0, n=400):
    """The river keeps 0.6 of its level, and gains the rain of two days before. Each has noise of deviation 1."""
    rain, noise = np.random.default_rng(seed).normal(size=(2, n))
    river = noise.copy()
    for day in range(2, n):
        river[day] += 0.6 * river[day - 1] + rain[day - 2]
    return pd.DataFrame({"day": pd.date_range("2024-01-01", periods=n), "rain": rain, "river": river})


def people(seed=0, n=1000):
    rng = np.random.default_rng(seed)
    ranges = {"age": (18, 90), "pulse": (50, 110), "hours": (0, 60)}
    return pd.DataFrame({name: rng.integers(*ends, n) for name, ends in ranges.items()})


def believed(found):
    """The links between different columns that a discovery is sure of, whatever their direction."""
    edges = found.edges[~found.edges["advice"].isin(DOUBTED)].query("source != target")
    return set(zip(edges["source"], edges["target"], edges["lag"], strict=True))
