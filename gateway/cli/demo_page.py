"""The demo's own web page: a table of outages, with the noise that a real page has."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

OUTAGES = "Harbour Road, 40\nMill Lane, 310\nStation Square, 12\n"


def render(outages: str) -> str:
    """From lines of `area, customers`. The clock and the order differ on every request."""
    pairs = [line.rpartition(",")[::2] for line in outages.splitlines() if "," in line]
    random.shuffle(pairs)
    rows = "".join(f"<tr><td>{escape(area)}<td>{escape(count)}" for area, count in pairs)
    return (
        "<!doctype html><title>Power outages</title><h1>Power outages</h1>"
        f"<table><thead><tr><th>Area<th>Customers<tbody>{rows}</table>"
        f"<p>Updated {time.strftime('%H:%M:%S')}"
    )


@contextmanager
def serving(outages: Path, port: int) -> Iterator[str]:
    """Yields the page's address on this machine. It has that port if the port is free."""

    class Page(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            text = ""
            with suppress(FileNotFoundError):
                text = outages.read_text(errors="replace")
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(render(text).encode())

        def log_message(self, *message: object) -> None:
            """The gateway's log is the only one."""

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Page)
    except OSError:
        server = ThreadingHTTPServer(("127.0.0.1", 0), Page)
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
