"""The exceptions and warnings of this package."""

import grpc


class SdmError(Exception):
    """A call failed, or was refused before it was sent. `code` is the gRPC status's name."""

    code = "UNKNOWN"
    # Set when a load fails part of the way: the id that resumes it, and the rows that went in.
    request_id: str | None = None
    rows_done = 0


class InvalidArgumentError(SdmError, ValueError):
    """An argument is wrong. The message says which, and how to correct it."""

    code = "INVALID_ARGUMENT"


class NotFoundError(SdmError):
    """No memory has this name, or it was deleted after it was opened."""

    code = "NOT_FOUND"


class AlreadyExistsError(SdmError):
    """The name is taken."""

    code = "ALREADY_EXISTS"


class FailedPreconditionError(SdmError):
    """The memory or the connection is in no state for this call."""

    code = "FAILED_PRECONDITION"


class UnauthenticatedError(SdmError):
    """The token is missing or wrong."""

    code = "UNAUTHENTICATED"


class PermissionDeniedError(SdmError):
    """The token's role does not allow this call."""

    code = "PERMISSION_DENIED"


class ResourceExhaustedError(SdmError):
    """The call is past one of the server's limits."""

    code = "RESOURCE_EXHAUSTED"


class UnavailableError(SdmError, ConnectionError):
    """The server stayed out of reach for as long as the call was retried."""

    code = "UNAVAILABLE"


class DeadlineExceededError(SdmError, TimeoutError):
    """The server did not answer in time."""

    code = "DEADLINE_EXCEEDED"


class SdmWarning(UserWarning):
    """The call succeeded, but some rows were not stored or have no answer."""


_BY_CODE = {error.code: error for error in SdmError.__subclasses__()}


def _tls_hint(message: str, tls: bool) -> str:
    """gRPC's words for a client and a server that disagree on TLS name neither side."""
    if "; last error: " not in message or "refused" in message.lower():
        return ""
    if tls:
        return " (if it serves TLS, check the certificates; if not, drop the TLS options)"
    return " (if it serves TLS, give tls=True or tls_ca)"


def explain(failure: grpc.RpcError, server: str, tls: bool) -> SdmError:
    """The exception that stands for a failed call."""
    code, message = failure.code().name, failure.details()
    if code == UnavailableError.code:
        message = f"the server at {server} is not available: {message}{_tls_hint(message, tls)}"
    elif code == DeadlineExceededError.code:
        message = f"the server at {server} did not answer in time"
    error = _BY_CODE.get(code, SdmError)(message)
    error.code = code
    return error
