import base64
import hmac
import json
import re
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

import pytest
from standardwebhooks import Webhook
from structlog.testing import capture_logs

from gateway.api.signatures import verified
from gateway.service.runs import hooks

SECRET = "whsec_" + base64.b64encode(b"twenty-four bytes of key!").decode()
BODY = b'{"type": "invoice.paid", "amount": 3}'
MANUAL = Path(__file__).parents[3] / "docs/how-to/triggers.md"


def github(body=BODY, delivery="one", event="push", secret=SECRET):
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    headers = {"X-Hub-Signature-256": signature, "X-GitHub-Event": event}
    return headers | ({"X-GitHub-Delivery": delivery} if delivery else {})


def standard(now, delivery="msg_1", secret=SECRET):
    signature = Webhook(secret).sign(delivery, datetime.fromtimestamp(now, UTC), BODY.decode())
    return {
        "webhook-id": delivery,
        "webhook-timestamp": str(int(now)),
        "webhook-signature": signature,
    }


@pytest.fixture
async def send(api, world):
    """The job's script prints the context, which is then the run's message."""
    world.home.dotenv.write_text(f"HOOK={SECRET}\n")
    await world.configure()
    code = "import json, os; print('got', json.load(open(os.environ['WAKEGATE_INPUT']))['context'])"
    script = world.script("echo.py", code)
    await world.create("job", "manual", script=script, no_agent=True, hook_secret_env="HOOK")

    async def send(headers, body=BODY, job="job"):
        return await api.visitor.post(f"/hooks/{job}", content=body, headers=headers)

    return send


async def contexts(world):
    await world.tick()
    runs = await world.runs()
    assert all(run["trigger"] == "webhook" for run in runs)
    return [json.loads(run["message"].split("\n")[0].removeprefix("got ")) for run in runs]


def test_githubs_published_example_verifies():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers = {"x-hub-signature-256": f"sha256={digest}"}
    assert verified("It's a Secret to Everybody", headers, b"Hello, World!")
    assert not verified("It's a Secret to Everybody", headers, b"Hello, World?")


def test_a_secret_that_decodes_to_nothing_is_not_an_empty_key():
    signature = base64.b64encode(hmac.digest(b"", b"a.1.", "sha256")).decode()
    headers = {"webhook-id": "a", "webhook-timestamp": "1", "webhook-signature": f"v1,{signature}"}
    assert [verified(secret, headers, b"") for secret in ("whsec_", "!?", "é")] == [None] * 3


async def test_both_kinds_start_a_run_with_the_event_and_the_body(send, world):
    rotated = standard(world.clock.now())
    rotated["webhook-signature"] = f"v1,b2xk v1a,eA== {rotated['webhook-signature']}"
    for headers in (github(), rotated):
        response = await send(headers, job="JOB")
        assert (response.status_code, response.json()["status"]) == (202, "queued")
    assert await contexts(world) == [
        {"event": "push", "delivery_id": "one", "body": json.loads(BODY)},
        {"event": "invoice.paid", "delivery_id": "msg_1", "body": json.loads(BODY)},
    ]


async def test_forms_text_and_odd_bytes_reach_the_script_with_secrets_masked(send, world):
    bodies = {
        urlencode({"payload": '{"a": "b & c"}'}).encode(): {"a": "b & c"},
        b"plain \xff\0": "plain \ufffd\0",
        b"": "",
        b"[" * 5000: "[" * 5000,
        json.dumps({"leak": SECRET}).encode(): {"leak": "[redacted:HOOK]"},
    }
    for body in bodies:
        assert (await send(github(body, None), body)).status_code == 202
    assert [context["body"] for context in await contexts(world)] == list(bodies.values())


async def test_a_repeated_id_is_ignored_even_after_its_run(send, world):
    for headers in (github(), standard(world.clock.now(), "one")):
        assert (await send(headers)).status_code == 202
        for _ in range(2):
            again = await send(headers)
            assert (again.status_code, again.json()["status"]) == (200, "duplicate")
            await world.tick()
    assert len(await contexts(world)) == 2


async def test_equal_bodies_are_separate_events_unless_an_id_says_otherwise(send, world):
    for delivery in (None, None, "a", "b"):
        await send(github(delivery=delivery))
    assert [context["delivery_id"] for context in await contexts(world)] == [None, None, "a", "b"]


