import pytest

from cron.formats import FilterError
from tests.support.formats import reading, view_of
from tests.support.pdf import pdf


def text_of(raw):
    return view_of(raw, None, reading(pdf=True)).text


def test_only_the_text_counts():
    edit_locked = {"user_password": "", "owner_password": "owner", "algorithm": "AES-128"}
    files = (
        pdf("Rye", "Oat"),
        pdf("Rye", "", "Oat", made="2027"),
        pdf("Rye", "Oat", **edit_locked),
    )
    assert {text_of(file) for file in files} == {"Rye\nOat"}


@pytest.mark.parametrize(
    ("raw", "said"),
    [
        (pdf(""), "no text"),
        (pdf("Rye", user_password="secret", algorithm="AES-128"), "locked"),
        (pdf("Rye")[:300], "damaged"),
        (b"<html>Sign in", "needs a PDF"),
    ],
    ids=["scan", "locked", "cut", "page"],
)
def test_what_cannot_be_read_says_why(raw, said):
    with pytest.raises(FilterError, match=said):
        text_of(raw)


FIELD = {"/Subtype": "/Widget", "/T": "Fee"}


@pytest.mark.parametrize(
    ("mark", "line"),
    [
        (FIELD | {"/FT": "/Tx", "/V": "25 €"}, "Fee: 25 €"),
        (FIELD | {"/FT": "/Ch", "/Opt": [["a", "Low"], ["b", "High"]], "/V": "b"}, "Fee: High"),
        (FIELD | {"/FT": "/Btn", "/AS": "/Yes", "/AP": {"/N": {"/Yes": {}}}}, "Fee: Yes"),
        (FIELD | {"/V": "25"}, "Fee: 25"),
        ({"/Subtype": "/FreeText", "/Contents": "Sold out"}, "Sold out"),
        ({"/Subtype": "/StrikeOut"}, "~~Rye~~"),
    ],
)
def test_what_is_filled_in_or_noted_follows_its_page(mark, line):
    assert text_of(pdf("Rye", "Oat", marks=[mark])) == f"Rye\n{line}\nOat"
