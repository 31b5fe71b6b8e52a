import json

import pytest

from tests.support.http import LoopbackServer, Response


def test_order_spacing_encoding_and_dropped_keys_change_nothing(job, tmp_path):
    (tmp_path / "a.json").write_bytes('\ufeff{"b":[{"at":1,"é":2},1],\r\n"a":0,"id":5}'.encode())
    from_file = job("stable_json.py", "a.json", "at", "id").tick().output
    assert json.loads(from_file) == {"a": 0, "b": [{"é": 2}, 1]}
    data = {"a": 0, "id": 6, "b": [{"é": 2, "at": 9}, 1]}
    with LoopbackServer(lambda _: Response(200, data)) as server:
        source = job("stable_json.py", server.url, "at", "id")
        assert source.tick().output == from_file
        data["b"].reverse()
        assert json.loads(source.tick().output)["b"] == [1, {"é": 2}]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response(500, {}), "500"),
        (Response(200, "<html>"), "not JSON"),
        (Response(200, "[" * 500_000), "nested too deeply"),
        (Response(200, " " * 9_000_000), "over 8 MiB"),
    ],
)
def test_a_bad_source_fails_and_prints_nothing(job, response, cause):
    with LoopbackServer(lambda _: response) as server:
        tick = job("stable_json.py", f"{server.url}/?token=s3cret").tick()
    assert cause in tick.failure and "s3cret" not in tick.error and not tick.output


def test_a_missing_file_is_named(job):
    assert "absent.json" in job("stable_json.py", "absent.json").tick().failure
