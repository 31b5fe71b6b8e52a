"""An operation: a route, its typed input and reply, and the function that serves it."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct

from cron.definition.validate import convert
from gateway.service.core import Service

Json = dict[str, Any]
Method = Literal["GET", "POST"]
Handler = TypeVar("Handler", bound=Callable[[Service, Any], Awaitable[Mapping[str, Any]]])

Id = Annotated[str, Meta(min_length=1, max_length=400)]
RowId = Annotated[int, Meta(ge=1, lt=2**62)]
Limit = Annotated[int, Meta(ge=1)]
Offset = Annotated[int, Meta(ge=0, le=10**9)]
# Who acts, as the job's history will say it.
Who = Annotated[str, Meta(min_length=1, max_length=200)]
OWNER = "the owner"
MAX_ROWS = 10_000


class Nothing(Struct):
    pass


class OneJob(Struct):
    """`job_id` is an id, or a name in any letter case."""

    job_id: Id


class RowQuery(Struct):
    job_id: Id | None = None
    limit: Limit = 200
    all: bool = False


@dataclass(frozen=True)
class Operation:
    method: Method
    path: str
    handler: Callable[[Service, Any], Awaitable[Mapping[str, Any]]]
    # A Struct, or Json for a handler that takes a job's fields.
    input_type: Any
    # A TypedDict. Only routes that the manual leaves out may give plain Json.
    reply_type: Any
    # Whether a read-only link may call it.
    read_only_link: bool

    async def call(self, service: Service, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Keys that the operation does not know are ignored, as clients of the API expect."""
        if self.input_type == Json:
            return await self.handler(service, dict(given))
        known = self.input_type.__struct_fields__
        fields = {key: value for key, value in given.items() if key in known and value is not None}
        return await self.handler(service, convert(fields, self.input_type))


OPERATIONS: dict[tuple[str, str], Operation] = {}


def operation(
    method: Method, path: str, *, read_only_link: bool = False
) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        signature = inspect.signature(handler)
        _, given = signature.parameters.values()
        types = given.annotation, signature.return_annotation
        OPERATIONS[method, path] = Operation(method, path, handler, *types, read_only_link)
        return handler

    return register
