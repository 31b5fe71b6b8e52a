"""What every format must do. A new format adds its sample to `SAMPLES`."""

import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from cron.definition.options import options
from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.kinds import FORMATS
from cron.formats.reader import Reader, check_reading
from cron.support.errors import Refusal
from tests.support.calendar import calendar, event
from tests.support.formats import items_of, reading, view_of
from tests.support.pdf import pdf
from tests.support.workbook import workbook

# By module: the filters that choose it, and a function that writes a body with these words in it.
SAMPLES = {
    "plain": (reading(), lambda words: f"{words}\n".encode()),
    "html": (reading(text=True), lambda words: f"<meta charset=utf-8><p>{words}</p>".encode()),
    "json": (reading(json="@"), lambda words: json.dumps([{"name": words}]).encode()),
    "feed": (
        reading(feed=True),
        lambda words: f"<rss><channel><item><title>{words}</title></item></channel></rss>".encode(),
    ),
    "csv": (reading(csv=True), lambda words: f"id,name\n1,{words}\n".encode()),
    "calendar": (
        reading(calendar=True),
        lambda words: calendar(event("a", words, "DTSTART:21000101T100000Z")).encode(),
    ),
    "sheet": (reading(sheet="*"), lambda words: workbook(A=[["id", "name"], [1, words]])),
    "pdf": (reading(pdf=True), pdf),
    "price": (
        reading(price=True),
        lambda w: (
            f"<meta name=og:title content='{w}'><meta name=og:price:amount content=3>".encode()
        ),
    ),
}
# XML is read with the options of HTML. A picture has no words, and tests of its own.
WORDED = [kind for kind in FORMATS if kind.Options.__struct_fields__ and not kind.MEASURES]
NAMES = ["plain", *(kind.__name__.lower() for kind in WORDED)]

each_format = pytest.mark.parametrize(("filters", "body"), [SAMPLES[n] for n in NAMES], ids=NAMES)


@pytest.mark.parametrize("kind", FORMATS)
def test_its_options_for_a_whole_body_choose_a_format(kind):
    assert kind.WHOLE.keys() <= options().keys() and Reader(JobSpec(**kind.WHOLE)).parses


@each_format
def test_the_same_bytes_read_the_same_and_other_words_do_not(filters, body):
    check_reading(filters)
    first, again, other = (view_of(body(w), None, filters) for w in ("Crème", "Crème", "Rye"))
    assert first == again != other
    assert "Crème" in first.text


@each_format
def test_it_gives_items_that_can_be_stored(filters, body):
    filters = replace(filters, monitor_ignore=(r"\d\d:\d\d",))
    bodies = map(body, ("Crème at 09:00", "Crème at 09:05", "Rye"))
    early, late, other = (items_of(Document(raw), filters) for raw in bodies)
    assert early == late != other
    assert "Crème" in msgspec.json.encode(early).decode()


@each_format
def test_it_blanks_what_is_ignored(filters, body):
    filters = replace(filters, monitor_ignore=(r"\d\d:\d\d",))
    early, late = (view_of(body(f"Rye at {at}"), None, filters) for at in ("09:00", "09:05"))
    assert early == late and "Rye" in early.text


@each_format
@settings(max_examples=40)
@given(junk=st.binary(max_size=40), place=st.floats(0, 1), is_cut=st.booleans())
def test_a_damaged_body_gives_text_or_a_filter_error(filters, body, junk, place, is_cut):
    whole = body("Rye")
    at = int(len(whole) * place)
    with suppress(FilterError):
        view_of(whole[:at] + junk + (b"" if is_cut else whole[at:]), None, filters).text.encode()
    with suppress(FilterError):
        damaged = Document(whole[:at] + junk + (b"" if is_cut else whole[at:]))
        msgspec.json.encode(items_of(damaged, filters))


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"plain", "json"}))
def test_two_formats_at_once_are_refused(name):
    with pytest.raises(Refusal, match="different formats") as refusal:
        check_reading(replace(SAMPLES[name][0], monitor_json="@"))
    assert refusal.value.field in options()