async def test_a_standard_hook_cannot_be_replayed_later_or_under_another_id(send, world):
    now = world.clock.now()
    for headers in (standard(now - 301), standard(now + 301)):
        response = await send(headers)
        assert (response.status_code, "5 minutes" in response.text) == (401, True)
    assert (await send(standard(now) | {"webhook-id": "other"})).status_code == 401
    assert (await send(standard(now - 299))).status_code == 202


async def test_an_unsigned_caller_learns_nothing(send, api, world):
    await world.create("paused", hook_secret_env="HOOK", paused=True)
    await world.create("hookless")
    await world.create("unset", hook_secret_env="UNSET")
    attempts = (
        {},
        github(secret=""),
        github(b"another body"),
        standard(0, secret="whsec_b3RoZXI="),
        {"X-Hub-Signature-256": "é".encode()},
        {"Authorization": f"Bearer {api.token}"},
    )
    with capture_logs() as logs:
        answers = [
            await send(headers, job=job)
            for job in ("unset", "job", "jo", "paused", "hookless", "%00", "%ff/x", "")
            for headers in attempts
        ]
    assert len({(each.status_code, each.text, str(each.headers)) for each in answers}) == 1
    assert answers[0].status_code == 401
    assert [line["error"].split(".")[0] for line in logs] == ["UNSET is not set"]
    assert await contexts(world) == []


async def test_a_paused_job_refuses_and_takes_the_same_delivery_once_resumed(send, world):
    await world.post("pause", job_id="job")
    response = await send(github())
    assert response.status_code == 409
    assert response.json() == {"error": "Job is paused/disabled; resume it before running."}
    await world.post("resume", job_id="job")
    assert (await send(github())).status_code == 202


async def test_a_tunnels_host_is_no_obstacle(send):
    assert (await send(github() | {"Host": "abc.tunnel.example"})).status_code == 202


async def test_the_limit_is_one_mib(send, world):
    body = b"x" * 2**20
    assert (await send(github(body + b"x"), body + b"x")).status_code == 413
    assert (await send(github(body), body)).status_code == 202
    await world.edit(script=world.script("size.sh", 'wc -c < "$WAKEGATE_INPUT"'))
    assert int((await world.next(0))["message"].split()[0]) > 2**20


async def test_a_bounded_number_wait_behind_a_live_run(send, world, waiting_script, monkeypatch):
    monkeypatch.setattr(hooks, "MAX_QUEUED_HOOKS", 3)
    await world.edit(script="wait.sh")
    await send(github(delivery="0"))
    await world.tick(wait=False)
    statuses = [(await send(github(delivery=id))).status_code for id in "12341"]
    assert statuses == [202, 202, 202, 429, 200]
    await waiting_script()
    await world.tick()
    assert (await send(github(delivery="4"))).status_code == 202
    await world.tick()
    seen = [re.search(r"delivery_id\W+(\d)", run["message"])[1] for run in await world.runs()]
    assert seen == list("01234")


async def test_the_manuals_script_drops_the_events_that_do_not_matter(send, world, model):
    code = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1]
    await world.edit(script=world.script("failed_ci.py", code), no_agent=False)
    for event, conclusion in (
        ("push", None),
        ("workflow_run", "success"),
        ("workflow_run", "failure"),
    ):
        run = {"conclusion": conclusion, "name": "tests", "html_url": "https://ci.example/1"}
        body = json.dumps({"workflow_run": run}).encode()
        await send(github(body, None, event), body)
    await world.tick()
    await world.run()
    assert [run["outcome"] for run in await world.runs()] == ["silent", "silent", "ok", "silent"]
    (prompt,) = model.prompts
    assert "tests failed: https://ci.example/1" in prompt


async def test_githubs_ping_is_verified_and_runs_nothing(world, send):
    assert (await send(github(event="ping", secret="wrong"))).status_code == 401
    answer = await send(github(event="ping"))
    assert (answer.status_code, answer.json()["status"]) == (200, "pong")
    assert await contexts(world) == []


async def test_gitlabs_secret_token_and_signing_token_both_name_the_event(world, send):
    event = {"X-Gitlab-Event": "Push Hook"}
    token = event | {"X-Gitlab-Token": SECRET, "Idempotency-Key": "one"}
    wrong = [token | {"X-Gitlab-Token": text} for text in ("", SECRET[:-1])]
    sent = (*wrong, token, token, event | standard(world.clock.now()))
    assert [(await send(headers)).status_code for headers in sent] == [401, 401, 202, 200, 202]
    assert [context["event"] for context in await contexts(world)] == ["Push Hook"] * 2
