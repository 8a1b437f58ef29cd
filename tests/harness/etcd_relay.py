"""Stands between servers and a real etcd, to lose, delay or refuse their calls."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc


class EtcdRelay(grpc.GenericRpcHandler):
    """`before` and `after` are called around each call, with its method, bytes and context."""

    def __init__(self, etcd):
        self.before = self.after = lambda method, request, context: None
        address = etcd.members[0].url.removeprefix("http://")
        self._etcd = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self._server = grpc.server(ThreadPoolExecutor(64), [self])
        self.endpoints = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()
        self._etcd.close()

    def service(self, details):
        method = details.method.rpartition("/")[2]
        token = [header for header in details.invocation_metadata if header.key == "token"]

        def relay(request, context):
            self.before(method, request, context)
            try:
                response = self._etcd.unary_unary(details.method)(request, 30, token)
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())
            self.after(method, request, context)
            return response

        return grpc.unary_unary_rpc_method_handler(relay)

    def cut(self):
        """From now on no call arrives, and none is answered."""

        def swallow(method, request, context):
            ended = threading.Event()
            if context.add_callback(ended.set):
                ended.wait(60)
            context.abort(grpc.StatusCode.UNAVAILABLE, "cut off")

        self.before = self.after = swallow

    def refuse(self, code, message, only=None):
        def refusal(method, request, context):
            if only in (None, method):
                context.abort(grpc.StatusCode[code], f"etcdserver: {message}")

        self.before = refusal

    def mend(self):
        self.before = self.after = lambda method, request, context: None
