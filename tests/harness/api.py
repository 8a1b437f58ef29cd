"""A bare gRPC client, made from the API's descriptors alone, as any language's would be."""

import os
import queue
from pathlib import Path

import grpc
import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SDM_BUILD_DIR", REPOSITORY / "build")).resolve()


def _load_methods():
    pool = descriptor_pool.DescriptorPool()
    methods = {}
    files = descriptor_pb2.FileDescriptorSet.FromString((BUILD / "sdm.protoset").read_bytes()).file
    for file in files:
        pool.Add(file)
        for service in file.service:
            described = pool.FindServiceByName(f"{file.package}.{service.name}")
            for method in service.method:
                assert method.name not in methods, "RPC names are unique across services"
                methods[method.name] = (described.methods_by_name[method.name], method)
    return methods, message_factory.MessageFactory(pool)


METHODS, _FACTORY = _load_methods()


class Api:
    """`api.Write(name=..., addresses=...)` makes that call, with the request's fields as keywords.

    A client stream takes a list of such dicts, and a server stream returns a list of responses.
    """

    def __init__(self, address, token=None, credentials=None, timeout=60):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        if credentials:
            self.channel = grpc.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(address, options)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []
        self.timeout = timeout

    def stub(self, name):
        """The RPC's plain gRPC callable, and its request's class."""
        method, declared = METHODS[name]
        request = _FACTORY.GetPrototype(method.input_type)
        shape = "_".join(
            "stream" if streams else "unary"
            for streams in (declared.client_streaming, declared.server_streaming)
        )
        return getattr(self.channel, shape)(
            f"/{method.containing_service.full_name}/{name}",
            request_serializer=request.SerializeToString,
            response_deserializer=_FACTORY.GetPrototype(method.output_type).FromString,
        ), request

    def __getattr__(self, name):
        if name not in METHODS:
            raise AttributeError(name)
        stub, request = self.stub(name)
        declared = METHODS[name][1]

        def call(parts=None, /, **fields):
            if declared.client_streaming:
                sent = (request(**part) for part in ([fields] if parts is None else parts))
            else:
                sent = request(**fields)
            reply = stub(sent, metadata=self.metadata, timeout=self.timeout)
            return list(reply) if declared.server_streaming else reply

        return call


class Slot:
    """Keeps a call about `name` in flight, by a stream that does not end."""

    def __init__(self, api, name, rpc="RestoreMemory", **fields):
        stub, request = api.stub(rpc)
        self.requests = queue.Queue()
        self.requests.put(request(name=name, **fields))
        self.call = stub.future(iter(self.requests.get, None))

    def release(self):
        self.requests.put(None)
        return self.call.exception().code().name


def refusal(call, *arguments, **fields):
    """The status of a call that must fail, as "CODE: message"."""
    try:
        call(*arguments, **fields)
    except grpc.RpcError as error:
        return f"{error.code().name}: {error.details()}"
    raise AssertionError("the call succeeded")


def pack(rows):
    return np.packbits(np.asarray(rows, dtype=np.uint8), axis=-1).tobytes()


def unpack(packed, width):
    rows = np.frombuffer(packed, np.uint8).reshape(-1, (width + 7) // 8)
    return np.unpackbits(rows, axis=1, count=width)
