"""--when and --clear-when: an expression that is true of an item, false, or cannot tell."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from cron import values
from cron.monitor import syntax
from cron.monitor.fields import MISSING, field_of, folded, is_derived_number, value_at
from cron.monitor.operators import (
    ARITHMETIC,
    FUNCTIONS,
    WINDOWS,
    Cell,
    Scope,
    equal,
    number_of,
    order,
    raw,
    switch_of,
    within,
)
from cron.records.item import PAGE
from cron.support.errors import Refusal
from cron.support.text import one_line

MAX_DEPTH = 50

Term = Callable[[Scope], Any]
# The results of `order` that each comparison takes.
_ORDERINGS = {ast.Lt: (-1,), ast.LtE: (-1, 0), ast.Gt: (1,), ast.GtE: (0, 1)}
_NEGATIONS = (ast.NotEq, ast.IsNot, ast.NotIn)


class _NotRead(Exception):
    """No test of a page that has not been read can tell, not even `page == null`."""


class Condition:
    """A checked expression. Raises Refusal for a bad one."""

    def __init__(self, text: str) -> None:
        self.text = text
        # For each field, what it is read as: number, date, switch, text or null.
        self.reads: dict[str, set[str]] = defaultdict(set)
        self.old_names: set[str] = set()
        self.first_names: set[str] = set()
        # For each field whose earlier values it needs, how far back, in seconds.
        self.windows: dict[str, float] = {}
        # The words that it looks for, and the numbers that each field is compared with.
        self.words: list[str] = []
        self._limits: dict[str, list[float]] = defaultdict(list)
        try:
            tree = syntax.parse(text)
            self.test: Callable[[Scope], bool | None] = self._test(tree, 0)
            if not self.reads:
                raise Refusal(f"names no field, so it is always the same. {syntax.EXAMPLE}")
        except Refusal as problem:
            raise Refusal(f'The condition "{one_line(text, 80)}" {problem}') from None
        self.names = tuple(self.reads)
        self.knows_time = bool(self.windows) or syntax.calls(tree, "age", "until")

    def answer(self, scope: Scope) -> tuple[bool | None, Cell | None]:
        """By each value's likelier reading. With a value whose other reading would alter it."""
        scope.reading, scope.readings, scope.unclear = 0, 1, None
        answer = self.test(scope)
        for reading in range(1, scope.readings):
            scope.reading = reading
            if bool(self.test(scope)) != bool(answer):
                return answer, scope.unclear
        return answer, None

    def limits(self, name: str) -> list[float]:
        """The numbers that the field is compared with, for drawing beside it."""
        return self._limits.get(folded(name), [])

    def _test(self, node: ast.expr, depth: int) -> Term:
        term = self._term(node, "switch", depth)

        def test(scope: Scope) -> bool | None:
            try:
                return switch_of(scope, term(scope))
            except _NotRead:
                scope.lacked_page = True
                return None

        return test

    def _term(self, node: ast.expr, reads: str, depth: int) -> Term:
        """A function that gives the node's value. Anything not listed here is refused."""
        if (depth := depth + 1) > MAX_DEPTH:
            raise Refusal(f"nests more than {MAX_DEPTH} levels deep.")
        match node:
            case _ if syntax.is_null(node):
                return lambda scope: None
            case ast.Constant(str() | int() | float() as value):
                return lambda scope: value
            case ast.Name(name) if name.lower() in ("true", "false"):
                return lambda scope: name.lower() == "true"
            case ast.BoolOp(op, tests):
                return _joined([self._test(each, depth) for each in tests], isinstance(op, ast.Or))
            case ast.UnaryOp(ast.Not(), operand):
                return _negated(self._test(operand, depth))
            case ast.UnaryOp(op, operand) if type(op).__name__ in ARITHMETIC:
                return self._applied(ARITHMETIC[type(op).__name__], [operand], "number", depth)
            case ast.BinOp(left, op, right) if type(op).__name__ in ARITHMETIC:
                return self._applied(ARITHMETIC[type(op).__name__], [left, right], "number", depth)
            case ast.Compare(left, ops, rights):
                pairs = zip(ops, pairwise([left, *rights]), strict=True)
                return _joined([self._comparison(op, *two, depth) for op, two in pairs], False)
            case ast.List(each) | ast.Tuple(each) | ast.Set(each) if depth > 1:
                return self._applied(lambda scope, *found: list(found), each, "text", depth)
            case ast.Tuple():
                raise Refusal("has a stray comma. Write 1000, not 1,000; join tests by 'and'.")
            case ast.Call(ast.Name(name), arguments, []) if name != "field":
                return self._call(name, arguments, depth)
            case ast.Call(ast.Attribute(subject, name), arguments, []):
                return self._call(name, [subject, *arguments], depth)
        return self._field(node, reads)

    def _applied(
        self, function: Callable[..., Any], nodes: list[ast.expr], reads: str, depth: int
    ) -> Term:
        terms = [self._term(node, reads, depth) for node in nodes]
        return lambda scope: function(scope, *[term(scope) for term in terms])

    def _comparison(self, op: ast.cmpop, left: ast.expr, right: ast.expr, depth: int) -> Term:
        listed = right.elts if isinstance(right, ast.List | ast.Tuple | ast.Set) else []
        has_dates = any(syntax.is_date(syntax.text_of(e) or "", is_limit=False) for e in listed)
        if isinstance(op, ast.In | ast.NotIn) and has_dates:
            test = _joined([self._comparison(ast.Eq(), left, e, depth) for e in listed], True)
        elif isinstance(op, ast.In | ast.NotIn):
            self.words += filter(None, [syntax.text_of(left)])
            test = self._applied(within, [left, right], "text", depth)
        elif type(op) not in _ORDERINGS and (syntax.is_null(left) or syntax.is_null(right)):
            test = self._applied(_are_null, [left, right], "null", depth)
        else:
            wanted = _ORDERINGS.get(type(op))
            one = self._side(left, right, depth, is_limit=bool(wanted))
            other = self._side(right, left, depth, is_limit=bool(wanted))

            def test(scope: Scope) -> bool | None:
                if not wanted:
                    return equal(scope, one(scope), other(scope))
                found = order(scope, one(scope), other(scope))
                return None if found is None else found in wanted

        return _negated(test) if isinstance(op, _NEGATIONS) else test

    def _side(self, node: ast.expr, other: ast.expr, depth: int, *, is_limit: bool) -> Term:
        """One side of a comparison. The other says what it is to be read as."""
        if (text := syntax.text_of(node)) is not None:
            if syntax.calls(other, "age", "until"):
                seconds = syntax.seconds_in(text)
                return lambda scope: seconds
            if syntax.is_date(text, is_limit=is_limit):
                date = functools.cache(lambda zone: values.dates(text, values.Notation(), zone)[0])
                return lambda scope: date(scope.zone)
        elif is_limit and isinstance(node, ast.Constant) and node.kind:
            name, number, typed = ".".join(syntax.path_of(other)), node.value, node.kind
            cell = Cell(name, None)
            return lambda scope: typed if scope.column(cell).notation.is_version else number
        is_number = bool(re.fullmatch(r"-?\d+(\.\d+)?", ast.unparse(other)))
        if is_number:
            self._limits[folded(".".join(syntax.path_of(node)))].append(float(ast.unparse(other)))
        limit = None if syntax.calls(node, "age", "until") else syntax.text_of(other)
        is_date = limit is not None and syntax.is_date(limit, is_limit=is_limit)
        reads = "date" if is_date else "number" if is_limit or is_number else "text"
        return self._term(node, reads, depth)

    def _call(self, name: str, arguments: list[ast.expr], depth: int) -> Term:
        if name in WINDOWS:
            return self._window(name, arguments)
        if not (function := FUNCTIONS.get(name)):
            known = ", ".join([*FUNCTIONS, *WINDOWS])
            raise Refusal(f"calls {name}(). The functions are: {known}.")
        if len(arguments) != function.arguments:
            raise Refusal(f"must give {name}() {function.arguments} of its arguments.")
        if name == "matches":
            pattern: Any = syntax.text_of(arguments[1])
            try:
                re.compile(pattern)
            except (re.error, TypeError, OverflowError, RecursionError):
                raise Refusal("needs a regular expression, in quotes, in matches().") from None
        return self._applied(function.apply, arguments, function.reads, depth)

    def _window(self, function: str, arguments: list[ast.expr]) -> Term:
        name = ".".join(syntax.path_of(arguments[0])) if len(arguments) == 2 else ""
        if not (name and (span := syntax.text_of(arguments[1]))):
            raise Refusal(f"must give {function}() a field and a time: {function}(price, '30d').")
        seconds = abs(syntax.seconds_in(span))
        self.reads[name].add("number")
        self.windows[name] = max(seconds, self.windows.get(name, 0))

        def summed(scope: Scope) -> float | None:
            past = (scope.past or {}).get(name, ())
            if not (recent := [each for each in past if each[0] + seconds > scope.now]):
                return None
            scope.due_at = min(scope.due_at, min(recent)[0] + seconds)
            return WINDOWS[function]([value for _, value in recent])

        return summed

    def _field(self, node: ast.expr, reads: str) -> Term:
        if not (path := syntax.path_of(node)):
            raise Refusal(f"cannot use {one_line(ast.unparse(node), 40)}. {syntax.EXAMPLE}")
        when = path[0] if len(path) > 1 and path[0] in ("old", "first") else ""
        name = ".".join(path[bool(when) :])
        name = PAGE if (is_page := folded(name) == PAGE) else name
        self.reads[name].add("number" if name.lower() == "number" and reads == "text" else reads)
        if when:
            (self.old_names if when == "old" else self.first_names).add(name)

        def cell(scope: Scope) -> Any:
            if is_page and scope.pages:
                if (text := scope.pages[when == "old"]) is None:
                    raise _NotRead
                return Cell(name, text)
            item = scope.old if when == "old" else scope.item
            value = field_of(item, name) if item else None
            if when and (earlier := scope.old_values if when == "old" else scope.first):
                value = value if (kept := value_at(earlier, name)) is MISSING else kept
            found = Cell(name, None if value is MISSING else value)
            return number_of(scope, found) if is_derived_number(scope.item, name) else found

        return cell


@functools.lru_cache(maxsize=1024)
def condition(text: str) -> Condition:
    return Condition(text)


def _are_null(scope: Scope, *operands: Any) -> bool:
    return all(raw(operand) is None for operand in operands)


def _negated(test: Term) -> Term:
    return lambda scope: None if (answer := test(scope)) is None else not answer


def _joined(tests: list[Term], decisive: bool) -> Term:
    """`or` if True decides it, and `and` if False does."""

    def test(scope: Scope) -> bool | None:
        result: bool | None = not decisive
        for each in tests:
            answer: bool | None = each(scope)
            if answer is decisive:
                return decisive
            result = None if answer is None else result
        return result

    return tests[0] if len(tests) == 1 else test
