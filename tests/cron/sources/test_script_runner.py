import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.cases import cases
from tests.support.installed import eventually
from tests.support.world import Refused, status, until


async def run_shell(world, text, **fields):
    await world.create(script=world.script("s.sh", text), no_agent=True, **fields)
    return await world.run()


def is_gone(pid):
    try:
        os.kill(pid, 0)
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except (ProcessLookupError, FileNotFoundError):
        return True


@pytest.mark.parametrize("case", cases("wake_gate"), ids=lambda case: ascii(case["stdout"]))
async def test_wake_gate_case(world, model, case):
    await world.create(script=world.source(case["stdout"]))
    run = await world.run()
    assert (len(model.requests), bool(run["warnings"])) == (case["wakes"], case["warns"])


async def test_a_timeout_ends_every_descendant_and_keeps_what_was_printed(world):
    text = (
        "echo so far; sleep 300 & echo $! > pid; (trap '' TERM; sleep 300) & echo $! >> pid; wait"
    )
    await world.create(script=world.script("s.sh", text), no_agent=True)
    (noted := world.home.scripts / "pid").touch()
    for limit in ("1s", "8s", "60s"):  # A busy machine may not get to the end of it in time.
        await world.edit(script_timeout=limit)
        run = await world.run()
        if len(pids := [*map(int, noted.read_text().split())]) == 2:
            break
    assert status(run) == ("failed", "script_timeout")
    assert "so far" in Path(run["output_file"]).read_text()
    assert len(pids) == 2
    eventually(lambda: all(map(is_gone, pids)))


async def test_a_script_is_finished_when_it_exits_though_a_child_holds_its_pipes(world):
    run = await run_shell(world, "sleep 300 & echo $! > pid; echo done")
    child = int((world.home.scripts / "pid").read_text())
    assert run["message"] == "done"
    assert not is_gone(child)
    os.kill(child, 9)


@pytest.mark.parametrize("stream", ["", ">&2"])
async def test_endless_output_is_stopped_at_the_limit(world, stream):
    run = await run_shell(world, f"head -c 1000000000 /dev/zero | tr '\\0' x {stream}")
    assert status(run) == ("failed", "script_error")
    assert "8 MiB" in run["error"]
    assert len(run["message"]) < 5000


async def test_a_bad_byte_does_not_open_the_gate(world):
    await world.create(script=world.source(b'\x80\n{"wakeAgent": false}'))
    assert status(await world.run()) == ("silent", "wake_gate")


async def test_a_failing_exit_is_a_failure_whatever_was_printed(world):
    run = await run_shell(world, """echo '{"wakeAgent": false}'; echo why >&2; exit 1""")
    assert (status(run), run["error"]) == (
        ("failed", "script_error"),
        "Script exited with code 1\nwhy",
    )


async def test_standard_error_stays_out_of_a_message(world):
    assert (await run_shell(world, "echo noise >&2; echo '  news  '"))["message"] == "news"


