"""The wire protocol against a real model. It is too small for its judgement to be tested."""

import json

import pytest

from cron.records.conversation import AgentError, Prompt
from tests.support.agent import Rig

pytestmark = pytest.mark.model


@pytest.fixture(params=["chat", "responses", "anthropic"])
def rig(request, tmp_path, llama_url):
    rig = Rig(tmp_path, llama_url, api=request.param)
    rig.main["max_output_tokens"] = 64
    return rig


async def test_the_model_answers(rig):
    reply = await rig.answer(Prompt("Answer briefly.", "What is the capital of France?"))
    assert "Paris" in reply.text and not reply.cut_off
    [usage] = rig.meter.settled
    assert usage.input_tokens > 10 and usage.output_tokens > 0


async def test_the_model_reads_a_file_with_a_tool(rig):
    (rig.workdir / "code.txt").write_text("The door code is 4817.")
    prompt = Prompt(
        "You are an assistant that calls functions.",
        'Call the function read_file with path "code.txt", then tell me the door code.',
    )
    reply = await rig.answer(prompt, tools=("files",), max_turns=4)
    assert (rig.meter.calls[0].name, rig.meter.calls[0].is_error) == ("read_file", False)
    assert "4817" in reply.text


async def test_a_reply_is_held_to_a_schema(rig):
    if rig.main["api"] != "chat":
        pytest.skip("llama.cpp enforces a schema only in chat completions")
    schema = {
        "type": "object",
        "properties": {"zq_city": {"enum": ["Paris", "Rome"]}},
        "required": ["zq_city"],
        "additionalProperties": False,
    }
    reply = await rig.answer(Prompt("Answer.", "What is the capital of France?", schema))
    assert json.loads(reply.text) == {"zq_city": "Paris"}


async def test_a_reply_at_the_token_limit_is_cut_off(rig):
    rig.main["max_output_tokens"] = 3
    assert (await rig.answer(Prompt("Be thorough.", "Explain how rain forms."))).cut_off
    assert rig.meter.settled[0].output_tokens == 3


async def test_a_prompt_past_the_context_is_an_overflow(rig):
    with pytest.raises(AgentError) as caught:
        await rig.answer(Prompt("Summarise.", "word " * 6000))
    assert caught.value.overflow and rig.meter.events == ["reserve", "refund"]
