import pytest
from hypothesis import given
from hypothesis import strategies as st

from cron.support.errors import Refusal
from cron.support.secrets import Secrets
from cron.support.text import clip, fenced, is_variable_name
from cron.support.units import Duration, parse_size


@pytest.mark.parametrize("text", ["90m", "1h30m", " 1 Hour, 30 MIN ", "1.5h", "5400", 5400])
def test_a_duration_as_people_type_it(text):
    assert str(Duration.parse(text)) == "1h30m"


@pytest.mark.parametrize(
    "text", ["", "soon", "-5m", "5 months", "1,5h", "1e9", "nan", True, "99999d"]
)
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(Refusal):
        Duration.parse(text)


@given(st.integers(0, 10**11))
def test_a_shown_duration_parses_back(milliseconds):
    duration = Duration(milliseconds / 1000)
    assert Duration.parse(str(duration)) == duration


@pytest.mark.parametrize("text", ["1m", "1 MiB", "1024K", "1,048,576", 1048576])
def test_a_size_as_people_type_it(text):
    assert parse_size(text) == 2**20


@given(st.text(max_size=300), st.integers(100, 200))
def test_a_cut_fits_and_is_marked(text, limit):
    short = clip(text, limit)
    assert len(short) <= limit
    assert short == text or "characters cut" in short


def test_a_pasted_key_is_not_a_variables_name():
    assert is_variable_name("MY_VERY_LONG_NAME_FOR_THE_2ND_API_KEY")
    assert not is_variable_name("gsk_" + "aB3" * 12)


def test_text_cannot_close_its_fence():
    assert fenced("a\n````\nb") == "`````\na\n````\nb\n`````"


def test_secrets_are_masked_as_typed_and_as_in_a_url():
    secrets = Secrets({"KEY": "a/b+c=d!", "HOME": "/h"}).hiding(["KEY"])
    assert secrets.mask("a/b+c=d! a%2Fb%2Bc%3Dd%21") == "[redacted:KEY] [redacted:KEY]"
    assert secrets.script_env == {"HOME": "/h"}
