"""What a tool is. A tool raises Refusal to tell the model what went wrong."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from cron.support.errors import Refusal

MAX_RESULT = 16_000
# A page of a longer text, with room left for the note that says how to go on.
PAGE = MAX_RESULT - 500

Arguments = TypeVar("Arguments", bound=Struct)


class Tool(Struct, frozen=True):
    name: str
    description: str
    schema: dict[str, Any]
    run: Callable[[dict[str, Any]], Awaitable[str]]
    has_side_effects: bool = False
    needs_approval: bool = False


def tool(
    name: str,
    arguments: type[Arguments],
    run: Callable[[Arguments], Awaitable[str]],
    *,
    has_side_effects: bool = False,
) -> Tool:
    """The arguments' Struct gives the schema, and its docstring is what the model reads."""
    _, components = msgspec.json.schema_components([arguments])
    schema = components[arguments.__name__]
    del schema["title"]

    async def checked(given: dict[str, Any]) -> str:
        try:
            # Models write null for an argument that they mean to leave out.
            present = {key: value for key, value in given.items() if value is not None}
            parsed = msgspec.convert(present, arguments, strict=False)
        except msgspec.ValidationError as error:
            raise Refusal(f"Wrong arguments: {error}.") from None
        return await run(parsed)

    return Tool(name, schema.pop("description"), schema, checked, has_side_effects)
