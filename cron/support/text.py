"""Reading, cutting and quoting text that came from outside."""

import hashlib
import html
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, tzinfo

# So many letters are seldom the same by chance.
_TELLING = 12
VARIABLE = re.compile(r"\$\{(\w+)\}")


def is_variable_name(name: str) -> bool:
    """Some keys are valid names too, so a long mix of both cases and digits is taken for one."""
    is_key = len(name) >= 30 and all(re.search(kind, name) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    return name.isascii() and name.isidentifier() and not is_key


def decode(raw: bytes) -> str:
    return raw.decode("utf-8-sig", errors="replace")


def has_words(text: str, query: str) -> bool:
    """How every search box matches: each word anywhere, whatever its case and accents."""
    words = _unaccented(query).split()
    text = _unaccented(text) if words else ""
    return all(word in text for word in words)


def _unaccented(text: str) -> str:
    if text.isascii():
        return text.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()


def with_lf(text: str) -> str:
    """CRLF and CR become LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def clip(text: str, limit: int) -> str:
    """At most `limit` characters: the head and the tail, with the cut marked."""
    if len(text) <= limit:
        return text
    mark = "\n[… {:,} characters cut …]\n"
    kept = max(limit - len(mark.format(len(text))), 0)
    tail = kept // 2
    return text[: kept - tail] + mark.format(len(text) - kept) + text[len(text) - tail :]


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text[: limit * 20].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that the text cannot close."""
    longest = max(map(len, re.findall(r"````*", text)), default=2)
    fence = "`" * (longest + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def unlinked(text: str) -> str:
    """A stranger's words, so that no chat shows them as a link that hides its address."""
    return re.sub(r"(?i)\]\((?=\s*<?(?:https?|mailto):)", "] (", text)


def untagged(text: str) -> str:
    """A value that a source gives as HTML, for a reader. Words about a tag are left alone."""
    is_markup = text.lstrip().startswith("<") or re.search(r"<a href=|</p>", text)
    if not (is_markup and re.search(r"</[a-z]\w*>", text)):
        return text
    return " ".join(html.unescape(re.sub(r"</?[a-z]\w*(?:[\s/][^<>]*)?>", " ", text)).split())


def local_time(time: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(time, zone).strftime("%Y-%m-%d %H:%M:%S %Z")


def split_lines(text: str) -> list[str]:
    """Lines end at LF, CRLF or CR, and at nothing else."""
    lines = with_lf(text).split("\n")
    return lines if lines[-1] else lines[:-1]


def sha256(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def gist(text: str, limit: int = 200) -> str:
    """One line of a text or, if it is a diff, of its changed lines."""
    lines = text[: limit * 100].splitlines()
    if any(line.startswith(("@@ ", "```diff")) for line in lines[:5]):
        lines = [
            line for line in lines if line[:1] in ("+", "-") and line[:4] not in ("+++ ", "--- ")
        ]
    return one_line(" ".join(lines), limit)


def begin_alike(name: str, text: str) -> bool:
    """Whether a name could have been cut from the start of a text. One short word tells nothing."""
    ours, theirs = (
        re.findall(r"\b(?!(?:an?|the)\b)[^\W\d]+", each[:200].casefold()) for each in (name, text)
    )
    one, other = "".join(ours)[:_TELLING], "".join(theirs)[:_TELLING]
    is_telling = len(ours) > 1 or len(one) == _TELLING
    return bool(is_telling and other) and (one.startswith(other) or other.startswith(one))
