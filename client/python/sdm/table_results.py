"""What a table memory's calls return."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from sdm._arrays import Counts, Reals
from sdm._batch import Batch
from sdm._messages import gather
from sdm.errors import FailedPreconditionError
from sdm.v1 import table_service_pb2 as api
from sdm.v1.table_pb2 import TableScore

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class LearnResult:
    rows: int
    unlabelled_rows: int  # These were left out.
    score: TableScore  # Of these rows, each predicted before it was learned.
    unknown_keys: int = 0  # Labels left out, since no row was waiting under their key.

    @classmethod
    def from_replies(cls, replies: Sequence[api.LearnTableResponse]) -> "LearnResult":
        classes = replies and replies[-1].HasField("class_score")
        scores = [reply.class_score if classes else reply.number_score for reply in replies]
        total = TableScore(scored_rows=sum(score.scored_rows for score in scores))
        for score in scores:
            for figure, mean in score.ListFields():
                if isinstance(mean, float) and score.scored_rows:
                    share = mean * score.scored_rows / total.scored_rows
                    setattr(total, figure.name, getattr(total, figure.name) + share)
        return cls(
            rows=sum(reply.rows for reply in replies),
            unlabelled_rows=sum(reply.unlabelled_rows for reply in replies),
            score=total,
            unknown_keys=sum(reply.unknown_keys for reply in replies),
        )


@dataclass(frozen=True, eq=False)
class Predictions:
    """The first five fields have one entry for each row, or are that entry for a single dict."""

    values: npt.NDArray[Any]  # The most probable class, or the number.
    probabilities: Reals  # One for each of `classes`.
    evidence_rows: Reals  # The learned rows behind a typical location that the row selects.
    unfamiliar_cells: Counts  # Unseen categories, far-out numbers, and cells never missing before.
    margins: Reals  # For a number: as `margin`, but wider among labels that vary more. Else NaN.
    classes: npt.NDArray[Any]  # Numbers or booleans if they all read as such. Empty for a number.
    margin: float | None  # For a number: nine in ten recent rows were predicted to within this.
    _index: Any = field(repr=False)
    repeated_keys: int = 0  # Remembered rows that took the place of one with the same key.

    @classmethod
    def from_replies(
        cls, batch: Batch, replies: Sequence[api.PredictTableResponse]
    ) -> "Predictions":
        last = replies[-1] if replies else api.PredictTableResponse()
        if any(bool(reply.classes) != bool(last.classes) for reply in replies):
            raise FailedPreconditionError("the label's type was settled meanwhile; predict again")
        classes = _as_values(list(last.classes))
        probabilities = np.zeros((len(batch), len(classes)))
        if last.classes:
            values = classes[gather(replies, "class_indexes", np.int64)]
            # Another client may have taught new classes between the replies.
            start = 0
            for reply in replies:
                shares = gather([reply], "probabilities", np.float64)
                chunk = slice(start, start := start + len(reply.class_indexes))
                probabilities[chunk, :len(reply.classes)] = shares.reshape(-1, len(reply.classes))
        else:
            values = gather(replies, "numbers", np.float64)

        margins = gather(replies, "margins", np.float64)
        if len(margins) != len(batch):
            margins = np.full(len(batch), last.margin if last.HasField("margin") else np.nan)

        def shaped(result: npt.NDArray[Any]) -> Any:
            return result[0] if batch.single and replies else result

        return cls(
            values=shaped(values),
            probabilities=shaped(probabilities),
            evidence_rows=shaped(gather(replies, "evidence_rows", np.float64)),
            unfamiliar_cells=shaped(gather(replies, "unfamiliar_cells", np.int64)),
            margins=shaped(margins),
            classes=classes,
            margin=last.margin if last.HasField("margin") else None,
            _index=batch.index,
            repeated_keys=sum(reply.repeated_keys for reply in replies),
        )

    def to_frame(self) -> "pandas.DataFrame":
        """The columns of `sdm table predict`, with the rows' index."""
        import pandas

        values = np.atleast_1d(self.values)
        if len(self.classes):
            shares = np.atleast_2d(self.probabilities)
            certainty = {
                "probability": shares.max(axis=1),
                **{f"p_{name}": share for name, share in zip(self.classes, shares.T)},
            }
        else:
            certainty = {"low": values - self.margins, "high": values + self.margins}
        columns = {
            "prediction": values,
            **certainty,
            "evidence_rows": self.evidence_rows,
            "unfamiliar_cells": self.unfamiliar_cells,
        }
        return pandas.DataFrame(columns, index=self._index)


def _as_values(classes: list[str]) -> npt.NDArray[Any]:
    """The server names classes by text, which would never equal the user's 1 or True."""
    if all(re.fullmatch(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]*[1-9])?", name) for name in classes):
        return np.array([float(name) if "." in name else int(name) for name in classes])
    if all(name.lower() in ("true", "false") for name in classes):
        return np.array([name.lower() == "true" for name in classes])
    return np.array(classes, object)
