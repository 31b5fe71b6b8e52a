"""What every format must do. A new format adds its sample to `SAMPLES`."""

import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from cron.definition.options import options
from cron.formats import Document, FilterError, plain
from cron.formats.filters import FORMATS, apply_filters, check_filters, items_in
from cron.formats.options import Filters
from cron.support.errors import Refusal
from tests.support.pdf import pdf

# By module: the filters that choose it, and a function that writes a body with these words in it.
SAMPLES = {
    "plain": (Filters(), lambda words: f"{words}\n".encode()),
    "html": (Filters(text=True), lambda words: f"<meta charset=utf-8><p>{words}</p>".encode()),
    "json": (Filters(json="@"), lambda words: json.dumps([{"name": words}]).encode()),
    "feed": (
        Filters(feed=True),
        lambda words: f"<rss><channel><item><title>{words}</title></item></channel></rss>".encode(),
    ),
    "csv": (Filters(csv=True), lambda words: f"id,name\n1,{words}\n".encode()),
    "pdf": (Filters(pdf=True), pdf),
    "price": (
        Filters(price=True),
        lambda w: (
            f"<meta name=og:title content='{w}'><meta name=og:price:amount content=3>".encode()
        ),
    ),
}
NAMES = [format.__name__.rpartition(".")[2] for format in (plain, *FORMATS)]

each_format = pytest.mark.parametrize(("filters", "body"), [SAMPLES[n] for n in NAMES], ids=NAMES)


def test_each_option_is_a_filter_and_a_job_option():
    for name in (name for format in FORMATS for name in format.OPTIONS):
        assert name in Filters.__struct_fields__ and f"monitor_{name}" in options()


@each_format
def test_the_same_bytes_read_the_same_and_other_words_do_not(filters, body):
    check_filters(filters)
    first, again, other = (apply_filters(body(w), None, filters) for w in ("Crème", "Crème", "Rye"))
    assert first == again != other
    assert "Crème" in first.text


@each_format
def test_it_gives_items_that_can_be_stored(filters, body):
    filters = replace(filters, ignore=(r"\d\d:\d\d",))
    bodies = map(body, ("Crème at 09:00", "Crème at 09:05", "Rye"))
    early, late, other = (items_in(Document(raw), filters) for raw in bodies)
    assert early == late != other
    assert "Crème" in msgspec.json.encode(early).decode()


@each_format
def test_it_blanks_what_is_ignored(filters, body):
    filters = replace(filters, ignore=(r"\d\d:\d\d",))
    early, late = (apply_filters(body(f"Rye at {at}"), None, filters) for at in ("09:00", "09:05"))
    assert early == late and "Rye" in early.text


@each_format
@settings(max_examples=40)
@given(junk=st.binary(max_size=40), place=st.floats(0, 1), is_cut=st.booleans())
def test_a_damaged_body_gives_text_or_a_filter_error(filters, body, junk, place, is_cut):
    whole = body("Rye")
    at = int(len(whole) * place)
    with suppress(FilterError):
        apply_filters(
            whole[:at] + junk + (b"" if is_cut else whole[at:]), None, filters
        ).text.encode()
    with suppress(FilterError):
        damaged = Document(whole[:at] + junk + (b"" if is_cut else whole[at:]))
        msgspec.json.encode(items_in(damaged, filters))


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"plain", "json"}))
def test_two_formats_at_once_are_refused(name):
    with pytest.raises(Refusal, match="different formats") as refusal:
        check_filters(replace(SAMPLES[name][0], json="@"))
    assert refusal.value.field in options()
