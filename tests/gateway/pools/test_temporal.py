"""A gateway, a real Temporal server, and a worker in a process of its own."""

import asyncio
import base64
import os
import random
import ssl
from contextlib import suppress
from datetime import timedelta

import pytest
import trustme
from temporalio.api.workflowservice.v1 import DescribeActivityExecutionRequest
from temporalio.client import ActivityFailureError, Client
from temporalio.common import RetryPolicy

from cron.support.units import MIB
from gateway import __version__
from gateway.pools import wire
from tests.support.browser import need_chromium
from tests.support.http import LoopbackServer, Response
from tests.support.pdf import pdf
from tests.support.workers import KEY, NO_SERVER, TemporalServer, Worker
from tests.support.world import Refused, status, until

pytestmark = pytest.mark.skipif(bool(NO_SERVER), reason=str(NO_SERVER))

TOKEN = "only-on-the-worker-7Hq2"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with TemporalServer(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture(scope="module")
def worker(server, tmp_path_factory):
    worker = Worker(tmp_path_factory.mktemp("homes") / "pi", "lab", server.address)
    worker.home.dotenv.write_text(f"SITE_TOKEN={TOKEN}\n")
    worker.env["WAKEGATE_WORKER_KEY"] = KEY
    try:
        yield worker.start()
    finally:
        worker.kill()


@pytest.fixture(autouse=True)
async def joined(world, server, worker, monkeypatch):
    monkeypatch.setattr("gateway.pools.pool.SHORT_WAIT", 30)
    monkeypatch.setattr("gateway.pools.roster.SHORT_WAIT", 30)
    world.environ["WAKEGATE_WORKER_KEY"] = KEY
    await world.configure(workers={"temporal": server.address})


async def test_a_variable_is_filled_in_and_masked_on_the_worker(world, server):
    def echo(request):
        said = f"wanted-news {request.path} {request.headers['X-Key']}"
        if "pdf" in request.path:
            return Response(200, pdf(said), {"Content-Type": "application/pdf"})
        return Response(200, said)

    with LoopbackServer(echo) as site:
        for name in ("page", "pdf"):
            url, header = f"{site.url}/{name}/${{SITE_TOKEN}}", "X-Key: ${SITE_TOKEN}"
            fields = {"monitor_url": url, "monitor_header": header, "monitor_pdf": name == "pdf"}
            await world.create(name, run_on="Lab", **fields)
            run = await world.run(name)
            assert site.requests[-1].headers["X-Key"] == TOKEN
            assert run["message"].count("[redacted:SITE_TOKEN]") == 2
            assert run["worker"] == "lab/pi"
            assert status(await world.run(name)) == "no_change"
    assert "**Ran On:** lab/pi" in (await world.get("markdown", job_id="page"))["content"]

    client, seen = await Client.connect(server.address), b""
    while b"binary/encrypted" not in seen:  # The server's list lags.
        async for each in client.list_activities(""):
            asked = DescribeActivityExecutionRequest(
                namespace="default",
                activity_id=each.activity_id,
                include_input=True,
                include_outcome=True,
            )
            stored = await client.workflow_service.describe_activity_execution(asked)
            seen += stored.SerializeToString()
    for text in (TOKEN, KEY, "SITE_TOKEN", "wanted-news", site.url):
        assert text.encode() not in seen


async def test_a_page_is_rendered_and_stepped_through_on_the_worker(world):
    need_chromium()
    page = "<button onclick='document.body.innerHTML = 6 * 7 + ` left`'>More</button>"
    with LoopbackServer(lambda request: Response(200, page, {"Content-Type": "text/html"})) as site:
        fields = {"monitor_step": ["click button"], "monitor_text": True}
        await world.create(monitor_url=site.url, run_on="lab", **fields)
        assert (await world.run())["message"] == "42 left"


async def test_validators_work_from_a_worker(world):
    def respond(request):
        is_known = request.headers["If-None-Match"] == '"1"'
        return Response(304) if is_known else Response(200, "one", {"ETag": '"1"'})

    with LoopbackServer(respond) as site:
        await world.create(monitor_url=f"{site.url}/?key=${{SITE_TOKEN}}", run_on="lab")
        assert [status(await world.run()) for _ in range(2)] == ["ok", "no_change"]
        assert site.requests[-1].headers["If-None-Match"] == '"1"'


async def test_bodies_over_the_payload_limit_travel_both_ways(world, worker):
    body = base64.encodebytes(random.Random(1).randbytes(3 * MIB))
    (worker.home.scripts / "body").write_bytes(body)
    script = worker.script(
        "same.py",
        "import json, os\n"
        "given = json.load(open(os.environ['WAKEGATE_INPUT']))['current']\n"
        "print('whole' if given.strip() == open('body').read().strip() else 'damaged')",
    )
    await world.create(monitor_command="cat body", script=script, run_on="lab")
    run = await world.run()
    shown = await world.get("markdown", job_id="job", run_id=run["id"])
    assert "whole" in shown["content"].partition("## Script Output")[2][:30]


async def test_a_script_has_the_workers_home_and_keeps_its_state(world, worker):
    text = 'echo "$WAKEGATE_HOME $SITE_TOKEN [$WAKEGATE_WORKER_KEY] $WAKEGATE_STATE"\n'
    script = worker.script("state.sh", text + """echo '{"wakeAgent": true, "state": 7}'""")
    await world.create(script=script, no_agent=True, env="SITE_TOKEN", run_on="lab")
    await world.run()
    assert (await world.run())["message"] == f"{worker.home.root} [redacted:SITE_TOKEN] [] 7"


async def test_a_scripts_failure_is_told_as_a_local_ones(world, worker):
    script = worker.script("bad.sh", 'echo "$SITE_TOKEN"; echo "no $SITE_TOKEN" >&2; exit 3')
    await world.create(script=script, no_agent=True, env="SITE_TOKEN", run_on="lab")
    run = await world.run()
    assert status(run) == ("failed", "script_error")
    assert run["error"] == "Script exited with code 3\nno [redacted:SITE_TOKEN]"
    assert TOKEN not in (await world.get("markdown", job_id="job"))["content"]


@pytest.mark.parametrize("how", ["cancel", "timeout"])
async def test_a_cancel_or_a_time_limit_ends_the_script_there(world, worker, how):
    script = worker.script("slow.sh", f"echo $$ > {how}.new; mv {how}.new {how}; exec sleep 100")
    limit = "2s" if how == "timeout" else "5m"
    await world.create(script=script, no_agent=True, script_timeout=limit, run_on="lab")
    running = asyncio.create_task(world.run())
    await until((pid := worker.home.scripts / how).exists)
    if how == "cancel":
        await world.post("cancel", job_id="job")
    assert status(await running) == (
        "cancelled" if how == "cancel" else ("failed", "script_timeout")
    )
    await until(lambda: not os.path.exists(f"/proc/{int(pid.read_text())}"), 20)


async def test_a_job_is_checked_against_the_workers_home(world):
    with pytest.raises(Refused, match=r"On worker 'pi': There is no script 'here\.sh'"):
        await world.create(script=world.script("here.sh", "true"), run_on="lab")
    made = await world.post("create", schedule="1h", monitor_command="id", env="NO", run_on="lab")
    assert any(each.startswith("On worker 'pi': NO is not set") for each in made["warnings"])


async def test_status_and_doctor_name_the_workers(world):
    await world.create(monitor_command="true", run_on="lab")
    assert (await world.get("/api/gateway/status"))["pools"] == ["lab"]
    (pool,) = (await world.get("/api/workers"))["pools"]
    pi = {"name": "pi", "version": __version__, "tasks": 0, "problem": None}
    assert pool == {"name": "lab", "jobs": 1, "workers": [pi], "problem": None}
    assert "Pool 'lab' has 1 worker: pi." in str((await world.get("doctor"))["notes"])


async def test_a_gateway_with_another_key_is_refused_in_words(world, worker):
    world.environ["WAKEGATE_WORKER_KEY_LAB"] = KEY[::-1]
    await world.configure()
    await world.create(monitor_command="touch intruder", run_on="lab")
    assert "A worker has another WAKEGATE_WORKER_KEY" in (await world.run())["error"]
    assert "Worker 'pi' has another" in str((await world.get("doctor"))["problems"])
    assert not (worker.home.scripts / "intruder").exists()


@pytest.mark.parametrize("is_empty", [False, True])
async def test_a_worker_answers_nothing_that_is_not_sealed(server, is_empty):
    offer = wire.Envelope(b"1", __version__, "", wire.encode(wire.Offer(45)))
    with pytest.raises(ActivityFailureError) as caught:
        await (await Client.connect(server.address)).execute_activity(
            "wakegate",
            args=[] if is_empty else [wire.encode(offer)],
            id=f"plain-{is_empty}",
            task_queue=wire.pool_queue("lab"),
            start_to_close_timeout=timedelta(seconds=60),
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
    assert type(caught.value.cause).__name__ == "ApplicationError"


async def test_a_wrong_namespace_is_named(world):
    await world.configure(workers={"namespace": "nope"})
    made = await world.post("create", schedule="1h", monitor_command="id", run_on="lab")
    assert any("nope" in each and "workers.namespace" in each for each in made["warnings"])


async def test_mutual_tls(world, server):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("temporal.test").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    own = authority.issue_cert("gateway.test")
    files = {"ca": authority.cert_pem, "cert": own.cert_chain_pems[0], "key": own.private_key_pem}
    for name, pem in files.items():
        pem.write_to_path(world.home.root / f"{name}.pem")

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", server.port)
        await asyncio.gather(pipe(reader, to_server), pipe(from_server, writer))

    front = await asyncio.start_server(relay, "127.0.0.1", ssl=context)
    address = f"127.0.0.1:{front.sockets[0].getsockname()[1]}"
    table = {f"tls_{name}": f"{name}.pem" for name in files}
    await world.configure(workers={"temporal": address, "tls_server_name": "other.test", **table})
    made = await world.post(
        "create", name="job", schedule="1h", monitor_command="echo sealed", run_on="lab"
    )
    assert any("cannot be used" in each and "ertificate" in each for each in made["warnings"])
    await world.configure(workers={"tls_server_name": "temporal.test"})
    assert (await world.run())["message"] == "sealed"
    front.close()
