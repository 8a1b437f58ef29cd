"""The table reader on public files: csv-spectrum, and the sample tables as users save them."""

import csv
import datetime
import io
import json
import re
import subprocess

import pytest

from harness.api import BUILD

ROWS = 1500


def dump(mode, content):
    result = subprocess.run(
        [BUILD / "bin/dump_file", mode, "-"], input=content, capture_output=True, timeout=60
    )
    assert result.returncode == 0, result.stderr
    names, _, *rows = map(json.loads, result.stdout.splitlines())
    return names, rows


def test_csv_spectrum(data):
    paths = sorted((data / "csv-spectrum").glob("*.csv"))
    assert paths
    for path in paths:
        names, rows = dump("text", path.read_bytes())
        expected = json.loads(path.with_suffix(".json").read_text())
        assert [dict(zip(names, row)) for row in rows] == expected, path.name
    print(f"csv-spectrum: {len(paths)} files parse to their JSON")


def day_of(cell):
    return datetime.datetime.fromisoformat(cell + "T00:00+00:00")


def is_day(cell):
    return re.fullmatch(r"\d{4}-\d\d-\d\d", cell)


def meaning(cell):
    if is_day(cell):
        return day_of(cell).timestamp()
    try:
        return float(cell)
    except ValueError:
        return None if cell == "?" else cell


def saved(rows, cell=lambda text: text, above="", empty_rows=0, **dialect):
    file = io.StringIO()
    writer = csv.writer(file, **dialect)
    writer.writerow(rows[0])
    writer.writerows([cell(text) for text in row] for row in rows[1:])
    writer.writerows([[""] * len(rows[0])] * empty_rows)
    return (above + file.getvalue()).encode()


def with_days(spelling):
    return lambda cell: day_of(cell).strftime(spelling) if is_day(cell) else cell


def with_decimal_comma(cell):
    return cell.replace(".", ",") if isinstance(meaning(cell), float) else cell


FORMS = {
    "plain": dict(lineterminator="\n"),
    "excel": dict(above="\ufeff", empty_rows=2),
    "tabs": dict(delimiter="\t", lineterminator="\r"),
    "quoted": dict(quoting=csv.QUOTE_ALL),
    "padded": dict(cell=lambda cell: f"  {cell} "),
    "blank rows": dict(lineterminator="\n\n"),
    "title": dict(above="Results, final\n# exported 2024-01-31\n\n"),
    "decimal comma": dict(delimiter=";", cell=with_decimal_comma),
    "quoted decimal comma": dict(cell=with_decimal_comma),
    "NA": dict(cell=lambda cell: "NA" if cell == "?" else cell),
    "day first": dict(cell=with_days("%d/%m/%Y")),
    "month first": dict(cell=with_days("%m/%d/%y")),
    "month name": dict(cell=with_days("%b %d, %Y")),
}


@pytest.mark.parametrize("folder", ["tables", "series"])
def test_saved_forms_read_as_the_clean_file(data, folder):
    paths = sorted((data / folder).glob("*.csv"))
    assert paths
    for path in paths:
        lines = path.read_text().splitlines()[: ROWS + 1]
        rows = list(csv.reader(lines, delimiter=";" if ";" in lines[0] else ","))
        expected = rows[0], [[meaning(cell) for cell in row] for row in rows[1:]]
        for name, form in FORMS.items():
            same = dump("table", saved(rows, **form)) == expected
            assert same, (path.name, name)
    print(f"{folder}: {len(paths)} files in {len(FORMS)} forms each read as the clean file")
