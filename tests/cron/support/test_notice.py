"""An option in a message is a parameter, which each door spells its own way."""

import ast
import pickle
from pathlib import Path
from string import Formatter

import pytest

import cron
import gateway
from cron.definition.options import as_key, as_label, option_table, options_in
from cron.store.codec import encode
from cron.support.errors import Refusal
from cron.support.notice import Code, Notice, led, problem_in, worded
from tests.support.world import Refused


def test_options_are_spelled_and_values_are_left_alone():
    inner = Refusal.of("{--if} cannot judge {!r}.", "--when {x}")
    said = Refusal(pickle.loads(pickle.dumps("No: " + Notice("{} See {--tz}.", inner) + " {}")))
    assert str(said) == "No: --if cannot judge '--when {x}'. See --tz. {}"
    assert worded(said, as_key) == "No: screen_if cannot judge '--when {x}'. See tz. {}"
    assert worded(said, as_label).endswith("'--when {x}'. See “Time zone”. {}")
    assert sorted(options_in(said)) == ["screen_if", "tz"]


def test_it_keeps_its_code_and_is_stored_as_its_text():
    notice = pickle.loads(pickle.dumps(Notice("{a} {--tz}", a=1, code=Code.FALLBACK)))
    assert (notice.code, encode(notice)) == (Code.FALLBACK, '"1 --tz"')
    assert [problem_in(led("tz", "a: b")), problem_in("a: b")] == ["a: b", "a: b"]


def test_each_template_fits_its_values_and_names_real_options():
    flags, checked = {option["flag"] for option in option_table()}, 0
    for file in (f for top in (cron, gateway) for f in Path(top.__file__).parent.rglob("*.py")):
        for call in ast.walk(ast.parse(file.read_text())):
            name = ast.unparse(call.func) if isinstance(call, ast.Call) else ""
            if name not in ("Notice", "fault") and not name.endswith(("Refusal.of", "Error.of")):
                continue
            template, *values = call.args[name == "fault" :]
            # What is put into a template could hold braces.
            assert not isinstance(template, ast.JoinedStr) or file.name == "declare.py", file
            if isinstance(template, ast.Constant):
                fields = [field for _, field, _, _ in Formatter().parse(template.value)]
                assert {field for field in fields if field} <= flags, (file, call.lineno)
                assert fields.count("") == len(values), (file, call.lineno)
                checked += 1
    assert checked > 50


@pytest.mark.parametrize(
    "names, text",
    [
        (None, "--grace needs --heartbeat"),
        ("keys", "grace needs heartbeat"),
        ("labels", "“Grace” needs “Heartbeat”"),
    ],
)
async def test_a_request_chooses_how_options_are_named(world, names, text):
    job = {"schedule": "1h", "message": "Hi", "option_names": names}
    with pytest.raises(Refused, match=f"^{text}"):
        await world.post("create", grace="1h", **job)
    warnings = (await world.post("create", heartbeat="1d", **job))["warnings"]
    assert warnings[0].startswith(f"{text.split()[-1]} keeps its own time")
