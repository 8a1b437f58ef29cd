"""What a frame's times and recording ids say about its rows, by the CLI's rules.

Only frames come here, so pandas is at hand.
"""

import datetime
import enum
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdm._arrays import Reals, is_series
from sdm.errors import InvalidArgumentError

# A column that begins with a clock's or a counter's word is time if it also runs as time does.
_CLOCK_WORDS = frozenset(
    "t ts ms sec secs second seconds minute hour day week month year elapsed zeit".split()
)
_COUNTER_WORDS = frozenset(
    "i j k n no nr id idx index row frame step tick sample epoch iteration unnamed count".split()
)
# These name nothing but a row's own time, unlike "hour" or "reaction_time".
_PLAIN_TIME_WORDS = frozenset("t ts time timestamp zeit".split())
_RECORDING_WORDS = frozenset(
    "id recording trial take episode track session trajectory subject series sequence run".split()
)
_YEAR_FIRST = re.compile(r"\d{4}[-/]\d\d?\b")
_OTHER_DATE = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?:\d\d")

# For jitter, rounding, and months of 28 to 31 days.
_STEP_SLACK = 1.25
# Of regular steps' quartiles. Rounded times may step by one digit, or by two.
_MOST_SPREAD = 2.5


class _Rank(enum.IntEnum):
    """Of a frame's clocks, the first in this order counts."""

    DATE = enum.auto()
    CLOCK = enum.auto()
    SHUFFLED = enum.auto()  # Or no time at all: beside a true clock, T is a temperature.
    COUNTER = enum.auto()


@dataclass(frozen=True, eq=False)
class _Clock:
    name: str  # As a message calls it.
    times: Reals  # In seconds for dates. NaN where missing or unreadable.
    rank: _Rank

    def step_quartiles(self) -> tuple[float, float, float]:
        """Zeros for a counter, and for a lone step, which may be a weekend."""
        steps = np.diff(self.times)
        if (steps < 0).sum() > (steps > 0).sum():
            steps = -steps
        steps = np.sort(steps[steps >= 0])
        if self.rank > _Rank.CLOCK or len(steps) < 2:
            return 0, 0, 0
        return steps[len(steps) // 4], steps[len(steps) // 2], steps[-1 - len(steps) // 4]


def layout(sample: Any) -> tuple[list[str], float]:
    """A frame's coordinates, and its time step or 0."""
    import pandas

    frame = (sample.to_frame() if is_series(sample) else sample).rename(columns=str)
    clock = _find_clock(frame)
    has_true_clock = clock is not None and clock.rank <= _Rank.CLOCK

    def is_coordinate(name: str, column: Any) -> bool:
        if column.dtype.kind in "biuf" and frame.shape[1] == 1:
            return True
        if own := _as_clock(name, column):
            return own.rank == _Rank.SHUFFLED and has_true_clock
        if _is_recording_id(name, column):
            return False
        return column.empty or bool(pandas.to_numeric(column, errors="coerce").notna().any())

    coordinates = [name for name, column in frame.items() if is_coordinate(name, column)]
    if not coordinates:
        raise InvalidArgumentError("the frame has no column of numbers to follow; give their names")
    clock = _find_clock(frame.drop(columns=coordinates))
    short, usual, long = clock.step_quartiles() if clock else (0, 0, 0)
    return coordinates, usual if long <= _MOST_SPREAD * short else 0


def check(what: str, others: Any, time_step: float) -> None:
    """Refuses all but one recording, oldest row first, at `time_step` unless that is 0.

    `others` is the frame without its coordinates.
    """
    for name, column in others.items():
        if _is_recording_id(name, column) and column.nunique() > 1:
            raise InvalidArgumentError(
                f"column {name!r} of {what} names several recordings; give each as a frame of its "
                f"own, as in learn(*(part for _, part in frame.groupby({name!r})))"
            )
    if not (clock := _find_clock(others)):
        return
    if fault := _disorder(clock.times):
        raise InvalidArgumentError(
            f"the time in {clock.name} of {what} {fault}. If it is not the rows' time, drop it, "
            "or name it in `columns` at create"
        )
    short, step, long = clock.step_quartiles()
    if step and time_step and not short / _STEP_SLACK <= time_step <= long * _STEP_SLACK:
        raise InvalidArgumentError(
            f"the time in {clock.name} of {what} moves in steps of {step:.4g}, but the memory's "
            f"time_step is {time_step:.4g}; resample the rows or, if only the unit differs, drop it"
        )


def _disorder(times: Reals) -> str | None:
    """What keeps the times from rising, and the mend."""
    steps = np.diff(times)
    if not (known := np.isfinite(times)).all():
        return (
            f"is missing or unclear in row {known.argmin()}; fill it in, and convert text with "
            "pandas.to_datetime"
        )
    if (steps < 0).any():
        if (steps <= 0).all():
            return "runs backwards; put the oldest row first, as frame[::-1] does"
        return (
            f"falls back in row {(steps < 0).argmax() + 1}; sort the rows or, if a new recording "
            "starts there, give each as a frame of its own"
        )
    # Rounding makes some times equal, but not half of them.
    if len(steps) > 3 and 2 * np.count_nonzero(steps) <= len(steps):
        return f"stands still in row {(steps == 0).argmax() + 1}; give one row for each moment"
    return None


def _find_clock(frame: Any) -> _Clock | None:
    clocks = [found for name, column in frame.items() if (found := _as_clock(name, column))]
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level).to_series()
        if clock := _as_clock(str(name), index):
            clocks.insert(0, _Clock("the index", clock.times, clock.rank))
    return min(clocks, key=lambda clock: clock.rank) if clocks else None


