"""Calls a command or a route, and notes its exit code and the names in its reply."""

import contextlib
import io
import json
import os
import shlex
from unittest import mock

from gateway.cli.main import run
from tests.support.installed import Installed

# The keys of these objects are data, not names.
_KEYED_BY_DATA = {"running", "notes", "added", "state", "fields"}


class Visitor:
    """Its `names` are (place, name) pairs. Routes need `http`, a client that has the token."""

    def __init__(self, root):
        self.root, self.wakegate, self.names = root, Installed(root / "home"), set()

    def note(self, place, value, path=""):
        for item in value if isinstance(value, list) else ():
            self.note(place, item, f"{path}[]")
        for key, item in value.items() if isinstance(value, dict) else ():
            self.names.add((f"{place} {path}".strip(), key))
            if key not in _KEYED_BY_DATA or isinstance(item, list):
                self.note(place, item, f"{path}.{key}")
        return value

    def cli(self, command, rest="", when="it works", **env):
        """In this process, which spares a start of Python for each."""
        env = {"WAKEGATE_HOME": str(self.wakegate.home.root), "HOME": str(self.root)} | env
        with (
            mock.patch.dict(os.environ, env | {"XDG_CONFIG_HOME": str(self.root)}),
            contextlib.redirect_stdout(io.StringIO()) as printed,
        ):
            code = run([*command.split(), *shlex.split(rest), "--json"])
        assert code == 0 or when != "it works", printed.getvalue()
        self.names.add((f"exit codes of {command}", f"{code} when {when}"))
        return self.note(f"reply of {command}", json.loads(printed.getvalue()))

    def route(self, method, path, given):
        """A path without a leading slash is under /api/crons/."""
        path = path if path.startswith("/") else f"/api/crons/{path}"
        reply = self.http.request(method, path, **{"params" if method == "GET" else "json": given})
        assert reply.status_code == 200, reply.text
        return self.note(f"reply of {method} {path}", reply.json())

    def get(self, path, /, **given):
        return self.route("GET", path, given)

    def post(self, path, /, **given):
        return self.route("POST", path, given)
