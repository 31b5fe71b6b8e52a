"""A secret in each place where a user can put one, and every door of a running gateway."""

import json
import os
import re
from base64 import b64encode
from contextlib import ExitStack

import httpx

from gateway.api.token import read_token
from gateway.service.operation import OPERATIONS
from tests.support.channels import WebhookServer, free_port
from tests.support.http import LoopbackServer, Response
from tests.support.installed import eventually
from tests.support.model import ModelServer, failure

_RANDOM = "Zk3vQ9xLm2Rt7YbN4c"


def canary(place):
    return f"{_RANDOM}{place}"


def echo(request):
    said = f"{request.path} {request.headers} {request.body.decode()}"
    status = 500 if echo.fails else 200
    item = {"id": 1, "name": "Rye", "price": echo.price, "said": said}
    link = {"url": f"{request.path}/rye"} if request.path.endswith("board") else {}
    return Response(status, [item | link])


def jobs_of(wakegate, site):
    url, items = site.url, {"monitor_json": "@", "monitor_items": True}
    script = wakegate.script("all.sh", 'env; echo "$@"; test -e fail && echo "$@" >&2 && exit 1; :')
    cookies = wakegate.home.root / "cookies.txt"
    cookies.write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t{canary('Cookie')}\n")
    return {
        "url": {"monitor_url": f"{url}/{canary('Path')}/a?appid={canary('Query')}", **items},
        "board": {"monitor_url": f"{url}/{canary('Link')}/board", **items},
        "login": {"monitor_url": url.replace("//", f"//ann:{canary('Login')}@") + "/a"},
        "several": {"monitor_url": [f"{url}/?u={canary(n)}" for n in ("One", "Two")], **items},
        "request": {
            "monitor_url": url + "/${IN_URL}",
            "monitor_header": [f"X-App: {canary('Header')}", "X-Other: ${IN_HEADER}"],
            "monitor_body": json.dumps({"api_key": canary("Body")}),
            "monitor_cookies": str(cookies),
            "ping_url": f"{url}/ping/{canary('Ping')}",
        },
        "command": {"monitor_command": f"echo -H 'Authorization: Bearer {canary('Command')}'"},
        "script": {
            "script": script,
            "arg": [f"--token={canary('Arg')}", f"{url}/?sig={canary('ArgUrl')}", canary("Dotenv")],
            "env": [f"MY_KEY={canary('Env')}", "IN_URL"],
            "hook_secret_env": "HOOK",
            "prompt": f"Mind {canary('Dotenv')}.",
        },
        "digest": {"collect_from": ["url", "board", "script"]},
    }


def run_once(wakegate, name):
    run_id = wakegate.post("/api/crons/run", job_id=name)["run"]["id"]
    eventually(lambda: wakegate.get("/api/crons/wait", run_id=run_id)["run"]["outcome"])


def read_every_route(wakegate, base, names):
    token = read_token(wakegate.home.token)
    with httpx.Client(base_url=base, headers={"Authorization": f"Bearer {token}"}) as api:
        yield from (api.get(path).text for path in ("/metrics", "/healthz"))
        for name in names:
            about = {"job_id": name, "item": 1, "field": "price", "number": 1}
            for method, path in OPERATIONS:
                yield api.get(path, params=about).text if method == "GET" else ""
            for run in wakegate.runs(name):
                for path in ("crons/detail", "crons/markdown", "panel/run"):
                    yield api.get(f"/api/{path}", params=about | {"run_id": run["id"]}).text
            for action in ("test", "backtest", "noise", "tighten", "repair/find", "duplicate"):
                yield api.post(f"/api/crons/{action}", json={"job_id": name}, timeout=60).text


def test_none_comes_out_of_any_door(wakegate):
    with ExitStack() as stack:
        site, hook = (stack.enter_context(each) for each in (LoopbackServer(echo), WebhookServer()))
        model = stack.enter_context(ModelServer(lambda request: model.prompts[-1]))
        names = ("IN_URL", "IN_HEADER", "HOOK")
        variables = {"OTHER": canary("Dotenv")} | {name: canary(name[::-1]) for name in names}
        wakegate.home.dotenv.write_text("".join(f"{k}={v}\n" for k, v in variables.items()))
        listen = f"127.0.0.1:{free_port()}"
        wakegate.configure(gateway={"listen": listen}, cron={"retry_source": []})
        wakegate.env = {
            "PATH": os.defpath,
            "WAKEGATE_HOME": str(wakegate.home.root),
            "WAKEGATE_PROVIDER_URL": model.base_url.replace("//", f"//ann:{canary('Base')}@"),
            "WAKEGATE_PROVIDER_MODEL": "mock",
            "WAKEGATE_PROVIDER_KEY": canary("Provider"),
            "WAKEGATE_CHANNEL_URL": f"{hook.url}/{canary('Channel')}",
            "WAKEGATE_SEARCH": f"{site.url}/{canary('Search')}",
            "GH_TOKEN": canary("Inherited"),
        }
        wakegate.start()
        echo.price, echo.fails, jobs = 1, False, jobs_of(wakegate, site)
        for name, fields in jobs.items():
            given = {"name": name, "schedule": "manual", "prompt": "Report."} | fields
            wakegate.post("/api/crons/create", **given)

        def run_all():
            echo.price += 1
            for name in jobs:
                run_once(wakegate, name)

        run_all()
        run_all()
        assert all("ok" in [run["outcome"] for run in wakegate.runs(name)] for name in jobs)
        shown = [*read_every_route(wakegate, f"http://{listen}", jobs)]
        model.answer = failure(400, f"Bad key {canary('Provider')}")
        run_all()
        echo.fails = True
        (wakegate.home.scripts / "fail").touch()
        run_all()
        shown += read_every_route(wakegate, f"http://{listen}", jobs)
        shown += [wakegate.cli("cron", *words).stdout for words in (["export"], ["show", "script"])]
        wakegate.stop()

    sent = str([(request.path, str(request.headers), request.body) for request in site.requests])
    assert all(canary(place) in sent for place in ("Path", "Header", "Body", "Cookie", "LRU_NI"))
    doors = {
        "replies": "\n".join(shown),
        "prompts": str([request.body for request in model.requests]),
        "messages": str([request.body for request in hook.requests]),
        "files": "".join(path.read_text() for path in wakegate.home.output.glob("*/*")),
        "log": wakegate.log,
    }
    assert all("[redacted:" in text for door, text in doors.items() if door != "log")
    login = b64encode(f"ann:{canary('Login')}".encode()).decode()
    assert login in sent and not any(login in text for text in doors.values())
    leaks = {door: set(re.findall(rf"{_RANDOM}(\w*)", text)) for door, text in doors.items()}
    # An item's own link is whole for its owner.
    assert leaks == {door: set() if door in ("prompts", "log") else {"Link"} for door in doors}
