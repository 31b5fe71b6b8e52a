"""Changing a file that its owner also edits, keeping its link, mode and line ends."""

import os
import tomllib
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from cron.support.files import remove_file, write_file


def with_line_ends_of(original: str, text: str) -> str:
    return text.replace("\n", "\r\n") if "\r\n" in original else text


def with_keys(text: str, section: str, name: str | None, keys: Mapping[str, object]) -> str:
    """The TOML with these keys of [section.name], or of [section], set. None takes a key out."""
    inline, headed = (_with_keys(text, section, name, keys, each) for each in (True, False))
    # Among dotted keys, a [header] would take in the lines below it.
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(headed) == tomllib.loads(inline):
            return headed
    return inline


def _with_keys(
    text: str, section: str, name: str | None, keys: Mapping[str, object], is_inline: bool
) -> str:
    import tomlkit

    def written(value: object) -> object:
        if not (is_inline and isinstance(value, Mapping)):
            return value
        (table := tomlkit.inline_table()).update({k: written(v) for k, v in value.items()})
        return table

    document = tomlkit.parse(text.replace("\r\n", "\n"))
    new = tomlkit.table(is_super_table=bool(name))
    table = document.setdefault(_as_spelled(section, document), new)
    if name:
        table = table.setdefault(name, written({k: v for k, v in keys.items() if v is not None}))
    for key, value in keys.items():
        key = _as_spelled(key, table)
        if value is None:
            table.pop(key, None)
        elif table.get(key) != value:
            table[key] = written(value)
    return with_line_ends_of(text, tomlkit.dumps(document))


def _as_spelled(key: str, table: Collection[str]) -> str:
    spellings = (each for each in table if each.lower().replace("-", "_") == key)
    return key if key in table else next(spellings, key)


def rewrite(path: Path, text: str, undo: ExitStack | None = None) -> None:
    """A new file is private. Closing `undo` puts back what was there."""
    real = os.path.realpath(path)
    if not os.path.exists(real):
        write_file(real, text)
        if undo:
            undo.callback(remove_file, real)
        return
    before, mode = Path(real).read_bytes().decode(), os.stat(real).st_mode
    write_file(real, text)
    os.chmod(real, mode)
    if undo:
        undo.callback(rewrite, path, before)
