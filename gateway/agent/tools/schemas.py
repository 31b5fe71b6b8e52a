"""A tool's JSON schema as model APIs take it: one object, with no choice at its top.

It may then allow more than the tool does. The tool's own error tells the model so.
"""

from typing import Any

Schema = dict[str, Any]

_CHOICES = ("anyOf", "oneOf")
_REFUSED = (*_CHOICES, "allOf", "not", "enum", "const", "$ref")


def as_one_object(schema: Schema) -> Schema:
    forms: dict[str, list[Any]] = {}
    seen: dict[int, set[str]] = {}

    def gather(part: Any) -> set[str]:
        """Notes the part's properties, and gives those that it requires."""
        if not isinstance(part, dict) or id(part) in seen:
            return seen.get(id(part), set())
        required = seen[id(part)] = set(map(str, _get(part, "required", list)))
        for name, form in _get(part, "properties", dict).items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
        required.update(*map(gather, [_referred(part, schema), *_get(part, "allOf", list)]))
        for choices in filter(None, (_get(part, key, list) for key in _CHOICES)):
            required.update(set.intersection(*map(gather, choices)))
        return required

    if not schema.keys() & _REFUSED:
        return {"type": "object", "properties": {}, **schema}
    required = sorted(gather(schema))
    properties = {
        name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()
    }
    rest = {key: value for key, value in schema.items() if key not in _REFUSED}
    return rest | {"type": "object", "properties": properties, "required": required}


def _get(part: Any, key: str, kind: type) -> Any:
    return part[key] if isinstance(part.get(key), kind) else kind()


def _referred(part: Schema, root: Schema) -> Any:
    match _get(part, "$ref", str).split("/"):
        case ["#", folder, name]:
            return _get(root, folder, dict).get(name)
    return None
