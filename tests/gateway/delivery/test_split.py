import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.delivery.channels import apprise, discord, ntfy, slack, telegram
from gateway.delivery.text.fences import fence_after
from gateway.delivery.text.split import Limit, split, utf16_size

SMALL = Limit(200, utf16_size)
LIMITS = [telegram.LIMIT, discord.LIMIT, slack.LIMIT, ntfy.LIMIT, apprise.LIMIT]
PIECES = ["word", " ", "\n", "\n\n", "\n```\n", "\n````\n", "`", "🎉", "é", "<&>", "*_", "@", "\t"]
texts = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([1, 1, 2, 30, 700]))).map(
    lambda runs: "".join(piece * count for piece, count in runs)
)


def test_what_fits_is_untouched():
    assert split("  " + "x" * 198, SMALL, None) == ["  " + "x" * 198]


def test_blank_text_has_no_parts():
    assert split(" \n\r\n\x1b[0m", SMALL, None) == []


def test_line_ends_and_colours_are_tidied():
    assert split("\r\n\x1b[1;31mred\x1b[0m\r\nnext\r\n", SMALL, None) == ["red\nnext"]


def test_it_breaks_between_lines_and_then_between_words():
    assert split("a" * 50 + "\n" + "b" * 180, SMALL, None) == ["a" * 50, "b" * 180]
    parts = split("Title\n" + "seventy " * 40, SMALL, None)
    assert len(parts) == 2 and " ".join(parts).split() == ["Title"] + ["seventy"] * 40


def test_a_code_block_that_fits_a_part_stays_whole():
    block = "```sh\n" + "echo hello\n" * 15 + "```"
    assert split(f"{'i' * 60}\n{block}\nend", SMALL, None) == ["i" * 60, f"{block}\nend"]


@pytest.mark.parametrize("count", range(30, 50))
def test_a_longer_block_is_closed_and_reopened(count):
    lines = [f"print({number})" for number in range(count)]
    parts = [part.split("\n") for part in split("\n".join(["````py", *lines, "````"]), SMALL, None)]
    assert all(part[0] == "````py" and part[-1] == "````" and len(part) > 2 for part in parts)
    assert [line for part in parts for line in part[1:-1]] == lines


@pytest.mark.parametrize("character", ["🎉", "👩‍👩‍👧", "e\u0301", "🇩🇪", "👍🏽", "1\ufe0f\u20e3"])
@pytest.mark.parametrize("lead", range(4))
def test_no_character_is_cut(character, lead):
    parts = split("x" * lead + character * 150, SMALL, None)
    assert len(parts) > 1 and all(not part.lstrip("x").replace(character, "") for part in parts)


@pytest.mark.parametrize("limit", [*LIMITS, apprise.EMAIL_LIMIT])
@pytest.mark.parametrize("unit", ["a line\n", "x", "```\n", "&🎉", "\u0301"])
def test_the_tenth_part_says_where_the_rest_is(limit, unit):
    parts = split(unit * (8 * 2**20 // len(unit)), limit, "/out/run.md")
    assert len(parts) == 10 and all(map(limit.fits, parts))
    assert parts[-1].endswith("\n\n… The rest is in /out/run.md")
    assert fence_after(parts[-1]) is None


def test_text_after_a_huge_gap_is_not_dropped_silently():
    assert split("a" + "\n" * 10**6 + "b", SMALL, None) == ["a\n\n… The rest is too long to send."]


@settings(max_examples=150)
@given(texts, st.sampled_from(LIMITS))
def test_parts_fit_and_lose_nothing(text, limit):
    parts = split(text, limit, "/rest")
    assert len(parts) <= 10 and all(part.strip() and limit.fits(part) for part in parts)
    assert not any(map(fence_after, parts[:-1]))
    sent, note, _ = "".join(parts).partition("… The rest is in /rest")
    sent, written = (re.sub(r"[\s`]", "", each) for each in (sent, text))
    assert written.startswith(sent) if note else written == sent
