"""The files of a datastore, in a folder or a zip.

Newer versions keep changedetection.json, and a folder with a watch.json or a tag.json for each
watch and tag. Older ones keep everything in url-watches.json.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import msgspec
from msgspec import Struct

from cron.support.errors import Refusal
from cron.support.units import MIB
from gateway.config.textfile import read_typed

Table = dict[str, Any]
Place = Path | zipfile.Path

_MAIN_FILES = ("changedetection.json", "url-watches.json")


class Settings(Struct):
    headers: dict[str, str] = {}
    requests: Table = {}
    application: Table = {}


class Datastore(Struct):
    """`unreadable` says why, for each watch whose file could not be read."""

    settings: Settings
    watching: dict[str, Table] = {}
    tags: dict[str, Table] = {}
    unreadable: dict[str, str] = {}


@contextmanager
def opened(path: Path) -> Iterator[Place]:
    """The folder that has the main file. Raises Refusal or OSError."""
    if path.name in _MAIN_FILES or path.is_dir():
        yield _top(path if path.is_dir() else path.parent, path)
        return
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise zipfile.BadZipFile("it has a password")
            yield _top(zipfile.Path(archive), path)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise Refusal(
            f"{path} is neither a folder nor a zip that can be read ({error}). Name "
            "changedetection.io's datastore folder, or a file from its Backups page."
        ) from None


def _top(folder: Place, named: Path) -> Place:
    for place in (folder, *(inner for inner in folder.iterdir() if inner.is_dir())):
        if any((place / name).is_file() for name in _MAIN_FILES):
            return place
    raise Refusal(
        f"{named} has no {' or '.join(_MAIN_FILES)}. Name changedetection.io's datastore folder, "
        "which is /datastore in its container, or a file from its Backups page."
    )


def read_datastore(top: Place) -> Datastore:
    main = next(top / name for name in _MAIN_FILES if (top / name).is_file())
    try:
        store = msgspec.convert(_read_table(main, 64 * MIB), Datastore)
        store.tags = msgspec.convert(store.settings.application.get("tags", {}), dict[str, Table])
    except msgspec.ValidationError as error:
        raise Refusal(f"{main} is not as changedetection.io writes it: {error}.") from None
    for folder in top.iterdir():
        if (folder / "tag.json").is_file():
            store.tags[folder.name] = _read_table(folder / "tag.json", MIB)
        elif (folder / "watch.json").is_file():
            try:
                store.watching[folder.name] = _read_watch(folder)
            except Refusal as refusal:
                store.unreadable[folder.name] = str(refusal)
    return store


def _read_watch(folder: Place) -> Table:
    """With its restock settings where older versions keep them."""
    watch, restock = _read_table(folder / "watch.json", 8 * MIB), folder / "restock_diff.json"
    if watch.get("processor") == "restock_diff" and restock.is_file():
        watch["restock_settings"] = _read_table(restock, MIB).get("restock_diff")
    return watch


def file_headers(top: Place, uuid: str, tag_titles: list[str]) -> dict[str, str]:
    """Those in headers.txt files, which win over a watch's own."""
    names = ["headers.txt", *[f"{uuid}/headers.txt"] * bool(re.fullmatch(r"[\w-]+", uuid))]
    names += [f"headers-{''.join(filter(str.isalnum, t)).lower()}.txt" for t in tag_titles]
    texts = (_read(top / name, MIB) for name in names if (top / name).is_file())
    lines = (line.strip().partition(":") for text in texts for line in text.splitlines())
    return {n.strip(): value.strip() for n, colon, value in lines if colon and n[:1] != "#"}


def proxies(top: Place, store: Datastore) -> dict[str, str]:
    """The URL of each proxy in proxies.json or in its settings, by the key that watches use."""
    listed = _read_table(file, MIB) if (file := top / "proxies.json").is_file() else {}
    try:
        known = msgspec.convert(listed, dict[str, Table])
        extra = msgspec.convert(store.settings.requests.get("extra_proxies") or [], list[Table])
    except msgspec.ValidationError as error:
        raise Refusal(f"The proxies in {top} cannot be read: {error}.") from None
    urls = {key: each.get("url") for key, each in known.items()}
    urls |= {f"ui-0{each.get('proxy_name')}": each.get("proxy_url") for each in extra}
    return {key: str(url) for key, url in urls.items() if url}


def _read_table(file: Place, limit: int) -> Table:
    try:
        return msgspec.json.decode(_read(file, limit), type=Table)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise Refusal(f"{file} is damaged ({error}). Try one of its backups.") from None


def _read(file: Place, limit: int) -> str:
    with file.open("rb") as stream:
        return read_typed(cast(BinaryIO, stream), file, limit)
