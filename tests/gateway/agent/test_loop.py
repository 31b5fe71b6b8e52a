"""The tool loop, with the shell and notepad tools."""

import anyio
import pytest

from cron.records.conversation import AgentError, Reply, ToolCall
from cron.support.units import Duration
from gateway.agent.tools.base import MAX_RESULT
from tests.support.http import Response
from tests.support.model import Say, call


async def test_results_go_back_until_the_model_answers(rig, model, api):
    calls = [("notepad_set", {"key": "k", "value": "v"}), ("notepad_get", {"key": None})]
    model.queue(Say("Let me look.", calls), call("notepad_delete", key="k"))
    assert await rig.answer(tools=("notepad",)) == Reply("Noted.")
    assert model.tool_results == ["Saved.", "k: v", "Deleted."]
    assert rig.meter.calls[2].name == "notepad_delete" and not rig.notepad.notes
    assert len(rig.meter.settled) == 3 and "side effect" not in rig.meter.events


async def test_endless_calls_stop_at_the_turn_limit(rig, model, api):
    rig.providers["backup"], rig.main["fallback"] = dict(rig.main), ("backup",)
    model.answer = call("notepad_get")
    with pytest.raises(AgentError, match=r"3 turns.*--max-turns"):
        await rig.answer(tools=("notepad",), max_turns=3)
    assert (len(model.requests), len(rig.meter.calls)) == (3, 2)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("shell", {"command": "true"}, "There is no tool 'shell'"),
        ("notepad_set", {"key": "k"}, "value"),
        ("notepad_set", '{"key": ', "JSON object"),
        ("notepad_set", "[1]", "JSON object"),
        ("notepad_set", {"key": "k", "value": "v" * 20_000}, "16 KB"),
        ("notepad_get", {"key": "absent"}, "no note"),
    ],
)
async def test_errors_go_back_to_the_model(rig, model, api, name, arguments, cause):
    if api == "ollama" and isinstance(arguments, str):
        pytest.skip("Ollama parses the arguments itself")
    model.queue(Say(calls=[(name, arguments)]))
    assert (await rig.answer(tools=("notepad",))).text == "Noted."
    assert cause in model.tool_results[0] and rig.meter.calls[0].is_error


async def test_calls_in_a_cut_off_reply_are_not_run(rig, model, api):
    model.answer = Say(calls=[("shell", {"command": "touch ran"})], cut_off=True)
    with pytest.raises(AgentError, match="max_output_tokens"):
        await rig.answer(tools=("shell",))
    assert not (rig.workdir / "ran").exists()


async def test_a_flood_of_calls_is_bounded_and_each_is_answered(rig, model, api):
    model.queue(Say(calls=[("notepad_get", {})] * 40))
    await rig.answer(tools=("notepad",))
    assert (len(rig.meter.calls), len(model.tool_results)) == (16, 40)


async def test_thinking_goes_back_unchanged_and_a_pause_goes_on(rig, model):
    rig.main["api"] = "anthropic"
    blocks = [
        {"type": "thinking", "thinking": "hm", "signature": "abc"},
        {"type": "redacted_thinking", "data": "xyz"},
        {"type": "tool_use", "id": "t1", "name": "notepad_get", "input": {}},
    ]
    model.queue(
        Response(200, {"content": [*blocks, {"type": "text", "text": ""}]}),
        Response(200, {"content": [{"type": "text", "text": "So: "}], "stop_reason": "pause_turn"}),
    )
    assert (await rig.answer(tools=("notepad",))).text == "So: Noted."
    assert model.requests[1].json["messages"][1]["content"] == blocks


async def test_shell_runs_in_the_workdir_without_secrets(rig, use, api):
    rig.dotenv["MY_KEY"] = "sk-0123456789"
    made = await use("shell", "shell", command='echo "$PWD $WAKEGATE_RUN_ID $MY_KEY."')
    assert made == ToolCall("shell", made.arguments, f"{rig.workdir} 7 .")
    assert rig.meter.events[2:4] == ["side effect", "tool"]


async def test_shell_reports_a_failure(use):
    made = await use("shell", "shell", command="echo out; echo err >&2; exit 3")
    assert made.is_error and made.result == "Exited with code 3.\nout\n[stderr]\nerr"


async def test_shell_keeps_to_the_script_timeout(rig, model):
    model.queue(call("shell", command="sleep 60"))
    await rig.answer(tools=("shell",), script_timeout=Duration(0.1))
    assert "Stopped after 0.1s" in model.tool_results[0]


async def test_results_are_masked_and_then_cut(rig, use):
    rig.dotenv["MY_KEY"] = "Q" * 40
    (rig.workdir / "keys").write_text(f"{'Q' * 40} " * 5000)
    result = (await use("shell", "shell", command="cat keys")).result
    assert "QQ" not in result and "characters cut" in result and len(result) <= MAX_RESULT


async def test_a_cancel_during_a_tool_is_recorded_and_ends_the_wake(rig, model):
    model.answer = Say(calls=[("shell", {"command": "touch started; sleep 60"})] * 2)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(lambda: rig.answer(tools=("shell",)))
        while not (rig.workdir / "started").exists():
            await anyio.sleep(0.005)
        tasks.cancel_scope.cancel()
    assert [made.result for made in rig.meter.calls] == ["Interrupted before it finished."]
    assert len(model.requests) == 1
