"""A gRPC channel that opens at its first use, and is never used across a fork."""

import os
import threading

import grpc

from sdm import _access
from sdm.errors import FailedPreconditionError

# A fork copies gRPC's locks and sockets without its threads. Calls in the child then hang, even on
# new channels, and no setting of gRPC prevents that in all its releases.
_grpc_process: int | None = None  # The process that started gRPC, if any has.


def _forked() -> bool:
    return _grpc_process not in (None, os.getpid())


class LazyChannel:
    """Thread-safe."""

    def __init__(self, server: str, tls: _access.TlsFiles | None) -> None:
        self._server = server
        self._tls = tls
        self._lock = threading.Lock()
        self._channel: grpc.Channel | None = None  # Guarded by _lock.

    def get(self) -> grpc.Channel:
        global _grpc_process
        if _forked():
            raise FailedPreconditionError(
                "this process was forked from one that had already called a server, and gRPC "
                "cannot run after that. Start workers with multiprocessing.get_context('spawn'), "
                "use threads, or fork before the first call"
            )
        _grpc_process = os.getpid()
        with self._lock:
            self._channel = self._channel or self._open()
            return self._channel

    def close(self) -> None:
        """A later call opens it again."""
        if _forked():
            return
        with self._lock:
            channel, self._channel = self._channel, None
        if channel:
            channel.close()

    def _open(self) -> grpc.Channel:
        options = [
            ("grpc.enable_http_proxy", int(not _access.is_loopback(self._server))),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.enable_retries", 0),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        if self._tls is None:
            return grpc.insecure_channel(self._server, options)
        return grpc.secure_channel(self._server, grpc.ssl_channel_credentials(*self._tls), options)
