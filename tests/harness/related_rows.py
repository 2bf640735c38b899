"""Seeded tables whose rows depend on each other in known ways, or not at all."""

import numpy as np
import pandas as pd


def as_table(x, yes):
    return pd.DataFrame(x.round(3)).add_prefix("x").assign(y=np.where(yes, "yes", "no"))


def patients(count=80, visits=3, seed=0):
    """Noise, in which a patient's rows are alike and share a class."""
    random, patient = np.random.default_rng(seed), np.repeat(np.arange(count), visits)
    x = random.normal(size=(count, 6))[patient] + 0.2 * random.normal(size=(len(patient), 6))
    return as_table(x, random.permutation(np.arange(count) % 2)[patient]).assign(pid=patient)


def days(rows=600, seed=0):
    """Noise that changes slowly, in the order of time."""
    steps = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows + 29, 7)))
    smooth = steps.rolling(30).mean().dropna().to_numpy()
    table = as_table(smooth[:, 1:], smooth[:, 0] > np.median(smooth[:, 0]))
    return table.assign(day=pd.date_range("2020-01-01", periods=rows))


def shops(count=100, dates=200, window=20, seed=0):
    """A panel of noise, shop by shop. Each shop's series changes slowly, and has no level of its own."""
    sums = np.random.default_rng(seed).normal(size=(count, dates + window, 7)).cumsum(axis=1)
    smooth = (sums[:, window:] - sums[:, :-window]).reshape(-1, 7) / np.sqrt(window)
    return as_table(smooth[:, 1:], smooth[:, 0] > 0).assign(
        shop=np.repeat([f"s{number}" for number in range(count)], dates),
        day=np.tile(pd.date_range("2020-01-01", periods=dates), count),
    )


def noise(rows=200, share=0.5, columns=6, seed=0):
    random = np.random.default_rng(seed)
    return as_table(random.normal(size=(rows, columns)), random.permutation(rows) < share * rows)


def with_copies(seed=0):
    table = noise(seed=seed)
    return pd.concat([table, table[:100]], ignore_index=True).sample(frac=1, random_state=seed)


def oversample(table, seed=0):
    """Add rows of "yes" as SMOTE does, until the classes are equal."""
    random, rare = np.random.default_rng(seed), table[table.y == "yes"].drop(columns="y")
    x = rare.to_numpy(dtype=float)
    nearest = np.linalg.norm(x[:, None] - x, axis=2).argsort(axis=1)[:, 1:6]
    start = random.integers(len(x), size=len(table) - 2 * len(x))
    end = nearest[start, random.integers(5, size=len(start))]
    made = x[start] + random.random((len(start), 1)) * (x[end] - x[start])
    return pd.concat([table, pd.DataFrame(made, columns=rare.columns).assign(y="yes")], ignore_index=True)


def independent_rows(seed, most_rows=20_000):
    """Some mix of measurements, counts, categories, dates and ids, of which any may predict the class."""
    random = np.random.default_rng(seed)
    rows = int(np.exp(random.uniform(np.log(50), np.log(most_rows))))
    shared = random.normal(size=rows)

    def measurement():
        values = random.normal(size=rows) + random.choice([0, 1, 3]) * shared
        gaps = random.random(rows) < random.choice([0, 0, 0.2])
        shown = np.exp(values / 2) if random.random() < 0.3 else values
        return np.where(gaps, np.nan, shown.round(random.integers(1, 5))), values / values.std()

    def count():
        values = random.poisson(random.choice([0.3, 3, 30]) * np.exp(random.choice([0, 0.5]) * shared))
        return values, (values - values.mean()) / (values.std() or 1)

    def category():
        size = random.choice([2, 4, 12, 40, 200])
        codes = random.choice(size, rows, p=random.dirichlet(np.full(size, random.choice([0.5, 5]))))
        return np.char.add("v", codes.astype(str)), random.normal(size=size)[codes]

    def date():
        day = np.sort(random.integers(random.choice([60, 2000]), size=rows))
        return pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"), (day - day.mean()) / day.std()

    def identifier():
        return [f"{random.integers(30)}-{row}" for row in range(rows)], np.zeros(rows)

    makers = random.choice(
        [measurement, count, category, date, identifier],
        random.integers(1, 20),
        p=[0.4, 0.25, 0.25, 0.05, 0.05],
    )
    columns, effects = zip(*(make() for make in (measurement, count, *makers)), strict=True)
    weights = random.normal(size=len(effects)) * random.choice([0, 0, 1], len(effects))
    risk = weights @ np.array(effects) + random.choice([0.5, 1, 3]) * random.normal(size=rows)
    cuts = [[0.5], [0.8], [0.95], [0.3, 0.6, 0.97]][random.integers(4)]
    y = np.searchsorted(np.quantile(risk, cuts), risk)
    return pd.DataFrame({f"c{place}": values for place, values in enumerate(columns)}).assign(y=y)
