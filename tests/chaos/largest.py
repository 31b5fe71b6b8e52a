"""The formats that take most memory, at their limits and past them."""

import json
import random

from PIL import Image

from tests.chaos.crowd import MOST_MEGABYTES, Peak, ended
from tests.support.pictures import saved
from tests.support.workbook import workbook


def _picture(kind, size, **options):
    def make(version):
        image = Image.new("RGB", size, "white")
        image.paste("red", (0, 0, 500 + 500 * version, 500))
        return saved(image, kind, **options)

    return make


def _price(number, version):
    return number % 9973 + version * (number % 500 == 0)


def _table(columns, values):
    def make(version):
        chance, figures = random.Random(1), [*map(str, range(values))]
        rows = (
            f"{n},K{n},{_price(n, version)},{','.join(chance.choices(figures, k=columns - 3))}\n"
            for n in range(100_000)
        )
        names = ",".join(f"c{n}" for n in range(columns - 3))
        return f"id,name,price,{names}\n{''.join(rows)}".encode()

    return make


def _json(version):
    rows = [
        {"id": n, "name": f"Item {n}", "price": _price(n, version), "tags": ["a"], "at": {"x": n}}
        for n in range(90_000)
    ]
    return json.dumps(rows, separators=(",", ":")).encode()


def _repeated(start, row, count):
    return lambda version: (start + "".join(map(row.format, range(count)))).encode()


def _workbook(version):
    return workbook(Wide=f"<row>{'<c><v>1000</v></c>' * 50}</row>" * 100_000)


# Each one's bodies, its options, and an edit that comes with the change.
_CASES = {
    "png": (_picture("PNG", (7500, 6000), compress_level=1), {"monitor_image": 0}, {}),
    "webp": (_picture("WEBP", (4080, 3060), method=0), {"monitor_image": 0}, {}),
    "csv": (_table(15, 10_000), {"monitor_csv": True}, {"monitor_id": ["name"]}),
    "json": (_json, {"monitor_json": "@"}, {}),
}
_ROW = "<tr><td>{0}<td><a href=/{0}>Item {0}</a><td>1<td>2<td>3</tr>"
_ENTRY = "<item><title>{0}</title><link>/{0}</link><author>A</author></item>"
_ITEMS = {"monitor_css": "tr", "monitor_items": True}
_TOO_LARGE = {
    "sheet": (_workbook, {"monitor_sheet": "*"}, {}),
    "html": (_repeated("<table>", _ROW, 99_000), _ITEMS, {}),
    "tags": (_repeated("<html>", "<p>x", 2_000_000), {"monitor_text": True}, {}),
    "feed": (
        _repeated("<rss version='2.0'><b <channel>", _ENTRY, 99_000),
        {"monitor_feed": True},
        {},
    ),
}


def largest(rig):
    for name, (make, options, edit) in (_CASES | _TOO_LARGE).items():
        job = {"schedule": "manual", "message": "{finding}", "first_run": "record"}
        rig.start().create(name=name, monitor_path=str(file := rig.folder / name), **job, **options)
        (peak := Peak(rig.process.pid)).start()
        try:
            for version, outcome in enumerate(("silent", "ok") if name in _CASES else ("failed",)):
                file.write_bytes(make(version))
                if version and edit:
                    rig.post("/api/crons/update", job_id=name, **edit)
                run = ended(rig, rig.post("/api/crons/run", job_id=name)["run"])
                if run["outcome"] != outcome or (run["error"] and "memory" not in run["error"]):
                    yield f"the {name} was {run['outcome']}: {run['error']}"
        finally:
            peak.stop()
            rig.kill()
        yield from peak.breaches(name, MOST_MEGABYTES)
