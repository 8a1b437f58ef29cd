"""Public tables through a real server, with default settings. Run with -s to see the figures."""

import pytest

# The label, the least accuracy in % that we accept, and the best of River's published models.
CLASSES = {
    "weather": ("target", 79.5, None),
    "elec2": ("class", 89.5, 90.64),
    "phishing": ("is_phishing", 90.5, 91.11),
    "bananas": ("class", 88.0, 88.70),
    "segment": ("category", 92.0, 84.91),
    "mushrooms": ("type", 99.0, None),
    "bank": ("y", 88.8, None),
    "seattle-weather": ("weather", 70.0, None),
}
# The label, and the greatest MAE that we accept: River's best, where it has published one.
NUMBERS = {
    "chick-weights": ("weight", 22.90),
    "approval": ("five_thirty_eight", 0.494),
    "concrete": ("strength", 6.0),
}


def learn(server, data, table, label):
    return server.json("table", "learn", "m", data / "tables" / f"{table}.csv", "--label", label)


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
