"""gRPC's standard health and reflection services, on the wire."""

import json
import queue

import pytest

from harness.api import refusal
from harness.server import wait_for
from harness.tools import need_program, run

SERVING, NOT_SERVING, SERVICE_UNKNOWN = b"\x08\x01", b"\x08\x02", b"\x08\x03"
WATCH = "/grpc.health.v1.Health/Watch"
MAX_WATCHERS = 64


def about(service):
    return bytes([0x0A, len(service)]) + service.encode()


def test_health_knows_each_service_by_name(server):
    check = server.api.channel.unary_unary("/grpc.health.v1.Health/Check")
    for service in ["", "sdm.v1.BinaryService", "sdm.v1.MemoryService", "sdm.v1.TableService"]:
        assert check(about(service)) == SERVING
    assert refusal(check, about("sdm.v1.Other")).startswith("NOT_FOUND")
    assert "this server allows" in refusal(check, about("") * 1000)


def test_a_watcher_hears_of_a_stop(server):
    watch = server.api.channel.unary_stream(WATCH)
    known, unknown = (watch(about(name), timeout=30) for name in ["sdm.v1.BinaryService", "other"])
    assert (next(known), next(unknown)) == (SERVING, SERVICE_UNKNOWN)
    server.stop()
    assert next(known) == NOT_SERVING
    assert refusal(next, known).startswith("UNAVAILABLE")


def test_watchers_are_bounded_and_those_that_leave_make_room(server):
    watch = server.api.channel.unary_stream(WATCH)
    watchers = [watch(b"", timeout=60) for _ in range(MAX_WATCHERS)]
    assert {next(watcher) for watcher in watchers} == {SERVING}
    silence = queue.Queue()
    silent = server.api.channel.stream_stream(WATCH)(iter(silence.get, None), timeout=10)
    assert refusal(next, silent).startswith("UNIMPLEMENTED")
    silence.put(None)
    server.api.GetServer()

    def admitted():
        try:
            return next(watch(b"", timeout=10)) == SERVING
        except type(silent):
            return False

    watchers.pop().cancel()
    wait_for(admitted)


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_answers_in_both_versions(server, version):
    service = f"grpc.reflection.{version}.ServerReflection"
    reflect = server.api.channel.stream_stream(f"/{service}/ServerReflectionInfo")
    list_services, find_symbol = b"\x3a\x00", bytes([0x22, len(service)]) + service.encode()
    listed, described = reflect(iter([list_services, find_symbol]))
    assert b"sdm.v1.BinaryService" in listed and service.encode() in listed
    assert b"file_containing_symbol" in described


def test_grpcurl_checks_a_service_by_name(server):
    command = [need_program("grpcurl"), "-plaintext", "-d", '{"service": "sdm.v1.TableService"}']
    reply = run(*command, server.address, "grpc.health.v1.Health/Check")
    assert json.loads(reply) == {"status": "SERVING"}
