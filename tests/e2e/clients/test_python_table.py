"""The Python client's table memory."""

import datetime
import io
import uuid

import numpy as np
import pandas as pd
import pytest

import sdm


def shop(count=2500):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "price": np.where(random.random(count) < 0.05, np.nan, random.random(count).round(3)),
            "town": random.choice(["Brno", "Zürich", "Oslo", None], count),
            "member": random.random(count) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count), "h"),
        },
        index=np.arange(count) + 100,
    )
    return frame.assign(sold=np.where((frame.price < 0.5) ^ (frame.town == "Zürich"), "yes", "no"))


SHOP = shop()


def learned(client, name, rows, labels=None, **settings):
    memory = sdm.TableMemory.create(client, name, label="sold", columns=rows, **settings)
    return memory, memory.learn(rows, labels)


def test_learns_and_predicts_as_the_cli_does(server, client):
    SHOP.to_csv(server.folder / "shop.csv", index=False)
    report = server.json("table", "learn", "cli", "shop.csv", "--label", "sold")
    memory, result = learned(client, "m", SHOP)
    assert result.rows == len(SHOP) and result.score.accuracy > 0.9
    assert result.score.log_loss == pytest.approx(report["log_loss"])
    assert result.score.log_loss == pytest.approx(memory.stats().score.log_loss)

    printed = pd.read_csv(io.StringIO(server.cli("table", "predict", "cli", "shop.csv").stdout))
    frame = memory.predict(SHOP[SHOP.columns[::-1]]).to_frame()
    assert list(frame.prediction) == list(printed.prediction) and frame.index.equals(SHOP.index)
    assert list(frame) == list(printed)
    assert np.allclose(frame.probability, printed.probability, atol=1e-5)
    assert ((frame.p_yes > 0.5) == (frame.prediction == "yes")).all()
    assert {found.column for found in memory.explain()[:2]} == {"price", "town"}


