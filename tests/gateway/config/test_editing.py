import tomllib

import pytest

from gateway.config.editing import with_keys

KEYS = {"kind": "webhook", "headers": {"X": "1"}}


@pytest.mark.parametrize(
    "text",
    [
        'channels.a.kind = "ntfy"\ntimezone = "UTC"\nchannels.c.kind = "ntfy"\n',
        'channels.a.kind = "ntfy"\r\ncron.max_wakes = 2\r\n[budget]\r\ndaily_usd = 1',
        'channels = { a = { kind = "ntfy" } }\ntimezone = "UTC"\n',
        'channels.a = { kind = "ntfy" }\ntimezone = "UTC"\n',
        '[channels]\na.kind = "ntfy"\nc.kind = "ntfy"\n',
        '[channels.a]\nkind = "ntfy"\n[cron]\nmax_wakes = 2\n[channels.c]\nkind = "ntfy"\n',
    ],
)
@pytest.mark.parametrize("name", ["a", "b"])
def test_a_table_is_set_however_the_file_is_written(text, name):
    wanted = tomllib.loads(text := f"# Mine.\n{text}")
    wanted["channels"][name] = KEYS
    edited = with_keys(text, "channels", name, KEYS)
    assert tomllib.loads(edited) == wanted and edited.startswith("# Mine.")


def test_a_file_with_headers_gets_a_header():
    assert "[channels.b]" in with_keys('[channels.a]\nkind = "ntfy"\n', "channels", "b", KEYS)
