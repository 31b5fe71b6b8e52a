import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cron.gates.wake_line import MAX_STATE, read_wake_line
from cron.support.errors import Refusal

JSON = st.recursive(
    st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@given(st.text(), st.sampled_from(["\n", "\r\n", "\r"]), JSON)
def test_a_last_gate_line_closes_whatever_is_above_and_keeps_its_state(above, end, state):
    line = read_wake_line(above + end + json.dumps({"wakeAgent": False, "state": state}) + end * 2)
    assert line.closed
    assert json.loads(line.state) == state


@given(st.text().filter(lambda text: "wakeAgent" not in text))
def test_output_without_the_key_never_closes_the_gate(text):
    assert not read_wake_line(text).closed


@pytest.mark.parametrize("separator", ["\u2028", "\x0c", "\x85", "\x1c"])
def test_only_cr_and_lf_end_a_line(separator):
    assert not read_wake_line(f'news{separator}{{"wakeAgent": false}}').closed


@pytest.mark.parametrize(
    ("stdout", "mistake"),
    [
        ("{'wakeAgent': False}", "Python's False"),
        ('{"wakeAgent": "false"}', "not a boolean"),
        ('{"wakeAgent": null}', "not a boolean"),
        ('{"wakeAgent": false}\nbye', "not the last line"),
        ('{\n "wakeAgent": false\n}', "several lines"),
        ('{"wakeagent": false}', "'wakeagent' is misspelt"),
        ('{"wakeAgnet": false}', "'wakeAgnet' is misspelt"),
        ("{wakeAgent: false}", "not one valid JSON object"),
        ('done {"wakeAgent": false}', "on a line of its own"),
    ],
)
def test_a_near_miss_wakes_and_names_the_mistake(stdout, mistake):
    line = read_wake_line(stdout)
    assert not line.closed
    assert mistake in line.warning


@pytest.mark.parametrize(
    ("stdout", "text"),
    [
        ('news\n{"wakeAgent": true, "state": "cursor"}', "news"),
        ('news\n{"state": "cursor"}', "news"),
        (
            '{"wakeAgent": true, "state": "cursor", "context": 2}',
            '{"wakeAgent": true, "context": 2}',
        ),
        ('{"wakeAgent": true, "state": "cursor"}\nnews', '{"wakeAgent": true}\nnews'),
        ('{"state": "down"}', '{"state": "down"}'),
        ('{"id": 7, "state": "open"}', '{"id": 7, "state": "open"}'),
    ],
)
def test_the_gates_state_is_left_out_of_the_text(stdout, text):
    assert read_wake_line(stdout).text == text


def test_long_keys_that_differ_at_their_ends_differ():
    one, other = (json.dumps({"wakeAgent": True, "key": "x" * 300 + end}) for end in "ab")
    assert read_wake_line(one).key != read_wake_line(other).key


def test_state_has_a_limit():
    assert read_wake_line(json.dumps({"wakeAgent": True, "state": "x" * (MAX_STATE - 2)})).state
    with pytest.raises(Refusal, match="16,384"):
        read_wake_line(json.dumps({"wakeAgent": True, "state": "x" * MAX_STATE}))


def test_a_file_name_that_is_not_utf8_survives_in_the_state():
    line = read_wake_line(json.dumps({"wakeAgent": False, "state": "caf\udce9"}))
    assert json.loads(line.state.encode()) == "caf\udce9"
