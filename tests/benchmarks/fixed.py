"""Other fixed memories of 1,000 bits with 10,000 items, as `sdm bench` measures them."""

from benchmarks.bench import Bench, peak_bytes, print_table, transposed

CASES = {
    "Nearest 1,072": ["--nearest", 1072],
    "Stored addresses": ["--addresses", "independent"],
    # Nearest-K selects exactly as many; no radius comes within 10%.
    "10,000,000 locations": ["--locations", 10_000_000, "--nearest", 1072],
}


def measure(bench: Bench, flags: list[object]) -> dict[str, float]:
    with bench.server() as server:
        report = server.json("bench", "--seconds", 0.5, *flags)
        times = {
            f"{case['case']}, {case['batch']} a call, {case['clients']} at once":
                1000 / case["rows_per_second"]
            for case in report["cases"]
        }
        return times | {"Peak RSS, GB": peak_bytes(server) / 1e9}


def run(bench: Bench) -> None:
    columns = {title: measure(bench, flags) for title, flags in CASES.items()}
    print_table("Milliseconds a row", transposed(columns))
