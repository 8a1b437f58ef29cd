#!/usr/bin/env python3
"""Writes the files that the manual's examples use. All of their data is made up."""

import argparse
import datetime
import math
import sys
from collections.abc import Iterable
from pathlib import Path
from random import Random

Bits = list[int]
Files = dict[str, bytes]

FACE_SIDE = 24


def as_npy(rows: list[Bits]) -> bytes:
    header = str({"descr": "|u1", "fortran_order": False, "shape": (len(rows), len(rows[0]))})
    # The header's length, 118, makes the rows start at byte 128.
    return b"\x93NUMPY\1\0\x76\0" + f"{header:117}\n".encode() + b"".join(map(bytes, rows))


def as_lines(rows: Iterable[Iterable[object]], separator: str) -> bytes:
    return "".join(separator.join(map(str, row)) + "\n" for row in rows).encode()


def damaged(random: Random, rows: list[Bits], share: float) -> list[Bits]:
    return [[bit ^ (random.random() < share) for bit in row] for row in rows]


def face(wide: bool, big_eyes: bool, smile: bool) -> Bits:
    def is_lit(x: float, y: float) -> bool:
        in_head = math.hypot(x / (1 if wide else 0.75), y) < 1
        in_eye = math.hypot(abs(x) - 0.33, y + 0.3) < (0.26 if big_eyes else 0.11)
        lip = 0.62 - 1.6 * x * x if smile else 0.28 + 1.6 * x * x
        return in_head and not in_eye and not (abs(x) < 0.45 and abs(y - lip) < 0.12)

    axis = [(2 * n + 1) / FACE_SIDE - 1 for n in range(FACE_SIDE)]
    return [int(is_lit(x, y)) for y in axis for x in axis]


def faces(random: Random) -> Files:
    """Four pictures, their names, and the same with a tenth of their pixels flipped."""
    rows = [face(wide, wide == smile, smile) for wide in (True, False) for smile in (True, False)]
    return {
        "faces.npy": as_npy(rows),
        "names.txt": b"wide smile\nwide frown\nnarrow smile\nnarrow frown\n",
        "damaged.npy": as_npy(damaged(random, rows, 0.1)),
    }


def words(random: Random) -> Files:
    """Random keys and values of 256 bits, and the first five keys with some bits flipped."""
    keys, values = (damaged(random, [[0] * 256] * 100, 0.5) for _ in range(2))
    return {
        "keys.txt": as_lines(keys, ""),
        "values.txt": as_lines(values, ""),
        "noisy-keys.txt": as_lines(damaged(random, keys[:5], 0.02), ""),
    }


def weather(random: Random) -> Files:
    """Days on which damp air, low pressure and a west wind bring rain, as a table and as bits."""

    def gauge(value: float, low: float, high: float) -> Bits:
        return [int(value > low + (high - low) * n / 64) for n in range(64)]

    table: list[list[object]] = [["date", "temperature", "humidity", "pressure", "wind", "rained"]]
    bits, rained = [], []
    for day in range(1003):
        date = datetime.date(2022, 1, 1) + datetime.timedelta(day)
        warmth = round(11 - 9 * math.cos(2 * math.pi * day / 365) + random.gauss(0, 3), 1)
        humidity, pressure = random.randint(35, 100), round(random.gauss(1013, 9))
        wind = random.choice(["north", "east", "south", "west"])
        wetness = (humidity - 75) / 10 + (1013 - pressure) / 9 + (wind == "west")
        rain = wetness > random.gauss(0, 0.5)
        table.append([date, warmth, humidity, pressure, wind, "yes" if rain else "no"])
        gauges = gauge(warmth, -5, 27) + gauge(humidity, 35, 100) + gauge(pressure, 990, 1036)
        bits.append(gauges + [int(wind == "west")] * 64)
        rained.append([int(rain)])
    return {
        "days.csv": as_lines(table[:-3], ","),
        "tomorrow.csv": as_lines((row[:-1] for row in table[:1] + table[-3:]), ","),
        "days.npy": as_npy(bits[:-3]),
        "rained.npy": as_npy(rained[:-3]),
        "today.txt": as_lines([bits[-3]], ""),
    }


def gaits(random: Random) -> Files:
    """The angles of a leg's joints, 50 times a second."""

    def recording(strides_a_second: float, swing: float) -> list[list[object]]:
        rows: list[list[object]] = [["time", "hip", "knee", "ankle"]]
        start = random.uniform(0, 2 * math.pi)
        for tick in range(500):
            phase = start + 2 * math.pi * strides_a_second * tick / 50
            angles = (
                math.sin(phase),
                1 + math.sin(phase - 1.2) + 0.5 * math.sin(2 * phase),
                0.5 * math.sin(2 * phase + 0.7),
            )
            rows.append([tick / 50, *(round(swing * a + random.gauss(0, 0.05), 2) for a in angles)])
        return rows

    walk = recording(0.93, 20)
    return {
        "walk.csv": as_lines(walk, ","),
        "start.csv": as_lines(walk[:11], ","),
        "other-walk.csv": as_lines(recording(0.95, 20.5), ","),
        "run.csv": as_lines(recording(1.43, 35), ","),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="created if it is not there")
    folder = parser.parse_args().folder
    files: Files = {}
    for make in (faces, words, weather, gaits):
        files |= make(Random(0))
    try:
        for name, content in files.items():
            if (folder / name).exists() and (folder / name).read_bytes() != content:
                sys.exit(f"{folder / name} exists and is not the sample; name another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        sys.exit(f"cannot write the samples: {error}")
    print(f"wrote {len(files)} files to {folder}")


if __name__ == "__main__":
    main()
