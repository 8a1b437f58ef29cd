"""Repeats the papers' experiments through a running sdm-server, and draws the results."""

import argparse
import sys
import time
from pathlib import Path

import binary_pictures
import forecast_pictures
import image_pictures
import sequence_pictures
import table_pictures
from shared import Setup, save

import sdm

PICTURES = {
    "capacity": binary_pictures.capacity,
    "critical-distance": binary_pictures.critical_distance,
    "recall": image_pictures.recall,
    "lissajous": sequence_pictures.lissajous,
    "table": table_pictures.learning,
    "forecast": forecast_pictures.forecast,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="pictures", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PICTURE", help=", ".join(PICTURES))
    parser.add_argument("--out", type=Path, default=Path("pictures"), help="the folder to write")
    parser.add_argument("--server", help="HOST:PORT; by default SDM_SERVER, or 127.0.0.1:50051")
    parser.add_argument("--data", type=Path, help="the public data; made-up rows by default")
    parser.add_argument(
        "--images",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz"),
        help="Fashion-MNIST's test images; by default those of Debian's dataset-fashion-mnist",
    )
    parser.add_argument("--quick", action="store_true", help="smaller memories, fewer samples")
    flags = parser.parse_args()
    if unknown := set(flags.names) - set(PICTURES):
        parser.error(f"there is no picture {min(unknown)!r}; choose from {', '.join(PICTURES)}")

    setup = Setup(sdm.Client(flags.server), flags.quick, flags.data, flags.images)
    flags.out.mkdir(parents=True, exist_ok=True)
    missing = []
    for name in flags.names or PICTURES:
        start = time.monotonic()
        try:
            figure, finding = PICTURES[name](setup)
        except FileNotFoundError as error:
            missing.append(f"{name} was not drawn: {error}")
            continue
        save(figure, flags.out / f"{name}.png")
        print(f"{flags.out / name}.png ({time.monotonic() - start:.0f} s): {finding}", flush=True)
    sys.exit("\n".join(missing) or 0)


if __name__ == "__main__":
    try:
        main()
    except sdm.SdmError as failure:
        sys.exit(f"pictures: {failure}")
