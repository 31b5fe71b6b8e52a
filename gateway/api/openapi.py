"""/openapi.json, made from the operations' own types and docstrings."""

import inspect
import re

import msgspec

from cron.definition.spec import JobSpec
from cron.support.units import Duration
from gateway import __version__
from gateway.service.jobs.manage import Controls
from gateway.service.jobs.selection import Confirmed
from gateway.service.operation import OPERATIONS, Json, Operation
from gateway.service.propose.new import Watching
from gateway.service.replies import JobStatus
from gateway.service.runs.control import Extras

_JSON = "application/json"
_OBJECT = {"type": "object"}
_ERROR = {
    "type": "object",
    "properties": {"error": {"type": "string"}, "field": {"type": "string"}},
    "required": ["error"],
}
_REQUIRED_JOB_FIELDS = {
    "/api/crons/create": ["schedule"],
    "/api/crons/backtest": ["job_id"],
}
_FOR_FLAGS = ("group", "metavar", "commas")
_HOOK_HEADERS = {
    "X-Hub-Signature-256": "GitHub: `sha256=` and the body's HMAC in hex",
    "X-GitHub-Delivery": "GitHub: a repeated id is ignored",
    "X-GitHub-Event": "GitHub: the event's name",
    "webhook-signature": "Standard Webhooks: `v1,` and the HMAC of `id.timestamp.body` in base64",
    "webhook-id": "Standard Webhooks: a repeated id is ignored",
    "webhook-timestamp": "Standard Webhooks: Unix seconds, within 5 minutes of now",
}


def describe_api() -> Json:
    paths = _http_only_paths()
    operations = [operation for _, operation in sorted(OPERATIONS.items())]
    (_, *replies), schemas = _schemas([JobStatus, *(each.reply_type for each in operations)])
    status = schemas.pop("JobStatus")
    job = status | {"title": "Job", "properties": _properties(JobSpec) | status["properties"]}
    schemas |= {"Job": job, "Error": _ERROR}
    for each, reply in zip(operations, replies, strict=True):
        paths.setdefault(each.path, {})[each.method.lower()] = _operation(each, reply, schemas)
    for path, methods in paths.items():
        for method, entry in methods.items():
            entry["operationId"] = "_".join([method, *re.findall(r"[a-z]+", path)])
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "wakegate",
            "version": __version__,
            "description": "The Unix socket serves the same routes, and needs no token.",
        },
        "security": [{"token": []}],
        "paths": dict(sorted(paths.items())),
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": "gateway.token"}
            },
        },
    }


def _operation(operation: Operation, reply: Json, schemas: Json) -> Json:
    summary = " ".join((inspect.getdoc(operation.handler) or "").split())
    entry = _entry(summary, {"200": {"description": "Done", "content": {_JSON: {"schema": reply}}}})
    if operation.input_type == Json:
        given = _job_input(operation.path)
    else:
        given = _schema(operation.input_type, schemas)
    if notes := given.pop("description", None):
        entry["description"] = notes
    if operation.method == "POST":
        return entry | _body(given)
    return entry | {
        "parameters": [
            {"name": name, "in": "query", "required": name in given["required"], "schema": schema}
            for name, schema in given["properties"].items()
        ]
    }


def _job_input(path: str) -> Json:
    """Without defaults: a generated client would send them, and so reset fields on an update."""
    parts: list[type[msgspec.Struct]] = [JobSpec, Controls]
    if path == "/api/crons/test":
        parts.append(Extras)
    if path == "/api/crons/update":
        parts.append(Confirmed)
    if path == "/api/crons/watch":
        parts.append(Watching)
    properties = {name: schema for part in parts for name, schema in _properties(part).items()}
    required = _REQUIRED_JOB_FIELDS.get(path, [])
    return {"type": "object", "required": required, "properties": properties}


def _properties(record: type[msgspec.Struct]) -> Json:
    properties = {}
    for field in msgspec.structs.fields(record):
        schema = msgspec.json.schema(field.type, schema_hook=_custom)
        properties[field.name] = {k: v for k, v in schema.items() if k not in _FOR_FLAGS}
    return properties


