"""Public tables through a real server, with default settings. Run with -s to see the figures."""

import gzip

import numpy as np
import pandas as pd
import pytest

import sdm

# The label, the least accuracy in % that we accept, and the best of River's published models.
CLASSES = {
    "weather": ("target", 79.61, None),
    "elec2": ("class", 93.31, 90.64),
    "phishing": ("is_phishing", 91.18, 91.35),
    "bananas": ("class", 87.95, 88.94),
    "segment": ("category", 94.35, 90.17),
    "mushrooms": ("type", 99.16, None),
    "bank": ("y", 89.04, None),
    "seattle-weather": ("weather", 83.5, None),  # Seeds 0 to 3 give 83.9 to 85.1.
}
# The label, and the greatest MAE that we accept.
NUMBERS = {
    "chick-weights": ("weight", 21.88),
    "approval": ("five_thirty_eight", 0.1995),
    "concrete": ("strength", 4.79),
}
# The label, its type, and the error of LightGBM 4.7 with its defaults: % wrong, or MAE.
HELD_OUT = {
    "adult": ("income", "classes", 12.54),
    "letter": ("letter", "classes", 3.70),
    "magic": ("class", "classes", 12.46),
    "optdigits": ("class", "classes", 1.07),
    "mammography": ("class", "classes", 1.30),
    "telco-churn": ("Churn", "classes", 19.94),
    "california": ("median_house_value", "number", 31330),
    "bike-hour": ("cnt", "number", 23.25),
    "wine-white": ("quality", "number", 0.477),
}


@pytest.fixture
def client(server):
    with sdm.Client(server.address) as connected:
        yield connected


def learn(server, data, table, label):
    path = data / "tables" / f"{table}.csv"
    return server.json("table", "learn", "m", path, "--label", label, "--label-delay", 0)


def taught(client, name, rows, label, **settings):
    memory = sdm.TableMemory.create(client, name, label=label, columns=rows, **settings)
    memory.learn(rows)
    return memory


def calibration_error(predictions, labels):
    top = predictions.probabilities.max(axis=1)
    gaps = np.bincount(np.minimum(10 * top, 9).astype(int), top - (predictions.values == labels))
    return np.abs(gaps).sum() / len(labels)


@pytest.mark.parametrize("table", CLASSES)
def test_classes(server, data, table):
    label, floor, river = CLASSES[table]
    score = learn(server, data, table, label)
    calibration = server.json("stats", "m")["calibration_error"]
    print(f"\n{table}: {score['rows']} rows, accuracy {100 * score['accuracy']:.2f} "
          f"(baseline {100 * score['baseline_accuracy']:.2f}, River {river}), "
          f"log-loss {score['log_loss']:.3f} (baseline {score['baseline_log_loss']:.3f}), "
          f"calibration error {calibration:.3f}")
    assert 100 * score["accuracy"] >= floor
    assert score["log_loss"] < score["baseline_log_loss"]
    # The measure itself is noisy on a short table.
    assert calibration < (0.03 if score["rows"] > 5000 else 0.05)


@pytest.mark.parametrize("table", NUMBERS)
def test_numbers(server, data, table):
    label, ceiling = NUMBERS[table]
    score = learn(server, data, table, label)
    print(f"\n{table}: {score['rows']} rows, MAE {score['mae']:.3f} "
          f"(baseline {score['baseline_mae']:.3f}, at most {ceiling})")
    assert score["mae"] <= ceiling


def test_held_out_rows_beside_lightgbm(client, data):
    ratios = []
    for table, (label, kind, lightgbm) in HELD_OUT.items():
        rows = pd.read_csv(data / "split" / f"{table}.csv")
        count = len(rows) * 4 // 5
        predictions = taught(client, table, rows[:count], label, label_type=kind).predict(
            rows[count:])
        labels = rows[label][count:].to_numpy()
        if kind == "number":
            errors = np.abs(predictions.values - labels)
            error, trust = errors.mean(), np.mean(errors <= predictions.margins)
            assert 0.85 < trust < 0.95, table
        else:
            error = 100 * np.mean(predictions.values != labels)
            trust = calibration_error(predictions, labels)
            assert trust < 0.03, table
        ratios.append(error / lightgbm)
        print(f"\n{table}: error {error:.5g}, {ratios[-1]:.2f} of LightGBM's; "
              f"{'inside the interval' if kind == 'number' else 'calibration error'} {trust:.3f}")
    mean = np.exp(np.mean(np.log(ratios)))
    print(f"geometric mean {mean:.3f}")
    assert mean <= 1 and max(ratios) <= 1.2


def test_images_as_five_tasks_of_two_classes(client):
    def fashion(part, kind, offset):
        with gzip.open(f"/usr/share/datasets/fashion-mnist/{part}-{kind}-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=offset)

    images, fresh = (fashion(p, "images-idx3", 16).reshape(-1, 784) for p in ["train", "t10k"])
    labels, truth = (fashion(p, "labels-idx1", 8) for p in ["train", "t10k"])
    order = np.argsort(labels[:20_000] // 2, kind="stable")
    memory = sdm.TableMemory.create(client, "m", label="y", columns=images[:10])
    score = memory.learn(images[order], labels[order]).score
    accuracy = np.mean(memory.predict(fresh).values == truth)
    print(f"\nFashion-MNIST: {100 * accuracy:.2f}; running score {100 * score.accuracy:.2f}")
    assert accuracy >= 0.85


def test_text_in_the_order_of_its_classes(client, data):
    rows, fresh = (pd.read_csv(data / f"text/banking77-{part}.csv") for part in ["train", "test"])
    predictions = taught(client, "m", rows, "category").predict(fresh)
    accuracy = np.mean(predictions.values == fresh.category)
    calibration = calibration_error(predictions, fresh.category.to_numpy())
    print(f"\nbanking77: {100 * accuracy:.2f}; calibration error {calibration:.3f}")
    assert accuracy >= 0.89 and calibration < 0.03


def test_labels_that_come_48_rows_late_by_key(server, data, long):
    """With --long, one row a call. Otherwise 16, which makes a label 48 to 63 rows late."""
    rows = pd.read_csv(data / "tables/elec2.csv")
    labels = rows.pop("class").to_numpy()
    step, delay, losses = 1 if long else 16, 48, []
    with sdm.Client(server.address) as client:
        memory = sdm.TableMemory.create(client, "m", label="y", columns=rows, label_type="classes")
        start = memory.learn(rows[:delay], labels[:delay]).score
    keyed = np.c_[rows, np.arange(len(rows))]

    def columns(names, cells):
        return [{"name": name, "numbers": column} for name, column in zip(names, cells)]

    for first in range(delay, len(rows) + delay, step):
        if first < len(rows):
            cells = columns([*rows, "id"], keyed[first:first + step].T)
            reply = server.api.RememberTable(name="m", columns=cells, format={"key": "id"})
            given = [list(reply.classes).index(str(y)) for y in labels[first:first + step]]
            losses.extend(-np.log(np.reshape(reply.probabilities, (-1, 2))[range(step), given]))
        if first == 100 * delay:
            server.restart(crash=True)
        if first >= 2 * delay:
            due = np.arange(step) + first - delay
            texts = {"name": "y", "texts": labels[due].astype(str)}
            server.api.LabelTable(name="m", columns=[*columns(["id"], [due]), texts])
    served = (sum(losses) + delay * start.log_loss) / len(rows)
    print(f"\nelec2, labels {delay} rows late: log-loss {served:.3f}")
    assert server.json("stats", "m")["log_loss"] == pytest.approx(served)
    assert served <= 0.49
