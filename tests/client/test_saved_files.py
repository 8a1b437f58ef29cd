"""Checks the readers against files that NumPy and Python's csv module really write.

Usage: test_saved_files.py DUMP_FILE
"""

import csv
import io
import itertools
import json
import random
import subprocess
import sys
import unittest

import numpy as np

DUMP_FILE = sys.argv.pop(1)
TYPES = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 g".split()


def dump(content, *arguments):
    return subprocess.run([DUMP_FILE, *arguments], input=content, capture_output=True, timeout=60)


def saved(array, save=np.save, **options):
    file = io.BytesIO()
    save(file, array, **options)
    return file.getvalue()


class BitFiles(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(1)

    def assert_reads(self, content, bits):
        result = dump(content, "bits", "-", "/dev/stdout")
        self.assertEqual(result.stderr, b"")
        self.assertEqual(result.stdout, saved(bits, np.savetxt, fmt="%d", delimiter=""))

    def test_every_type_byte_order_and_layout(self):
        bits = self.random.integers(0, 2, (11, 13))
        for code, byte_order, layout in itertools.product(TYPES, "<>", "CF"):
            dtype = np.dtype(code).newbyteorder(byte_order)
            for values in [bits] if dtype.kind in "bu" else [bits, 2 * bits - 1]:
                with self.subTest(dtype=dtype, layout=layout, least=values.min()):
                    self.assert_reads(saved(values.astype(dtype, order=layout)), bits)

    def test_versions_and_shapes(self):
        for shape in [(1, 1), (5000, 3), (9, 4097), (3, 16384)]:
            bits = self.random.integers(0, 2, shape)
            for version, layout in zip([(1, 0), (2, 0), (3, 0)], "CFC"):
                array = bits.astype(float, order=layout)
                self.assert_reads(saved(array, np.lib.format.write_array, version=version), bits)
            self.assert_reads(saved(bits[0]), bits[:1])
            self.assert_reads(saved(bits, np.savetxt), bits)
            windows_csv = saved(bits, np.savetxt, fmt="%d", delimiter=",", newline="\r\n")
            self.assert_reads(windows_csv, bits)

    def test_other_arrays_get_their_mend(self):
        grey = np.array([[0, 1, 1], [1, 0, 0.5]], order="F", dtype="f2")
        for content, message in [
            (saved(grey), "holds 0.5 at [1, 2]"),
            (saved(np.array([[0, 255]], dtype="u1")), "threshold"),
            (saved(np.array([[1, np.nan]])), "holds nan at [0, 1]"),
            (saved(np.array([[0, -1, 1]])), "both 0 and -1"),
            (saved(np.zeros((2, 28, 28))), "reshape"),
            (saved(np.zeros((0, 8))), "holds no bits"),
            (saved(np.zeros((1, 16385))), "the most is 16384"),
            (saved(np.array([[0, None]])), "astype"),
            (saved(np.zeros(2, dtype=[("shape", "u1")])), "astype"),
            (saved(np.zeros((2, 2)), np.savez), "zip archive"),
            (saved(np.zeros((2, 2))) * 2, "one array a file"),
        ]:
            result = dump(content, "bits", "-", "-")
            self.assertEqual((result.returncode, result.stdout), (1, b""))
            self.assertIn(message, result.stderr.decode())


class Tables(unittest.TestCase):
    def test_random_tables_survive_every_dialect(self):
        draw = random.Random(1)
        for delimiter, ending, quoting in itertools.product(
            ",;\t|", ["\n", "\r\n"], [csv.QUOTE_MINIMAL, csv.QUOTE_ALL]
        ):
            rows = [["name", "size", "count"]]
            for _ in range(3000):
                text = "".join(draw.choices('ab ,;"\t|\né硅', k=draw.randrange(6)))
                rows.append([f"x{text}x", draw.gauss(0, 1e3), draw.choice([None, 1, -20])])
            file = io.StringIO()
            writer = csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting)
            writer.writerows(rows)
            result = dump(file.getvalue().encode(), "table", "-")
            self.assertEqual(result.stderr, b"")
            names, types, *values = map(json.loads, result.stdout.splitlines())
            self.assertEqual(types, ["text", "number", "number"])
            self.assertTrue([names, *values] == rows, (delimiter, ending, quoting))


if __name__ == "__main__":
    unittest.main()
