"""A made-up table, as columns, as a request's rows and as CSV."""

import csv
import io

import numpy as np


def orders(rows, seed=1):
    """`late` follows from `weight` and `carrier`. The other columns are noise."""
    rng = np.random.default_rng(seed)
    weight = rng.normal(10, 3, rows).round(2)
    carrier = rng.choice(["air", "rail", "sea"], rows)
    days = np.datetime64("2024-01-01") + rng.integers(0, 300, rows)
    return {
        "weight": weight.tolist(),
        "carrier": carrier.tolist(),
        "price": rng.lognormal(3, 1, rows).round(2).tolist(),
        "placed": [str(day) for day in days],
        "gift": rng.choice(["true", "false"], rows).tolist(),
        "late": np.where(weight + 4 * (carrier == "sea") > 12, "yes", "no").tolist(),
    }


def as_columns(table, first=0, end=None):
    return [
        {"name": name, "texts" if isinstance(cells[0], str) else "numbers": cells[first:end]}
        for name, cells in table.items()
    ]


def as_csv(table, first=0, end=None, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", **dialect)
    writer.writerow(table)
    writer.writerows(list(zip(*table.values()))[first:end])
    return text.getvalue()


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))
