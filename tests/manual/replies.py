"""The fields of JSON replies, from the OpenAPI document."""

from gateway.api.openapi import describe_api
from tests.manual.markdown import code, table

API = describe_api()
SCHEMAS = API["components"]["schemas"]
# Any reply may have these, which the manual says once.
_COMMON = ("ok", "warnings")
# Objects that several replies share. The first two have tables of their own.
_DESCRIBED = ("Job", "RunJson")
_SHARED = ("ApprovalJson", "FindingJson", "IncidentJson", "Total")


def of_route(method, path):
    reply = API["paths"][path][method.lower()]["responses"]["200"]
    return _shape(reply["content"]["application/json"]["schema"])


def shared_shapes():
    rows = [(code(_title(name)), code(_fields(name))) for name in _SHARED]
    return table(("Name", "Shape"), rows)


def _title(name):
    return name.removesuffix("Json")


def _shape(schema):
    """Such as `{findings: [Finding], job: Job, next}`. Empty for a plain value."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return _title(name) if name in (*_DESCRIBED, *_SHARED) else _fields(name)
    if inner := schema.get("items") and _shape(schema["items"]):
        return f"[{inner}]"
    return "".join(map(_shape, schema.get("anyOf", ())))


def _fields(name):
    fields = sorted(SCHEMAS[name].get("properties", {}).items())
    parts = [f"{key}: {_shape(of)}".removesuffix(": ") for key, of in fields if key not in _COMMON]
    return f"{{{', '.join(parts)}}}" if parts else ""
