"""What it costs to read a large body in each of the heavier formats."""

import time

from cron.formats import Document
from tests.bench.report import figure, progress, require, section, table
from tests.support.formats import items_of, reading
from tests.support.pdf import pdf

_WORDS = "The rye is back in the north shop and the oat loaf follows on Friday. " * 4


def _feed(description):
    item = "<item><title>Loaf {0}</title><guid>{0}</guid><description>{1}</description></item>"
    items = "".join(item.format(number, description) for number in range(5000))
    return f"<rss><channel>{items}</channel></rss>".encode()


def measure(plan, lineup):
    progress("formats")
    lines = "".join(f"{n},Loaf {n},{n % 97}.50,North,2027-01-02\n" for n in range(100_000))
    cases = {
        "A feed of 5,000 plain entries": ("feed", _feed(_WORDS)),
        "A feed of 5,000 HTML entries": ("feed", _feed(f"<![CDATA[<p>{_WORDS}<b>New</b></p>]]>")),
        "A PDF of 500 pages": ("pdf", pdf(*[_WORDS * 10] * 500)),
        "A CSV of 100,000 rows": ("csv", f"id,name,price,area,date\n{lines}".encode()),
    }
    rows = [[name, figure(_times(*case, plan.repeat), "ms")] for name, case in cases.items()]
    method = "The CPU time to read a generated body into items, in this process."
    return section("Formats", method, table(["Body", "Time"], rows), None)


def _times(option, raw, repeat):
    times = []
    for turn in range(repeat):
        document = Document(raw + b"\n" * turn)  # Other bytes, so that nothing is remembered.
        began = time.process_time()
        require(len(items_of(document, reading(**{option: True}))) >= 500, "Items are missing.")
        times.append((time.process_time() - began) * 1000)
    return times
