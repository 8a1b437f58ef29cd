"""Evolving against fixed addresses through a real server, on rows that were never learned."""

import csv

import numpy as np

SEEDS = range(4)


def thermometer_table(path, bits, learned):
    """Addresses with `bits` quantile steps a column, from the learned rows alone, and labels."""
    with path.open() as file:
        rows = np.array(list(csv.reader(file))[1:])
    values = rows[:, :-1].astype(float)
    steps = np.quantile(values[:learned], np.arange(1, bits + 1) / (bits + 1), axis=0)
    labels = rows[:, -1:] == np.unique(rows[:, -1])
    return (values[:, :, None] > steps.T).reshape(len(rows), -1), labels


def percent_wrong(server, addresses, labels, held_out, evolve):
    """For each seed. One data bit is read as probability >= 1/2, several by the likeliest."""
    np.save(server.folder / "addresses.npy", addresses[:-held_out])
    np.save(server.folder / "labels.npy", labels[:-held_out])
    np.save(server.folder / "cues.npy", addresses[-held_out:])
    truth = labels[-held_out:]
    wrong = []
    for seed in SEEDS:
        name = f"{'evolved' if evolve else 'fixed'}-{seed}"
        widths = ["--address-bits", addresses.shape[1], "--data-bits", labels.shape[1]]
        size = ["--locations", 1000, "--nearest", 30]
        server.cli("create", name, *widths, *size, "--seed", seed, *["--evolve"] * evolve)
        server.cli("write", name, "addresses.npy", "labels.npy")
        lines = server.cli("read", name, "cues.npy", "--probabilities").stdout.splitlines()
        p = np.loadtxt(lines, delimiter=",", ndmin=2)
        right = (p >= 0.5) == truth if p.shape[1] == 1 else p.argmax(1) == truth.argmax(1)
        wrong.append(100 - 100 * right.mean())
    return wrong


def share_of_errors_saved(title, *task):
    fixed, evolved = (np.mean(percent_wrong(*task, evolve)) for evolve in (False, True))
    saved = 1 - evolved / fixed
    print(f"{title}, % wrong: fixed {fixed:.1f}, evolved {evolved:.1f}, {saved:.0%} fewer")
    return saved


def logistic_percent_wrong(addresses, labels, held_out):
    """What a batch fit on the same bits reaches, by Newton's method with a light ridge."""
    x = np.column_stack([addresses, np.ones(len(addresses))])
    known, y = x[:-held_out], labels[:-held_out, 0]
    ridge = 10 * np.eye(x.shape[1])
    w = np.zeros(x.shape[1])
    for _ in range(5):
        p = 1 / (1 + np.exp(-known @ w))
        w += np.linalg.solve(known.T * (p * (1 - p)) @ known + ridge, known.T @ (y - p) - ridge @ w)
    return 100 * np.mean((x[-held_out:] @ w >= 0) != labels[-held_out:, 0])


def test_weather(server, data):
    addresses, labels = thermometer_table(data / "tables/weather.csv", bits=32, learned=-3000)
    task = addresses, labels[:, 1:], 3000
    print(f"weather, % wrong: logistic regression {logistic_percent_wrong(*task):.1f}")
    assert share_of_errors_saved("weather", server, *task) >= 0.2


def test_seven_classes_of_segment(server, data):
    addresses, labels = thermometer_table(data / "tables/segment.csv", bits=14, learned=-500)
    assert share_of_errors_saved("segment", server, addresses, labels, 500) >= 0.2


def test_a_rule_of_ands_and_ors(server):
    x = np.random.default_rng(0).integers(0, 2, (23_000, 256)).astype(bool)
    labels = x[:, :3].all(1) | (x[:, 3] & x[:, 4] & ~x[:, 5]) | (x[:, 6] & x[:, 7])
    assert share_of_errors_saved("three clauses", server, x, labels[:, None], 3000) >= 0.2