async def test_an_exit_is_seen_on_a_system_without_pidfd(world, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    assert (await run_shell(world, "exit 7"))["error"] == "Script exited with code 7"


async def test_cancel_ends_a_script(world):
    await world.create(script=world.script("s.sh", "echo $$ > pid; exec sleep 300"))
    await world.post("run", job_id="job")
    await until(lambda: (pid := world.home.scripts / "pid").exists() and pid.read_text())
    assert (await world.post("cancel", job_id="job"))["run"]["outcome"] == "cancelled"
    assert is_gone(int((world.home.scripts / "pid").read_text()))


async def test_the_environment_has_no_secret_unless_it_is_named(world, model, tmp_path):
    world.environ |= {"MY_KEY": "sk-provider", "NOTIFY_SOCKET": "/x", "PLAIN": "1"}
    world.home.dotenv.write_text("HIDDEN=from-dotenv\nPASSED=yes\n")
    await world.configure(providers={"main": {"api_key_env": "MY_KEY"}})
    dump = (
        "import json, os, sys\n"
        "json.dump([dict(os.environ), sys.argv[1:], sys.stdin.read()], open('seen', 'w'))"
    )
    fields = {"env": ["PASSED", "SET=a=b"], "arg": ["--x", "$(y) z"], "workdir": str(tmp_path)}
    job = await world.create(script=world.script("dump", dump), no_agent=True, **fields)
    run = await world.run()
    env, argv, stdin = json.loads((tmp_path / "seen").read_text())
    assert not env.keys() & {
        "MY_KEY",
        "HIDDEN",
        "NOTIFY_SOCKET",
        "WAKEGATE_INPUT",
        "WAKEGATE_DRY_RUN",
    }
    assert (env["PLAIN"], env["PASSED"], env["SET"], argv, stdin) == (
        "1",
        "yes",
        "a=b",
        fields["arg"],
        "",
    )
    ours = [env[f"WAKEGATE_{name}"] for name in ("HOME", "JOB_ID", "JOB_NAME", "RUN_ID", "STATE")]
    assert ours == [str(world.home.root), job["id"], "job", run["id"], ""]
    assert job["env"] == ["PASSED", "SET=***"]


@pytest.mark.parametrize("path", ["../config.toml", "/etc/hostname", "link.sh", "..", "missing.sh"])
async def test_a_script_must_be_a_file_inside_scripts(world, path):
    (world.home.scripts / "link.sh").symlink_to(world.home.config)
    with pytest.raises(Refused, match="scripts"):
        await world.create(script=path)


async def test_the_path_is_checked_again_at_each_run(world, tmp_path):
    await world.create(script=str(world.home.scripts / world.script("s.sh", "echo hi")))
    assert (await world.run())["message"] == "hi"
    (tmp_path / "outside.sh").write_text("echo outside")
    (world.home.scripts / "s.sh").unlink()
    (world.home.scripts / "s.sh").symlink_to(tmp_path / "outside.sh")
    assert "is outside" in (await world.run())["error"]


@pytest.mark.parametrize(
    ("name", "text", "warning"),
    [
        ("a.sh", "#!/usr/bin/env python3\n", "runs under bash"),
        ("a", "#!/bin/bash\n", "runs under python"),
        ("a.sh", "echo a\r\n", "CRLF"),
        ("a.sh", "#!/bin/sh\n", None),
        ("a.py", "#!/usr/bin/python3.11\r\n", None),
    ],
)
async def test_a_shebang_that_disagrees_and_crlf_are_warned_of(world, name, text, warning):
    made = await world.post("create", schedule="5m", script=world.script(name, text), no_agent=True)
    assert [warning in text for text in made["warnings"]] == [True] * bool(warning)


async def test_an_interpreter_may_have_arguments(world):
    script = world.script("s.txt", "print(__debug__)")
    await world.create(script=script, no_agent=True, interpreter=f"{sys.executable} -O")
    assert (await world.run())["message"] == "False"


async def test_state_goes_to_the_next_run_and_survives_a_failure_or_its_absence(world):
    count = 'n=$((${WAKEGATE_STATE:-0} + 1)); echo "run $n"; echo "{\\"state\\": $n}"'
    await world.create(script=world.script("s.sh", count), no_agent=True)
    assert (await world.run())["message"] == "run 1"
    for interlude in ("""echo '{"state": 99}'; exit 1""", "echo none"):
        world.script("s.sh", interlude)
        await world.run()
    world.script("s.sh", count)
    assert (await world.run())["message"] == "run 2"
    await world.post("state", job_id="job", state="40")
    assert (await world.run())["message"] == "run 41"
    assert (await world.post("state", job_id="job"))["state"] is None


@pytest.mark.parametrize(
    ("fields", "monitors", "scripts"),
    [
        ({"arg": ["both"]}, "both", "both"),
        ({"arg": ["one"], "monitor_arg": ["-x", "-x"]}, "-x -x", "one"),
        ({"script_arg": ["one"]}, "", "one"),
    ],
)
async def test_each_script_can_have_arguments_of_its_own(world, fields, monitors, scripts):
    await world.create(
        monitor_script=world.script("m.sh", 'echo "monitor [$*]"'),
        script=world.script("s.sh", 'echo "script [$*]"'),
        **fields,
    )
    message = (await world.run())["message"]
    assert f"monitor [{monitors}]" in message and f"script [{scripts}]" in message
