"""A channel to a server or a cluster, with deadlines, retries and failover."""

import functools
import itertools
import random
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import grpc
from google.protobuf import wrappers_pb2
from google.protobuf.message import Message

from sdm import _access
from sdm._access import FilePath
from sdm._servers import Servers
from sdm._messages import M
from sdm.errors import DeadlineExceededError, InvalidArgumentError, explain

C = TypeVar("C", bound="Connection")

# In a refusal's trailing metadata, this says that the call may be sent again soon.
_RETRY_PUSHBACK = "grpc-retry-pushback-ms"
# A server that is stopping cancels its calls.
_AWAY = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class Connection:
    """Makes any call of the API, which the request's type names. Thread-safe."""

    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        token_file: FilePath | None = None,
        tls: bool | None = None,
        tls_ca: FilePath | None = None,
        tls_cert: FilePath | None = None,
        tls_key: FilePath | None = None,
        tls_server_name: str | None = None,
        allow_cleartext_token: bool | None = None,
        timeout: float = 120,
        stream_timeout: float = 6 * 3600,
        retry_for: float = 60,
        first_retry_for: float = 5,
    ) -> None:
        """Checks the options; the first call connects. What is left out comes from the CLI's
        environment variables, such as SDM_SERVER and SDM_TOKEN. `server` is HOST:PORT, or several
        of one cluster with commas between them.

        Times are in seconds. `timeout` is the deadline of one call. Reads, and changes that have a
        request id, are retried for `retry_for` while the server is away or busy, but only for
        `first_retry_for` until it has answered once.
        """
        self.server = _access.find_server(server)
        self.timeout = timeout
        self.stream_timeout = stream_timeout
        self.retry_for = retry_for
        self.first_retry_for = first_retry_for
        self._has_answered = False

        found_token = _access.find_token(self.server, token, token_file)
        self._metadata = [("authorization", f"Bearer {found_token}")] if found_token else []
        found_tls = _access.find_tls(tls, tls_ca, tls_cert, tls_key, tls_server_name)
        self._tls = found_tls is not None
        if found_token and not self._tls:
            _access.check_cleartext_token(self.server, allow_cleartext_token)
        self._servers = Servers(self.server, found_tls)
        self._access_arguments = {
            "token": token,
            "token_file": token_file,
            "tls": self._tls,
            "tls_ca": tls_ca,
            "tls_cert": tls_cert,
            "tls_key": tls_key,
            "tls_server_name": tls_server_name,
            "allow_cleartext_token": allow_cleartext_token,
        }

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no secret that was read from a file or the environment. The process that
        loads it reads those itself."""
        public = ("server", "timeout", "stream_timeout", "retry_for", "first_retry_for")
        return self._access_arguments | {name: getattr(self, name) for name in public}

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        Connection.__init__(self, **arguments)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.server!r})"

    def __enter__(self: C) -> C:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._servers.close()

    def is_serving(self) -> bool:
        """Asks the standard health service, once at each address until one serves."""
        for _ in self._servers.targets:
            channel = self._servers.current()
            if _check_health(channel, min(self.timeout, 5), wait=False):
                return True
            self._servers.move_on(channel)
        return False

    def call(self, request: Message, reply: type[M]) -> M:
        method = _method(request, reply)
        is_read = not hasattr(request, "request_id")

        def attempt(channel: grpc.Channel) -> Any:
            arguments = request, self.timeout, self._metadata
            if is_read:
                found = self._servers.kept_reads.ask(channel, method[0], *arguments)
                if found is not None:
                    return reply.FromString(found)
            return channel.unary_unary(*method)(*arguments)

        answer: M = self._retry(request, attempt)
        return answer

    def upload(self, first: Message, rest: Callable[[], Iterable[Message]], reply: type[M]) -> M:
        """Streams `first` and then `rest()`, which each retry calls again."""

        def attempt(channel: grpc.Channel) -> Any:
            send = channel.stream_unary(*_method(first, reply))
            return send(itertools.chain([first], rest()), self.stream_timeout, self._metadata)

        answer: M = self._retry(first, attempt)
        return answer

    def download(self, request: Message, reply: type[M]) -> Iterator[M]:
        """Yields a stream's replies. Retries only before the first."""

        def start(channel: grpc.Channel) -> tuple[grpc.Call, list[M]]:
            send = channel.unary_stream(*_method(request, reply))
            stream = send(request, self.stream_timeout, self._metadata)
            return stream, list(itertools.islice(stream, 1))

        stream, head = self._retry(request, start)
        try:
            yield from itertools.chain(head, stream)
        except grpc.RpcError as failure:
            raise explain(failure, self.server, self._tls) from None
        finally:
            stream.cancel()

    def _retry(self, request: Message, attempt: Callable[[grpc.Channel], Any]) -> Any:
        # A change without an id would count twice.
        repeatable = getattr(request, "request_id", None) != ""
        first_failure = None
        pause = 0.02
        for tries in itertools.count(1):
            channel = self._servers.current()
            try:
                result = attempt(channel)
                self._has_answered = True
                return result
            except grpc.RpcError as failure:
                away = failure.code() in _AWAY
                busy = _RETRY_PUSHBACK in dict(failure.trailing_metadata() or ())
                error = explain(failure, self.server, self._tls)
            self._has_answered |= not away
            # A single name gets a few tries, which gRPC spreads over its addresses. After those, a
            # new connection may lead a load balancer to another server.
            failed = away or isinstance(error, DeadlineExceededError)
            if failed and (len(self._servers.targets) > 1 or tries % 3 == 0):
                self._servers.move_on(channel)
            first_failure = first_failure or time.monotonic()
            patience = self.retry_for
            if not self._has_answered:
                patience = min(patience, self.first_retry_for)
            if not (busy or away and repeatable) or time.monotonic() - first_failure >= patience:
                raise error
            # The jitter keeps clients from coming back all at once, even if seeded alike.
            wake = time.monotonic() + pause * random.SystemRandom().uniform(0.5, 1)
            if away:
                if getattr(request, "request_id", "").startswith("+load-"):  # It may have arrived.
                    request.request_id = request.request_id[1:]
                # Unless some call is waiting, gRPC 1.51 attends to a reconnect only every 5 s.
                _check_health(self._servers.current(), wake - time.monotonic(), wait=True)
            time.sleep(max(0, wake - time.monotonic()))
            pause = min(2 * pause, 1)


def _check_health(channel: grpc.Channel, timeout: float, wait: bool) -> bool:
    # On the wire these equal an empty HealthCheckRequest and a HealthCheckResponse.
    check = channel.unary_unary(
        "/grpc.health.v1.Health/Check", None, wrappers_pb2.Int32Value.FromString
    )
    try:
        return bool(check(b"", timeout, wait_for_ready=wait).value == 1)
    except grpc.RpcError:
        return False


def _method(request: Message, reply: type[Message]) -> tuple[str, object, object]:
    """The path, serializer and parser of the one call that takes this request."""
    path = _path(request.DESCRIPTOR, reply.DESCRIPTOR)
    return path, type(request).SerializeToString, reply.FromString


@functools.cache
def _path(request: Any, reply: Any) -> str:
    """From the messages' descriptors."""
    for service in request.file.services_by_name.values():
        for method in service.methods:
            if (method.input_type, method.output_type) == (request, reply):
                return f"/{service.full_name}/{method.name}"
    raise InvalidArgumentError(f"no call takes a {request.name} and gives a {reply.name}")
