"""A condition's text as a tree, and the literals in it."""

import ast
import re
import warnings
from datetime import UTC

from cron import values
from cron.support.errors import Refusal
from cron.support.units import Duration

EXAMPLE = """Write it like 'price < 100' or "'sold out' not in text"."""
# A field's name in backticks may hold anything. Quoted text is passed over.
_QUOTED = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]+)`""")
_ISO = re.compile(r"\d{4}-\d\d(?:-\d\d?(?:[T ].*)?)?")
_YEAR = re.compile(r"(?<![\d.,])\d{4}[-/.]\d|[-/. ]\d{4}\b(?![.,]?\d)")
_VERSION = re.compile(r"[vV]\d\S*|\d+\.\d\S*")
_HINTS = {
    r"(?<![<>=!])=(?![=<>])": " Equality is ==.",
    r"&&|\|\||!(?!=)|\b(AND|OR|NOT)\b": " Join tests with and, or and not.",
    r"[$€£]\d|\d%": " Leave the unit off a number.",
    r"\b\d+[smhdw]\b": " Put a duration in quotes, as in '3d'.",
    r"\bcontains\b": " To look for words, write 'words' in field.",
    r"\w \w": " Put text in quotes, and write _ for a space in a field's name.",
}


def parse(text: str) -> ast.expr:
    """Raises Refusal, whose text follows the condition's name."""
    source = _QUOTED.sub(lambda m: m[1] or f"field({m[2]!r})", text.strip())
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A pattern's \d is meant as it is typed.
            tree = ast.parse(source := source.replace("\n", " "), mode="eval").body
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and type(node.value) in (int, float):
                node.kind = ast.get_source_segment(source, node)  # As a version, 3.10 is not 3.1.
        return tree
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        bare = _QUOTED.sub("''", source)
        hint = next((hint for sign, hint in _HINTS.items() if re.search(sign, bare)), "")
        raise Refusal(f"is not an expression.{hint} {EXAMPLE}") from None


def path_of(node: ast.expr) -> list[str]:
    """The names in `a.b`, `a['b']` or `field('a')`. Empty for anything else."""
    names: list[str] = []
    while True:
        match node:
            case ast.Name(name) | ast.Call(ast.Name("field"), [ast.Constant(str(name))], []):
                return [name, *reversed(names)]
            case ast.Attribute(parent, name) | ast.Subscript(parent, ast.Constant(str(name))):
                names.append(name)
                node = parent
            case _:
                return []


def text_of(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def is_null(node: ast.expr) -> bool:
    is_named = isinstance(node, ast.Name) and node.id.lower() in ("null", "none")
    return is_named or (isinstance(node, ast.Constant) and node.value is None)


def calls(node: ast.expr, *names: str) -> bool:
    found = (each.func for each in ast.walk(node) if isinstance(each, ast.Call))
    return any(isinstance(each, ast.Name) and each.id in names for each in found)


def seconds_in(text: str) -> float:
    try:
        return Duration.parse(text.strip().removeprefix("-")) * (-1 if "-" in text else 1)
    except Refusal as refusal:
        raise Refusal(f"needs a duration: {refusal}") from None


def is_date(text: str, *, is_limit: bool) -> bool:
    """Whether a literal is a date. Raises Refusal for a limit that nothing could be held to."""
    is_iso = bool(_ISO.fullmatch(text))
    if not (is_iso or is_limit):
        return False
    readings = values.dates(text, values.Notation(), UTC) if _YEAR.search(text) else ()
    if len(readings) == 1 or not is_limit:
        return len(readings) == 1
    is_amount = values.numbers(text) and not re.search(
        r"[^\W\d]{4}|\d[^\d\s.,']+\d|\d\s?[dhw]\b", text
    )
    if readings or is_iso or not (is_amount or _VERSION.fullmatch(text)):
        raise Refusal(
            f"compares with '{text}', which is no number, version or clear date. Write a date "
            "like '2027-03-01', or a time from now like age(published) > '3d'."
        )
    return False