def test_every_form_of_rows_is_predicted_alike(client):
    memory, _ = learned(client, "m", SHOP[:500])
    rows = SHOP[:60].drop(columns="sold")
    expected = memory.predict(rows).probabilities
    for form in [
        rows.convert_dtypes(),
        rows.rename(columns=str.upper),
        rows.astype({"town": "category"}),
        rows.assign(day=rows.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        rows.assign(town=rows.town.str.replace("ü", "u\u0308") + " "),
        rows.to_dict("records"),
        rows.to_dict("list"),
        rows.to_records(index=False),
        rows.to_numpy(),
        rows.to_numpy().tolist(),
    ]:
        assert np.array_equal(memory.predict(form).probabilities, expected)
    for row in [rows.iloc[7], rows.iloc[7].to_dict()]:
        assert np.array_equal(memory.predict(row).probabilities, expected[7])
    assert memory.predict({"town": "Lima", "day": datetime.date(2024, 1, 2)}).unfamiliar_cells == 2
    assert len(memory.predict(rows[:0]).to_frame()) == 0


def test_labels_come_back_as_they_were_given(client):
    rows = np.random.default_rng(0).random((1500, 2))
    high = rows[:, 0] > 0.5
    for n, labels in enumerate([high, 7 * high, high / 2, np.where(high, "07", "8")]):
        memory, _ = learned(client, f"m{n}", rows, labels[:, np.newaxis], label_type="classes")
        assert (memory.predict(rows).values == labels).mean() > 0.95

    memory, result = learned(client, "number", rows, np.where(high, np.nan, rows[:, 1]))
    assert result.unlabelled_rows == high.sum() and result.score.mae < result.score.baseline_mae / 3
    predictions = memory.predict(rows[~high])
    assert np.abs(predictions.values - rows[~high, 1]).mean() < predictions.margin < 0.1
    frame, margin = predictions.to_frame(), predictions.margins
    assert list(frame)[:3] == ["prediction", "low", "high"]
    assert np.allclose([frame.high - frame.prediction, frame.prediction - frame.low], margin)


def test_na_is_a_name_among_declared_categories_and_classes(client):
    rows = pd.DataFrame(
        {
            "region": ["NA", None, "EU", pd.NA, "", np.nan] * 50,
            "price": ["NA", "1.5", "2"] * 100,
            "sold": ["NA", "none", "EU", "none", "none", "none"] * 50,
        }
    )
    assert learned(client, "inferred", rows)[1].unlabelled_rows == 50
    declared = rows.astype({"region": "category", "sold": "category"})
    memory = sdm.TableMemory.create(client, "m", label="sold", columns=declared)
    assert memory.learn(rows[:1]).unlabelled_rows == memory.learn(rows).unlabelled_rows == 0
    assert list(memory.predict(rows[:6]).values) == list(rows.sold[:6])
    assert memory.stats().config.columns[1].type == sdm.v1.table_pb2.COLUMN_TYPE_NUMBER


def test_the_server_names_a_row_of_the_whole_table(client):
    memory, _ = learned(client, "m", SHOP[:9])
    rows = SHOP.assign(day=[*SHOP.day[:-1], "2024-13-45"])
    for call in [memory.learn, memory.predict]:
        with pytest.raises(sdm.InvalidArgumentError, match=r'2499 \(index 2599\), column "day"'):
            call(rows)


def test_types_follow_the_whole_column_and_can_be_overridden(client):
    rows = SHOP[:9].assign(
        room=["12", "B", "C"] * 3,
        code=pd.Categorical([1, 2, 3] * 3),
        band=pd.cut(range(9), 3),
        zip=["01234", "90210", "10001"] * 3,
        hour=range(9),
        note="x",
    )
    with pytest.warns(sdm.SdmWarning, match='"room" mixes words with numbers'):
        memory, _ = learned(client, "m", rows, types={"note": "ignored"}, periods={"hour": 24})
    kind = sdm.v1.table_pb2.ColumnType.Name
    assert [kind(c.type).removeprefix("COLUMN_TYPE_") for c in memory.stats().config.columns] == (
        "NUMBER CATEGORY BOOLEAN DATE CATEGORY CATEGORY CATEGORY CATEGORY CYCLIC IGNORED".split()
    )


def test_frames_work_as_they_are(client):
    count = 40
    flip = np.arange(count) % 2
    rows = pd.DataFrame({
        ("when", "month"): pd.period_range("2020-01", periods=count, freq="M"),
        ("when", "time"): [datetime.time(8 + 9 * bit, 30) for bit in flip],
        ("who", "uuid"): [uuid.UUID(int=2**100 + int(bit)) for bit in flip],
        ("who", "bytes"): [[b"caf\xc3\xa9", b"\xff"][bit] for bit in flip],
        ("who", "id"): 2**62 + flip,
        ("size", ""): [*map(str, range(10)), ".", *map(str, range(29))],
        ("sold", ""): flip,
    })
    memory, _ = learned(client, "m", rows)
    assert [(c.name, c.type) for c in memory.stats().config.columns] == [
        ("when month", 4), ("when time", 4), ("who uuid", 2), ("who bytes", 2), ("who id", 2),
        ("size", 1),
    ]  # Dates, categories and a number.
    assert list(memory.predict(rows).values) == list(flip)
    rows.loc[10, ("size", "")] = "x"
    with pytest.raises(sdm.InvalidArgumentError, match='^row 10, column "size": "x"'):
        memory.learn(rows)
    assert memory.learn(rows, missing="x").rows == count

    numbered = pd.DataFrame({0: flip, 1: flip * 12, 2: flip})
    memory = sdm.TableMemory.create(
        client, "n", label=2, columns=numbered, types={0: "category"}, periods={1: 24}
    )
    assert [(c.name, c.type) for c in memory.config.columns] == [("0", 2), ("1", 5)]


def test_long_rows_are_cut_by_size(client):
    rows = SHOP[:600].assign(note="é" * 2000)
    memory, result = learned(client, "m", rows, types={"note": "ignored"})
    assert result.rows == len(memory.predict(rows).values) == 600


def test_bad_rows_name_their_cause_and_change_nothing(client):
    def spoiled(column, value, rows=SHOP):
        return rows.assign(**{column: [*rows[column][:-1], value]})

    with pytest.raises(sdm.InvalidArgumentError, match='row 0 .*"free".*types={"price": '):
        learned(client, "m", spoiled("price", "free")[::-1])
    with pytest.raises(sdm.InvalidArgumentError, match='no column "cost"'):
        learned(client, "m", SHOP, types={"cost": "number"})
    with pytest.raises(sdm.InvalidArgumentError, match='disagree on column "price"'):
        learned(client, "m", SHOP, types={"price": "ignored"}, periods={"price": 24})

    memory = sdm.TableMemory.create(client, "m", label="sold", columns=SHOP.columns)
    for rows, cause in [
        (spoiled("price", "free"), 'row 2499 .*"price": "free".* missing="free"'),
        (spoiled("day", "soon"), 'row 2499 .*"day": "soon" is not a date'),
        (spoiled("price", np.inf), 'row 2499 .*"price": "inf"'),
        (spoiled("town", ["Oslo"]), r"row 2499, column 'town': \['Oslo'\]"),
        (spoiled("town", "x" * 2**22), "row 2499 takes over 3 MiB"),
        (SHOP.assign(cost=1), 'ignore="cost"'),
        (SHOP.drop(columns="town"), 'lacks .* "town".*allow_absent_columns=True'),
        (SHOP.drop(columns="town").to_dict("list"), 'lacks .* "town"'),
        (SHOP.drop(columns="sold"), "sold"),
        ({"price": [1, 2], "sold": ["no"]}, "'sold' has 1 cells, but column 'price' has 2"),
        (np.zeros((5, 3)), "the 4 columns"),
    ]:
        with pytest.raises(sdm.InvalidArgumentError, match=cause):
            memory.learn(rows)
    assert memory.stats().rows == 0
