import pytest
from hypothesis import given
from hypothesis import strategies as st

from cron.gates.reply import CUT_NOTE, read_reply
from tests.support.cases import cases

OUTCOMES = {"report": "ok", "silent": "silent", "failure": "failed", "empty": "failed"}
MARKERS = st.sampled_from(["SILENT", "silent", "NO_REPLY", "No Reply", "静默", "沉默"])
WRAPPING = st.text("*_`\"'[]().!> #“”。\n", max_size=4)


@pytest.mark.parametrize("silence", ["loose", "exact"])
@pytest.mark.parametrize("case", cases("replies"), ids=lambda case: ascii(case["reply"]))
def test_case(case, silence):
    assert OUTCOMES[read_reply(case["reply"], silence).meaning] == case[silence]


@given(WRAPPING, MARKERS, WRAPPING)
def test_a_marker_is_one_however_it_is_wrapped(before, marker, after):
    reply = before + marker + after
    assert read_reply(reply, "loose").meaning == read_reply(reply, "exact").meaning == "silent"
    assert read_reply(reply, "never").meaning == "empty"


@given(MARKERS, st.sampled_from(["[{}]\nDisk is full.", "Disk is full.\n\n**{}**"]))
def test_text_beside_a_marker_is_delivered_or_warned_of(marker, form):
    assert read_reply(form.format(marker), "exact").text == "Disk is full."
    assert "Disk is full." in read_reply(form.format(marker), "loose").warning


def test_a_reply_that_was_cut_is_never_silence():
    reading = read_reply("[SILENT] although the", "loose", cut_off=True)
    assert (reading.meaning, reading.text) == ("report", f"although the\n\n{CUT_NOTE}")


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("<THINK>a</THINK><thinking>b</thinking>News.", "News."),
        ("I wonder.\n</think>\nNews.", "News."),
        ("The parser now drops `<think>` and `</think>` tags.", None),
        ("News.\n<think>Is that all?</think>\nMore.", "News.\n\nMore."),
        ("<think>Never closed", ""),
        ("<|channel>thought\nNever closed", ""),
        ("The feed has a new `<final>` tag.", None),
        ("It now reads:\n```xml\n<final>3</final>\n```", None),
        ("Two rows changed.\n<final>3</final> became 4.", None),
        ("Gemma ends a thought with `<channel|>`.", None),
    ],
)
def test_reasoning_is_removed(reply, text):
    assert read_reply(reply, "loose").text == (reply if text is None else text)


@pytest.mark.parametrize(
    "form",
    [
        "<|channel>thought\nIs it news?\n<channel|>{}",
        "Is it news?\n<channel|>{}",
        "<mm:think>Is it news?</mm:think>{}",
        "Is it news?</mm:think>\n{}",
        "<seed:think>Is it news?</seed:think>{}",
        "[THINK]Is it news?[/THINK]{}",
        "<think>Is it news?</think><final>{}</final>",
        "<think>I end with <final>no</final>.</think>\r\n<FINAL>\r\n{}\r\n</FINAL>\r\n",
        "<think>Is it news?\n<final>{}</final>",
        "Let me see. <final>{}</final>",
        "So the answer is <final>{}</final>",
        "[SILENT]\n<final>{}",
        "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>{}",
    ],
)
def test_only_the_answer_counts_in_any_markup(form):
    reading = read_reply(form.format("Rye is back."), "loose")
    assert (reading.meaning, reading.text) == ("report", "Rye is back.")
    assert read_reply(form.format("[SILENT]"), "exact").meaning == "silent"


def test_the_failure_marker_may_end_in_crlf():
    assert read_reply("[CRON_FAILURE]\r\nNo token.", "loose").meaning == "failure"
