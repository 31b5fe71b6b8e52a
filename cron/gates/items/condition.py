"""--when and --clear-when: an expression that is true or false of an item."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Any

from cron.gates.items.fields import MISSING, as_number, field_of, folded
from cron.gates.items.operators import FUNCTIONS, NULL, OPERATORS, as_switch
from cron.records.item import Fields, Item
from cron.support.errors import Refusal
from cron.support.text import one_line

MAX_DEPTH = 50
_CONSTANTS = {"true": True, "false": False, "null": NULL, "none": NULL}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_EXAMPLE = """Write it like 'price < 100' or "'sold out' not in text"."""
# A field's name in backticks may hold anything. Quoted text is passed over.
_QUOTED = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]+)`""")


class Condition:
    """A checked expression. `names` are the fields that it reads. Raises Refusal for a bad one."""

    def __init__(self, text: str) -> None:
        from simpleeval import SimpleEval

        self.text = text
        self._reads: list[tuple[bool, str]] = []
        self._tree = _switch(self._checked(self._parse(), 0))
        if not self._reads:
            raise self._refusal(f"names no field, so it is always the same. {_EXAMPLE}")
        self.names = tuple(dict.fromkeys(name for _, name in self._reads))
        self.old_names = tuple(dict.fromkeys(name for is_old, name in self._reads if is_old))
        self._numeric = {self._reads[index][1] for index in _numeric_reads(self._tree)}
        functions = {name: function for name, (function, _) in FUNCTIONS.items()}
        functions |= {"_list": lambda *each: list(each), "_switch": as_switch}
        self._evaluator = SimpleEval(OPERATORS, functions)

    def holds(self, item: Item, old: Item | None = None, old_values: Fields | None = None) -> bool:
        """`old` is the item at the look before. `old_values` take the place of some of its own."""
        names = dict(_CONSTANTS)
        for index, (is_old, name) in enumerate(self._reads):
            source = old if is_old else item
            value = field_of(source, name) if source else None
            if is_old and old_values:
                value = old_values.get(name, value)
            names[f"_{index}"] = None if value is MISSING else value
        self._evaluator.names = names
        return bool(self._evaluator.eval(self.text, self._tree))

    def can_use(self, name: str, value: Any) -> bool:
        """Whether this is a value of the field. Where a number is needed, `Sold out` is none."""
        if name in self._numeric and isinstance(value, str):
            return as_number(value) is not None
        return value not in (None, MISSING, "")

    def limits(self, name: str) -> list[float]:
        """The numbers that the field is compared with, for drawing beside it."""
        reads = enumerate(self._reads)
        mine = {
            f"_{n}" for n, (is_old, read) in reads if not is_old and folded(read) == folded(name)
        }
        tests = (node for node in ast.walk(self._tree) if isinstance(node, ast.Compare))
        sides = ([test.left, *test.comparators] for test in tests)
        texts = (
            ast.unparse(side) for each in sides if mine & {*map(ast.unparse, each)} for side in each
        )
        return [float(text) for text in texts if re.fullmatch(r"-?\d+(\.\d+)?", text)]

    def _parse(self) -> ast.expr:
        source = _QUOTED.sub(lambda m: m[1] or f"field({m[2]!r})", self.text.strip())
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # A pattern's \d is meant as it is typed.
                return ast.parse(source.replace("\n", " "), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._refusal(f"is not an expression.{_hint(source)} {_EXAMPLE}") from None

    def _checked(self, node: ast.expr, depth: int) -> ast.expr:
        """The tree with each field as a numbered name. Anything not listed here is refused."""
        if depth > MAX_DEPTH:
            raise self._refusal(f"nests more than {MAX_DEPTH} levels deep.")

        def each(nodes: list[ast.expr]) -> list[ast.expr]:
            return [self._checked(child, depth + 1) for child in nodes]

        match node:
            case ast.Constant(None):
                return ast.Name("null")
            case ast.Constant(str() | int() | float()):
                return node
            case ast.Name(name) if name.lower() in _CONSTANTS:
                return ast.Name(name.lower())
            case ast.BoolOp(op, values):
                return ast.BoolOp(op, [*map(_switch, each(values))])
            case ast.UnaryOp(ast.Not() as op, operand):
                return ast.UnaryOp(op, _switch(each([operand])[0]))
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return ast.UnaryOp(op, each([operand])[0])
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return ast.BinOp(each([left])[0], op, each([right])[0])
            case ast.Compare(left, ops, rights):
                return ast.Compare(each([left])[0], ops, each(rights))
            case ast.List(values) | ast.Tuple(values) | ast.Set(values) if depth:
                return ast.Call(ast.Name("_list"), each(values), [])
            case ast.Tuple():
                raise self._refusal(
                    "has a stray comma. Write 1000, not 1,000; join tests by 'and'."
                )
            case ast.Call(ast.Name(name), arguments, []) if name != "field":
                return self._call(name, each(arguments))
            case ast.Call(ast.Attribute(subject, name), arguments, []):
                return self._call(name, each([subject, *arguments]))
        return self._field(node)

    def _call(self, name: str, arguments: list[ast.expr]) -> ast.expr:
        if name not in FUNCTIONS:
            raise self._refusal(f"calls {name}(). The functions are: {', '.join(FUNCTIONS)}.")
        if len(arguments) != FUNCTIONS[name][1]:
            raise self._refusal(f"must give {name}() {FUNCTIONS[name][1]} of its arguments.")
        if name == "matches":
            pattern: Any = getattr(arguments[1], "value", None)
            try:
                re.compile(pattern)
            except (re.error, TypeError, OverflowError, RecursionError):
                raise self._refusal(
                    "needs a regular expression, in quotes, in matches()."
                ) from None
        return ast.Call(ast.Name(name), arguments, [])

    def _field(self, node: ast.expr) -> ast.expr:
        path = _path(node)
        if not path:
            raise self._refusal(f"cannot use {one_line(ast.unparse(node), 40)}. {_EXAMPLE}")
        is_old = len(path) > 1 and path[0] == "old"
        self._reads.append((is_old, ".".join(path[is_old:])))
        return ast.Name(f"_{len(self._reads) - 1}")

    def _refusal(self, problem: str) -> Refusal:
        return Refusal(f'The condition "{one_line(self.text, 80)}" {problem}')


def _numeric_reads(tree: ast.expr) -> Iterator[int]:
    """The numbers of the fields that are calculated with, or compared by size."""
    for node in ast.walk(tree):
        is_ordered = isinstance(node, ast.Compare) and isinstance(node.ops[0], _ORDERINGS)
        if is_ordered or isinstance(node, ast.BinOp):
            names = (each.id for each in ast.walk(node) if isinstance(each, ast.Name))
            yield from (int(name[1:]) for name in names if name[1:].isdecimal())


def _switch(node: ast.expr) -> ast.expr:
    """A field that stands alone as a test is read as a switch."""
    return ast.Call(ast.Name("_switch"), [node], []) if isinstance(node, ast.Name) else node


def _path(node: ast.expr) -> list[str]:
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


def _hint(source: str) -> str:
    bare = _QUOTED.sub("''", source)
    hints = {
        r"(?<![<>=!])=(?![=<>])": " Equality is ==.",
        r"&&|\|\||!(?!=)|\b(AND|OR|NOT)\b": " Join tests with and, or and not.",
        r"[$€£]\d|\d%": " Leave the unit off a number.",
        r"\bcontains\b": " To look for words, write 'words' in field.",
        r"\w \w": " Put text in quotes, and write _ for a space in a field's name.",
    }
    return next((hint for pattern, hint in hints.items() if re.search(pattern, bare)), "")
