"""urlwatch's two YAML files: urls.yaml, a document for each job, and its config."""

import re
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct, ValidationError, convert

from cron.support.errors import Refusal
from cron.support.units import MIB
from gateway.config.textfile import not_yaml, read_typed

Table = dict[str, Any]

# What copying from a web page leaves behind. YAML would take the second for part of a key.
_PASTED = (
    (r"^```", "remove the ``` lines around the text."),
    (r"^[ -]*(?:\w[\w.-]*:)?\xa0", "it has a non-breaking space. Type a plain one."),
)


class Config(Struct):
    report: dict[str, Table | None] | None = None
    job_defaults: dict[str, Table | None] | None = None


def read_documents(path: Path) -> list[tuple[int, Any]]:
    """Each with its first line's number. Raises Refusal or OSError."""
    with path.open("rb") as file:
        text = read_typed(file, path, 2 * MIB)
    _check_pasting(path, text)
    documents = []
    try:
        loader = yaml.SafeLoader(text)
        while loader.check_node() and (node := loader.get_node()):
            _check_keys(path, node)
            if (document := loader.construct_document(node)) is not None:
                documents.append((node.start_mark.line + 1, document))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        fix = "Check its quotes, indent with spaces, and put --- between jobs."
        raise not_yaml(path, error, fix) from None
    return documents


def _check_pasting(path: Path, text: str) -> None:
    for sign, fix in _PASTED:
        if found := re.search(sign, text, re.MULTILINE):
            line = text.count("\n", 0, found.start()) + 1
            raise Refusal(f"{path}, line {line}: {fix}")


def _check_keys(path: Path, node: yaml.Node) -> None:
    """YAML keeps the last of two equal keys, which would lose a job."""
    seen = set()
    for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        name = key.value.lower() if isinstance(key, yaml.ScalarNode) else key
        if name in seen:
            line = key.start_mark.line + 1
            raise Refusal(f"{path}, line {line}: a key is there twice. Put --- between jobs.")
        seen.add(name)


def read_config(path: Path) -> Config:
    documents = read_documents(path) if path.is_file() else []
    try:
        return convert(documents[0][1], Config) if documents else Config()
    except ValidationError as error:
        raise Refusal(f"{path} is not a config that urlwatch reads: {error}.") from None