def _schemas(kinds: list[type]) -> tuple[tuple[Json, ...], Json]:
    return msgspec.json.schema_components(
        kinds, schema_hook=_custom, ref_template="#/components/schemas/{name}"
    )


def _schema(record: type, schemas: Json) -> Json:
    """The record's own schema. The records within it are added to `schemas`."""
    (reference,), found = _schemas([record])
    own: Json = found.pop(reference["$ref"].rpartition("/")[2])
    schemas.update(found)
    del own["title"]
    return own


def _custom(kind: type) -> Json:
    if kind is not Duration:
        raise NotImplementedError
    return {"type": ["string", "number"], "examples": ["90s", "1h30m"]}


def _http_only_paths() -> dict[str, Json]:
    token = {"type": "object", "properties": {"token": {"type": "string"}}, "required": ["token"]}
    stream = _reply("A `sessions_changed` event after each change", "text/event-stream")
    health = {"200": _reply("Healthy"), "503": _reply("Stalled or stopping")}
    link = {"200": _reply("The sign-in page", "text/html"), "303": {"description": "Signed in"}}
    done, atom = {"200": _reply("Done")}, _reply("An Atom feed", "application/atom+xml")
    return {
        "/api/sessions/events": {"get": _entry("Server-sent events.", {"200": stream})},
        "/metrics": {"get": _entry("Prometheus metrics.", {"200": _reply("Text", "text/plain")})},
        "/openapi.json": {"get": _entry("This document.", done)},
        "/healthz": {"get": _open("Whether the ticker is making progress.", health)},
        "/signin": {
            "get": _open("Set the cookie and go to the panel.", link)
            | {"parameters": [_parameter("token", "query", "the token")]},
            "post": _open("Set the cookie.", done) | _body(token),
        },
        "/feed.atom": {
            "get": _entry("Reports and alerts. It takes the feed's token alone.", {"200": atom})
            | {"parameters": [_parameter("token", "query", "the feed's token")], "security": [{}]}
        },
        "/signout": {"post": _open("Clear the cookie.", done)},
        "/hooks/{job}": {"post": _hook()},
        "/ping/{rest}": {method: _ping() for method in ("get", "post", "put")},
    }


def _ping() -> Json:
    replies = {"200": "OK", "400": "An unknown ending", "404": "No heartbeat has that key"}
    answers = {status: _reply(text, "text/plain") for status, text in replies.items()}
    where = "the key, alone or with /start, /fail, /log or /EXIT_STATUS"
    return _open("Ping a heartbeat.", answers) | {"parameters": [_parameter("rest", "path", where)]}


def _hook() -> Json:
    replies = {"202": _reply("Queued"), "200": _reply("A repeated delivery id; ignored")}
    refusals = {
        "401": "No job takes that signature",
        "409": "The job is paused or completed",
        "413": "The body is over 1 MiB",
        "429": "The job's queue is full",
    }
    replies |= {status: _refusal(text) for status, text in refusals.items()}
    return _open("Queue a run, with the signed body as its context.", replies) | {
        "parameters": [
            _parameter("job", "path", "an id or a name"),
            *(_parameter(name, "header", text) for name, text in _HOOK_HEADERS.items()),
        ],
        "requestBody": {"content": {"*/*": {}}},
    }


def _entry(summary: str, replies: Json) -> Json:
    return {"summary": summary, "responses": replies | {"default": _refusal("An error")}}


def _open(summary: str, replies: Json) -> Json:
    return _entry(summary, replies) | {"security": []}


def _parameter(name: str, place: str, description: str) -> Json:
    return {
        "name": name,
        "in": place,
        "description": description,
        "required": place == "path",
        "schema": {"type": "string"},
    }


def _body(schema: Json) -> Json:
    return {"requestBody": {"content": {_JSON: {"schema": schema}}}}


def _reply(description: str, media_type: str = _JSON) -> Json:
    schema = _OBJECT if media_type == _JSON else {"type": "string"}
    return {"description": description, "content": {media_type: {"schema": schema}}}


def _refusal(description: str) -> Json:
    schema = {"$ref": "#/components/schemas/Error"}
    return {"description": description, "content": {_JSON: {"schema": schema}}}
