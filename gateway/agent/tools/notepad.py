"""The `notepad` tool: the job's notes, which last from one wake to the next."""

from msgspec import Struct

from cron.ports import Notepad
from cron.support.errors import Refusal
from gateway.agent.tools.base import Tool, tool


class _Set(Struct, frozen=True):
    """Save a note that later runs of this job will see."""

    key: str
    value: str


class _Get(Struct, frozen=True):
    """Read one note, or all of them if no key is given."""

    key: str = ""


class _Delete(Struct, frozen=True):
    """Delete a note."""

    key: str


def notepad_tools(notepad: Notepad) -> list[Tool]:
    async def save(given: _Set) -> str:
        await notepad.set(given.key, given.value)
        return "Saved."

    async def get(given: _Get) -> str:
        notes = await notepad.all()
        if not given.key:
            return "\n".join(f"{key}: {value}" for key, value in notes.items())
        if given.key not in notes:
            raise Refusal(f"There is no note '{given.key}'.")
        return notes[given.key]

    async def delete(given: _Delete) -> str:
        return "Deleted." if await notepad.delete(given.key) else "There was no such note."

    return [
        tool("notepad_set", _Set, save),
        tool("notepad_get", _Get, get),
        tool("notepad_delete", _Delete, delete),
    ]
