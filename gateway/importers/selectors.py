"""Other programs' filters in this product's languages. None means that there is no equal."""

import json
import re

_NAME = r"[A-Za-z_][\w-]*"
_QUOTED = r"""(?:'[^'\\]*'|"[^"\\]*")"""
_STEP = re.compile(rf"(//?)({_NAME}|\*)((?:\[(?:[^\[\]'\"]|{_QUOTED})+\])*)")
_PREDICATE = re.compile(rf"\[\s*((?:[^\[\]'\"]|{_QUOTED})+)\]")
_ATTRIBUTE_TESTS = (
    (rf"@({_NAME})\s*=\s*({_QUOTED})", r"[\1=\2]"),
    (rf"contains\(\s*@({_NAME})\s*,\s*({_QUOTED})\s*\)", r"[\1*=\2]"),
    (rf"starts-with\(\s*@({_NAME})\s*,\s*({_QUOTED})\s*\)", r"[\1^=\2]"),
    (rf"@({_NAME})", r"[\1]"),
)
_JSON_STEP = re.compile(rf"\.({_NAME})|\.?\[({_QUOTED})\]|\.({_QUOTED})|\.?\[(-?\d+|\*|)\]")
_ROWS_OF = re.compile(
    rf"((?:[\w#.:*-]|\[[^\]]*\]|\([^()]*\))++)\s*>\s*(?=(?i:tr)(?![\w-]))|{_QUOTED}"
)
_LONGEST = 1000


def css_of_xpath(xpath: str) -> str | None:
    """For paths of elements, with tests of their position or attributes."""
    if len(xpath) > _LONGEST:
        return None
    paths = [_css_of_path(path.strip()) for path in xpath.split("|")]
    return ", ".join(filter(None, paths)) if all(paths) else None


def _css_of_path(path: str) -> str | None:
    path, css, at, parent = re.sub(r"//?text\(\)$", "", path.removeprefix(".")), "", 0, ""
    while at < len(path):
        if not (step := _STEP.match(path, at)):
            return None
        css += (_child_of(parent, step[2]) if step[1] == "/" else " ") * bool(at) + step[2]
        for number, test in enumerate(_PREDICATE.findall(step[3])):
            if not (piece := _css_of_test(test.strip(), step[2], is_first=not number)):
                return None
            css += piece
        at, parent = step.end(), step[2]
    return css


def takes_own_text(xpath: str) -> bool:
    """Whether it ends in /text(), which unlike a selector leaves out child elements."""
    return bool(re.search(r"(?<!/)/text\(\)\s*(\||$)", xpath))


def for_browsers_parser(css: str) -> str:
    """The same rows, where a table's are put in a tbody."""

    def step(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        return match[1] + _child_of(re.split(r"[#.\[:]", match[1])[0].lower() or "*", "tr")

    return _ROWS_OF.sub(step, css) if len(css) <= _LONGEST else css


def _child_of(parent: str, tag: str) -> str:
    """A browser's parser puts a table's rows in a tbody, and the other programs' do not."""
    return {"table": " > tbody > ", "*": " "}.get(parent, " > ") if tag == "tr" else " > "


def _css_of_test(test: str, tag: str, *, is_first: bool) -> str | None:
    # After another test, a position counts only the elements that passed it.
    if is_first and (test.isdecimal() or test == "last()"):
        kind = "child" if tag == "*" else "of-type"
        return f":last-{kind}" if test == "last()" else f":nth-{kind}({test})"
    tries = ((re.fullmatch(pattern, test), css) for pattern, css in _ATTRIBUTE_TESTS)
    return next((match.expand(css) for match, css in tries if match), None)


def jmespath_of(path: str) -> str | None:
    """For a JSONPath or a jq filter that is only keys, indexes and "every element"."""
    path, result, at = path.strip().removeprefix("$"), "", 0
    if path in ("", "."):
        return "@"
    path = path if path[0] in ".[" else f".{path}"
    while at < len(path):
        if not (step := _JSON_STEP.match(path, at)):
            return None
        if step[4] is not None:
            result += f"[{step[4].strip('*')}]"
        else:
            key = step[1] or (step[2] or step[3])[1:-1]
            is_plain = key.isascii() and key.isidentifier()
            result += "." * bool(result) + (key if is_plain else json.dumps(key))
        at = step.end()
    return result


def lines_with(pattern: str) -> str:
    """A --monitor-ignore pattern that hides each whole line in which this one matches."""
    return f"^(?=.*{_grouped(pattern)}).*$"  # A match that runs on takes no later line with it.


def lines_without(patterns: list[str]) -> str:
    """One that hides each line in which none of these matches."""
    return f"^(?!.*(?:{'|'.join(map(_grouped, patterns))})).*$"


def on_whole_text(pattern: str) -> str:
    """One whose ^ and $ mean the text's ends, as they do in Python unless it says (?m)."""
    return f"(?-m:{_grouped(pattern)})" if re.search(r"(?<!\[)\^|\$", pattern) else pattern


def _grouped(pattern: str) -> str:
    """Flags such as (?i) may only start a pattern, so they become the group's."""
    flags = re.match(r"\(\?([aimsux]+)\)", pattern)
    return f"(?{flags[1]}:{pattern[flags.end() :]})" if flags else f"(?:{pattern})"


def spans_lines(pattern: str) -> bool:
    """Whether a match can hold a line break, so that keeping its first line is not enough."""
    return bool(re.search(r"^\(\?\w*s|\\[nsWD]|\n|\[\^", pattern))
