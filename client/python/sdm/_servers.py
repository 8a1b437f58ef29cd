"""The servers that a client may call, and a gRPC channel to the one in use."""

import os
import socket
import threading
import weakref

import grpc

from sdm import _access
from sdm._kept_reads import KeptReads
from sdm.errors import FailedPreconditionError

# A fork copies gRPC's locks and sockets without its threads. Calls in the child then hang, even on
# new channels, and no setting of gRPC prevents that in all its releases.
_grpc_process: int | None = None  # The process that started gRPC, if any has.


def _forked() -> bool:
    return _grpc_process not in (None, os.getpid())


def _has_several_addresses(target: str) -> bool:
    """A name with one IPv4 and one IPv6 address is one server."""
    if _access.is_loopback(target):
        return False
    if target.startswith(("ipv4:", "ipv6:")):
        return "," in target
    host = target.removeprefix("dns:///").rsplit(":", 1)[0]
    try:
        families = [found[0] for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return False
    return len(families) > len(set(families))


class Servers:
    """A channel opens at its first use, and is never used across a fork. Thread-safe."""

    def __init__(self, servers: str, tls: _access.Tls | None) -> None:
        self.targets = _access.split_targets(servers)
        self.kept_reads = KeptReads()
        self._tls = tls
        self._lock = threading.Lock()
        self._index = 0  # Guarded by _lock.
        self._channel: grpc.Channel | None = None  # Guarded by _lock.
        _all.add(self)

    def current(self) -> grpc.Channel:
        global _grpc_process
        if _forked():
            raise FailedPreconditionError(
                "this process was forked from one that had already called a server, and gRPC "
                "cannot run after that. Start workers with multiprocessing.get_context('spawn'), "
                "use threads, or fork before the first call"
            )
        _grpc_process = os.getpid()
        with self._lock:
            self._channel = self._channel or self._open(self.targets[self._index])
            return self._channel

    def move_on(self, failed: grpc.Channel) -> None:
        """Unless another call has done so, drops `failed` for a new channel to the next server.
        gRPC closes it once the calls that still use it have ended."""
        with self._lock:
            if self._channel is failed:
                self._channel = None
                self._index = (self._index + 1) % len(self.targets)

    def let_go(self) -> None:
        """Drops the channel, but leaves it to the calls in flight. A later call opens another."""
        with self._lock:
            self._channel = None

    def close(self) -> None:
        """A later call opens it again."""
        if _forked():
            return
        self.kept_reads.close()
        with self._lock:
            channel, self._channel = self._channel, None
        if channel:
            channel.close()

    def _open(self, target: str) -> grpc.Channel:
        spread = _has_several_addresses(target)
        # A server that has gone silent is left soon if there is another. The only one gets time,
        # since the cause may be a slow link.
        has_others = spread or len(self.targets) > 1
        silence_ms = 3_000 if has_others else 20_000
        options = [
            ("grpc.enable_http_proxy", int(not _access.is_loopback(target))),
            ("grpc.lb_policy_name", "round_robin" if spread else "pick_first"),
            ("grpc.keepalive_time_ms", 2_000 if has_others else 10_000),
            ("grpc.keepalive_timeout_ms", silence_ms),
            ("grpc.http2.ping_timeout_ms", silence_ms),  # The same, in later releases.
            ("grpc.min_reconnect_backoff_ms", silence_ms),  # Limits a connect.
            ("grpc.http2.max_pings_without_data", 0),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.enable_retries", 0),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        if self._tls is None:
            return grpc.insecure_channel(target, options)
        *pems, server_name = self._tls
        if server_name:
            options.append(("grpc.ssl_target_name_override", server_name))
        return grpc.secure_channel(target, grpc.ssl_channel_credentials(*pems), options)


def _before_fork() -> None:
    """Debian 13's gRPC waits for ever in a fork while a channel is open."""
    if not _forked():
        for servers in list(_all):
            servers.let_go()


_all: "weakref.WeakSet[Servers]" = weakref.WeakSet()
if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(before=_before_fork)
