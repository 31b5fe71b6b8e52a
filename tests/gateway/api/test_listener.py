"""The TCP listener of a real gateway process, and `wakegate panel`."""

import socket

import httpx

from tests.support.installed import eventually


def test_the_link_signs_in_and_a_job_from_the_cli_appears_on_an_open_stream(wakegate):
    wakegate.configure(gateway={"listen": "127.0.0.1:0"})
    link = wakegate.start().json("panel")["url"]
    status, token = wakegate.get("/api/gateway/status"), wakegate.home.token.read_text().strip()
    assert link == f"{status['panel_url']}/signin?token={token}"
    assert wakegate.home.token.stat().st_mode & 0o777 == 0o600
    with httpx.Client(base_url=status["panel_url"], trust_env=False, timeout=30) as browser:
        assert browser.get(link, follow_redirects=True).status_code == 200
        with browser.stream("GET", "/api/sessions/events") as stream:
            job = wakegate.json("cron", "create", "5m", "Hi.")["job"]
            lines = stream.iter_lines()
            data = next(line for line in lines if line.startswith("data:"))
            assert f'"reason": "job_created", "job_id": "{job["id"]}"' in data
            assert wakegate.stop() == 0
            assert not any(line.startswith("data:") for line in lines)
    assert token not in wakegate.log + str(status)
    assert '"library"' not in wakegate.log


def test_a_taken_port_is_logged_and_jobs_still_run(wakegate):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        wakegate.configure(gateway={"listen": address})
        wakegate.start()
    script = wakegate.script("hi.sh", "echo hi")
    wakegate.post("/api/crons/create", name="job", schedule="1s", script=script, no_agent=True)
    assert "serves no panel" in wakegate.json("panel", code=1)["error"]
    assert eventually(lambda: wakegate.runs("job"))[0]["outcome"] == "ok"
    assert f"Cannot listen on {address}: the port is already in use" in wakegate.log


def test_panel_is_refused_without_a_gateway_and_inside_a_run(wakegate):
    assert "wakegate gateway run" in wakegate.cli("panel", code=1).stderr
    assert "WAKEGATE_RUN_ID" in wakegate.cli("panel", code=1, env={"WAKEGATE_RUN_ID": "1"}).stderr
    assert not wakegate.home.token.exists()
