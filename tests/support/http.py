"""A loopback HTTP server on a thread, so that sync tests, async tests and subprocesses share it."""

import json
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """A body that is not bytes or text is sent as JSON."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        request = Request(self.command, self.path, self.headers, body)
        self.server.owner.requests.append(request)
        response = self.server.owner.respond(request)
        if isinstance(response, Callable):
            response(self.connection)
            return
        payload, headers = response.body, dict(response.headers)
        if not isinstance(payload, bytes | str):
            payload = json.dumps(payload)
            headers.setdefault("Content-Type", "application/json")
        payload = payload.encode() if isinstance(payload, str) else payload
        self.send_response(response.status)
        for name, value in ({"Content-Length": len(payload)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_HEAD = handle_any

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class LoopbackServer:
    """Pass or override `respond`. It returns a Response, or a function given the raw socket."""

    def __init__(self, respond=None):
        self.requests = []
        self.port = 0
        self.closing = threading.Event()
        if respond:
            self.respond = respond

    def respond(self, request):
        return Response()

    def hang(self, connection):
        """A response that never comes."""
        self.closing.wait(120)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        """After a stop, comes back on the same port."""
        self.closing.clear()
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.owner, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def stop(self, *exc_info):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    __enter__, __exit__ = start, stop