def _as_clock(name: str, column: Any) -> _Clock | None:
    title = f"column {name!r}"
    if column.dtype.kind not in "iuf":
        seconds = _seconds(column)
        return None if seconds is None else _Clock(title, seconds, _Rank.DATE)
    values = column.to_numpy(np.float64, na_value=np.nan)
    word, lower = _first_word(name), name.lower()
    measures_time = word in _CLOCK_WORDS or "time" in lower or lower.startswith("date")
    if not measures_time and word not in _COUNTER_WORDS:
        return None
    if _runs_as_a_clock(values):
        return _Clock(title, values, _Rank.CLOCK if measures_time else _Rank.COUNTER)
    if word in _PLAIN_TIME_WORDS or len(values) >= 8 and _steps_evenly(np.sort(values)):
        return _Clock(title, values, _Rank.SHUFFLED)
    return None


def _seconds(column: Any) -> Reals | None:
    """None unless the column holds dates or durations."""
    import pandas

    if isinstance(column.dtype, pandas.PeriodDtype):
        column = column.dt.start_time
    elif column.dtype.kind not in "mM":
        first = next(iter(column.dropna()), None)
        if not isinstance(first, datetime.date) and not _YEAR_FIRST.match(str(first)):
            # Whether the day or the month comes first is for the caller to say.
            return np.full(len(column), np.nan) if _OTHER_DATE.match(str(first)) else None
        try:
            column = pandas.to_datetime(column.astype(object).map(pandas.Timestamp), utc=True)
        except (TypeError, ValueError):
            return np.full(len(column), np.nan)
    elapsed = (column - column.min()) / pandas.Timedelta(seconds=1)
    seconds: Reals = elapsed.to_numpy(np.float64, na_value=np.nan)
    return seconds


def _runs_as_a_clock(values: Reals) -> bool:
    """Forwards, perhaps with restarts, or evenly backwards."""
    steps = np.diff(values)
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    if falls == len(steps):
        return _steps_evenly(values)
    # A clock that restarts falls by more than a tick.
    restarts = ((steps[:-1] > 0) & (values[2:] < values[:-2])).sum()
    return bool(falls == restarts and rises >= 3 * falls and 2 * rises > len(steps))


def _steps_evenly(values: Reals) -> bool:
    steps = np.diff(values)
    return len(steps) > 1 and bool((np.abs(steps - steps[0]) < 0.02 * np.abs(steps)).all())


def _is_recording_id(name: str, column: Any) -> bool:
    if _first_word(name) not in _RECORDING_WORDS:
        return False
    codes, _ = column.factorize()
    return 4 * np.count_nonzero(np.diff(codes)) < len(codes) - 1


def _first_word(name: str) -> str:
    """As "time" is of "Time (s)" and "frame" of "frame_no"."""
    return re.split(r"[\W\d_]", name.lower(), maxsplit=1)[0]
