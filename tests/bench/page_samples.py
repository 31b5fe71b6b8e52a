"""Pages for the page benchmark, each in four versions that read differently."""

import random
import tarfile

from cron.formats.html import html_to_text
from tests.bench.report import require

VERSIONS = 4


def generated():
    """A table of about 210 KB, and a home page of about 100 KB that is mostly markup and script."""
    return [[make(version) for version in range(VERSIONS)] for make in (table, _home_page)]


def recorded(folder):
    """Each folder or tar archive in `folder` has one page's versions, in order of name."""
    pages = []
    for path in sorted(folder.iterdir()):
        bodies = [body for body in _bodies(path) if body.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"<"]
        spaced = bodies[:: max(len(bodies) // (3 * VERSIONS), 1)]
        distinct = list({html_to_text(body, None): body for body in spaced}.values())
        pages += [distinct[:VERSIONS]] if len(distinct) >= VERSIONS else []
    require(pages, f"No folder or tar archive in {folder} has {VERSIONS} versions of an HTML page.")
    return pages


def _bodies(path):
    if path.is_dir():
        return [file.read_bytes() for file in sorted(path.iterdir()) if file.is_file()]
    if not tarfile.is_tarfile(path):
        return []
    with tarfile.open(path) as archive:
        files = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
    return [files[name] for name in sorted(files)]


def words(chance, count):
    return " ".join(
        "".join(chance.choices("etaoinshrdlucm", k=chance.randint(3, 9))) for _ in range(count)
    )


def table(version):
    """Each version drops five rows, adds five, and changes the state of one in forty."""
    rows = []
    for number in range(5 * version, 5 * version + 560):
        chance = random.Random(number)
        state = f"In review since day {number % 28 + (version if number % 40 == 0 else 0)}"
        link = f'<a href="/vendors/{number}" title="Details"><i class="icon card"></i></a>'
        cells = (words(chance, 4), f"{words(chance, 2)} {link}", "Level 2", state)
        rows.append("".join(f"\n{' ' * 28}<td>{cell}</td>" for cell in cells))
    body = "".join(f"\n{' ' * 24}<tr>{row}\n{' ' * 24}</tr>" for row in rows)
    return f"<!doctype html><title>Queue</title><table><tbody>{body}</tbody></table>".encode()


def _home_page(version):
    """Each version has one new headline."""
    chance = random.Random(0)
    script = "".join(f'data["{words(chance, 1)}"] = "{words(chance, 5)}";\n' for _ in range(1000))
    menu = "".join(
        f'<li class="menu-item level-2"><a class="menu-link" href="/topics/{number}">'
        f"<span>{words(chance, 2)}</span></a></li>\n"
        for number in range(180)
    )
    news = "".join(
        f'<div class="card"><div class="card-body"><h3><a href="/news/{number}">'
        f"{words(random.Random(number), 8)}</a></h3><p>Day {number}</p></div></div>\n"
        for number in range(version + 30, version, -1)
    )
    head = f"<head><title>Home</title><script>{script}</script></head>"
    return f"<!doctype html>{head}<nav><ul>{menu}</ul></nav><main>{news}</main>".encode()
