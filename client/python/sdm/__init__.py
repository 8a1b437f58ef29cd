"""The Python client of sdm, a server of Sparse Distributed Memories.

    client = sdm.Client()
    memory = sdm.BinaryMemory.create(client, "items", address_bits=256)
    memory.write(items)
    memory.read(cues).data
"""

from sdm.binary import BinaryMemory
from sdm.binary_results import (
    BinaryLocations,
    BinaryRecall,
    BinaryStats,
    EraseResult,
    Match,
    WriteResult,
)
from sdm.client import Client
from sdm.continuous import ContinuousMemory
from sdm.continuous_results import ContinuousLocations, ContinuousRecall, Rollout
from sdm.errors import (
    AlreadyExistsError,
    DeadlineExceededError,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    SdmError,
    SdmWarning,
    UnauthenticatedError,
    UnavailableError,
)
from sdm.sequence import SequenceMemory
from sdm.table import TableMemory
from sdm.table_results import LearnResult, Predictions

__version__ = "0.2.0"

__all__ = [
    "AlreadyExistsError",
    "BinaryLocations",
    "BinaryMemory",
    "BinaryRecall",
    "BinaryStats",
    "Client",
    "ContinuousLocations",
    "ContinuousMemory",
    "ContinuousRecall",
    "DeadlineExceededError",
    "EraseResult",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "LearnResult",
    "Match",
    "NotFoundError",
    "PermissionDeniedError",
    "Predictions",
    "ResourceExhaustedError",
    "Rollout",
    "SdmError",
    "SdmWarning",
    "SequenceMemory",
    "TableMemory",
    "UnauthenticatedError",
    "UnavailableError",
    "WriteResult",
]
