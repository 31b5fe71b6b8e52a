"""A model and channels that misbehave on demand, and remember what really reached them."""

import json
import random
import re
import socket
import struct
import threading
import time
from collections import Counter

from tests.support.http import LoopbackServer, Response
from tests.support.model import ModelServer

_TAG = re.compile(r"tag-[a-z-]+-\d+")
_CURRENT_OUTPUT = re.compile(r"Current output:\n```.*?```", re.S)
_GARBAGE = (
    b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n{",
    b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 4\r\n\r\nnope",
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 8\r\n\r\n<html>\xff\0",
    b"HTTP/1.1 503 \xff\r\nRetry-After: soon\r\nContent-Length: 0\r\n\r\n",
    b'HTTP/1.1 200 OK\r\nContent-Length: 19\r\n\r\n{"error": "\\ud800"}',
)
_NO_COMPLETION = (
    "<html>Sign in</html>",
    "[" * 100_000,
    "null",
    '{"choices": []}',
    '{"choices": [{"message": {"content": 7}}], "usage": {"prompt_tokens": -1}}',
    '{"choices": [{"message": {"content": ""}, "finish_reason": "stop"}]}',
)
MOODS = ("stall", "reset", "drip", "garbage")


def news_in(text):
    """The tags that a prompt or message gives as new: not a diff's context, nor the whole page."""
    lines = _CURRENT_OUTPUT.sub("", text).splitlines()
    return [tag for line in lines if not line.startswith(" tag-") for tag in _TAG.findall(line)]


class Moody:
    """While `mood` is set, every request gets that fault. A stall or drip lasts as long as it."""

    def __init__(self, seed):
        super().__init__()
        self.mood, self.suffered = None, Counter()
        self._chance, self._lock = random.Random(seed), threading.Lock()

    def misbehaviour(self):
        if mood := self.mood:
            self.suffered[mood] += 1
            return getattr(self, f"_{mood}")
        return None

    def _stall(self, connection):
        while self.mood == "stall":
            time.sleep(0.05)

    def _reset(self, connection):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.close(connection.detach())

    def _drip(self, connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
        while self.mood == "drip":
            connection.sendall(b" ")
            time.sleep(0.1)

    def _garbage(self, connection):
        connection.sendall(self._chance.choice([*_GARBAGE, self._chance.randbytes(300)]))


class Model(Moody, ModelServer):
    """Reply N repeats the news of request N, so each report can be traced to the call it cost."""

    def __init__(self, seed):
        super().__init__(seed)
        self.asked, self.answer = [], self._answer

    def _answer(self, request):
        tags = news_in(request.json["messages"][-1]["content"])
        with self._lock:
            self.asked.append(tags)
            number = len(self.asked) - 1
        time.sleep(self._chance.uniform(0, 0.3))  # So that kills land inside calls.
        fault = self.misbehaviour()
        if fault == self._garbage and self._chance.random() < 0.5:
            return Response(200, self._chance.choice(_NO_COMPLETION))
        return fault or "\n".join([f"Reply {number}.", *tags])


class Channels(Moody, LoopbackServer):
    """One webhook per path. Only a message that it answers with success counts as received."""

    def __init__(self, seed):
        super().__init__(seed)
        self.received = []

    def respond(self, request):
        if fault := self.misbehaviour():
            return fault
        try:
            mail = request.json
        except json.JSONDecodeError:  # The sender was killed halfway through.
            return Response(400)
        self.received.append(mail | {"channel": request.path.strip("/")})
        time.sleep(self._chance.uniform(0, 0.03))
        return Response(200, {"ok": True})
