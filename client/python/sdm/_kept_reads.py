"""Most of a small read's time goes into starting and ending its call. So when reads follow each
other closely, a call is kept open for the next ones.

grpcio's public streams hand each message to two more threads, which costs all that this saves. So
this file alone uses the layer below them, as grpcio's own blocking calls do.
"""

import atexit
import os
import threading
import time
import weakref
from typing import Any

import grpc
from grpc._cython import cygrpc

_KEEP_OPEN = ("sdm-keep-open", "1")
_LONGEST_PAUSE = 0.02
# After these an ordinary call may succeed, or say more.
_INCONCLUSIVE = (grpc.StatusCode.OK, grpc.StatusCode.RESOURCE_EXHAUSTED)


class _Failure(grpc.RpcError):  # type: ignore[misc]
    def __init__(self, status: Any) -> None:
        self._status = status
        self.details = status.details
        self.trailing_metadata = status.trailing_metadata

    def code(self) -> grpc.StatusCode:
        return next(code for code in grpc.StatusCode if code.value[0] == self._status.code())


class _OpenCall:
    """Used by one thread at a time. It must be closed."""

    def __init__(self, channel: grpc.Channel, path: str, metadata: Any, timeout: float) -> None:
        self.key = channel, path, timeout
        # It takes requests for so long, and none of them outlasts its timeout by more.
        self.lifetime = min(1, timeout / 20)
        metadata = [*metadata, _KEEP_OPEN]
        self._headers = cygrpc.ReceiveInitialMetadataOperation(0)
        self._status = cygrpc.ReceiveStatusOnClientOperation(0)
        self._due = {"headers", "status"}
        self._call = channel._channel.segregated_call(
            0, path.encode(), None, time.time() + self.lifetime + timeout, metadata, None,
            [((cygrpc.SendInitialMetadataOperation(metadata, 0), self._headers), "headers"),
             ((self._status,), "status")],
        )

    def exchange(self, request: bytes) -> bytes | None:
        reply = cygrpc.ReceiveMessageOperation(0)
        self._call.operate((cygrpc.SendMessageOperation(request, 0), reply), "reply")
        self._due.add("reply")
        self._await("reply", "headers")
        message: bytes | None = reply.message()
        if message is None:
            self._await("status")
            if (failure := _Failure(self._status)).code() not in _INCONCLUSIVE:
                raise failure
        return message

    def is_kept(self) -> bool:
        """After an answer. A server that is full, or older, has ended the call instead."""
        return "status" in self._due and _KEEP_OPEN in self._headers.initial_metadata()

    def close(self) -> None:
        self._call.cancel(cygrpc.StatusCode.cancelled, "")
        self._await(*self._due)
        del self._call, self.key  # A timer still refers to this, and must not keep the channel.

    def _await(self, *tags: str) -> None:
        while not self._due.isdisjoint(tags):
            # If a signal interrupts the wait, grpcio frees the call, and nothing is due any more.
            due, self._due = self._due, set()
            self._due = due - {self._call.next_event().tag}


class KeptReads:
    """Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # The calls that take requests, and whether each is idle. Guarded by _lock.
        self._calls: dict[_OpenCall, bool] = {}
        self._last = "", 0.0  # The latest read's path and time. Guarded by _lock.
        self._refused_until = 0.0  # After a refusal or an error, since each call starts a thread.

    def ask(
        self, channel: grpc.Channel, path: str, request: Any, timeout: float, metadata: Any
    ) -> bytes | None:
        """The reply, or None if the caller is to make an ordinary call."""
        now = time.monotonic()
        with self._lock:
            (last_path, last_time), self._last = self._last, (path, now)
            key = channel, path, timeout
            call = next((c for c, idle in self._calls.items() if idle and c.key == key), None)
            if call:
                self._calls[call] = False
        if call is None:
            if path != last_path or now - last_time > _LONGEST_PAUSE or now < self._refused_until:
                return None
            call = self._open(_OpenCall(channel, path, metadata, timeout))
        kept = False
        try:
            reply = call.exchange(request.SerializeToString())
            kept = call.is_kept()
            return reply
        finally:
            if not kept:
                self._refused_until = now + call.lifetime
            with self._lock:
                if kept := self._calls.pop(call, None) is not None and kept:
                    self._calls[call] = True
            if not kept:
                call.close()

    def close(self) -> None:
        with self._lock:
            calls = list(self._calls)
        for call in calls:
            self._retire(call)

    def _open(self, call: _OpenCall) -> _OpenCall:
        with self._lock:
            self._calls[call] = False
        _in_use[id(self)] = self
        timer = threading.Timer(call.lifetime, self._retire, [call])
        timer.daemon = True
        timer.start()
        return call

    def _retire(self, call: _OpenCall) -> None:
        """If a thread is using it, that thread closes it."""
        with self._lock:
            idle = self._calls.pop(call, False)
        if idle:
            call.close()


_in_use: weakref.WeakValueDictionary[int, KeptReads] = weakref.WeakValueDictionary()


def _close_all() -> None:
    for reference in _in_use.valuerefs():  # A copy, since other threads may add to them.
        if reads := reference():
            reads.close()


# In a forked child, grpcio may wait for every open call to end.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_all, after_in_child=_in_use.clear)
atexit.register(_close_all)
