"""The panel behind a real nginx, set up as the manual says: TLS ends there, under a path."""

import re
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import trustme
from playwright.async_api import expect

from tests.support.browser import Panel, chromium
from tests.support.channels import free_port
from tests.support.installed import eventually

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
MANUAL = (Path(__file__).parents[2] / "docs/how-to/proxy.md").read_text()
NAME = "example.org"

pytestmark = pytest.mark.skipif(not NGINX, reason="nginx is not installed")


class Site:
    """`http` reaches the proxy on loopback, under its public name."""

    def __init__(self, authority):
        self.port, self.inner = free_port(), free_port()
        self.origin = f"https://{NAME}:{self.port}"
        self.url = f"{self.origin}/wakegate"
        authority.configure_trust(trust := ssl.create_default_context())
        self.http = httpx.Client(
            base_url=f"https://127.0.0.1:{self.port}",
            headers={"Host": f"{NAME}:{self.port}"},
            verify=trust,
            trust_env=False,
            timeout=60,
        )

    def nginx_config(self, folder, strips):
        server = re.search(r"```nginx\n(.*?)```", MANUAL, re.S)[1]
        server = server.replace("443", f"127.0.0.1:{self.port}").replace("/etc/ssl", str(folder))
        server = server.replace(":8790", f":{self.inner}{'/' * strips}")
        server = server.replace("location /wakegate", f"location /wakegate{'/' * strips}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        places = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        return (
            f"daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}\n"
            f"http {{ access_log off; {places}\n{server}}}"
        )

    def listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


@pytest.fixture(params=["passes the path", "strips the path"])
def site(request, wakegate, tmp_path):
    site = Site(authority := trustme.CA())
    certificate = authority.issue_cert(NAME, "127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / f"{NAME}.pem")
    certificate.private_key_pem.write_to_path(tmp_path / f"{NAME}.key")
    config = tmp_path / "nginx.conf"
    config.write_text(site.nginx_config(tmp_path, "strips" in request.param))
    wakegate.configure(gateway={"listen": f"127.0.0.1:{site.inner}", "public_url": f"{site.url}/"})
    wakegate.start()
    with subprocess.Popen([NGINX, "-e", "stderr", "-c", config]) as nginx, site.http:
        try:
            eventually(site.listens)
            yield site
        finally:
            nginx.kill()


def test_the_host_origin_and_token_checks_hold(site, wakegate):
    def create(**headers):
        job = {"schedule": "manual", "message": "Hello."}
        return site.http.post("/wakegate/api/crons/create", json=job, headers=headers).status_code

    assert site.http.get("/wakegate").headers["location"].endswith("/wakegate/")
    assert site.http.get("/wakegate/healthz").json() == {"healthy": True}
    assert httpx.get(f"http://127.0.0.1:{site.inner}/healthz", trust_env=False).is_success
    assert create(origin=site.origin) == 401
    site.http.headers["Authorization"] = f"Bearer {wakegate.home.token.read_text().strip()}"
    assert create(origin="https://other.example") == create(origin=f"https://{NAME}:1") == 403
    assert create(host="other.example") == 403
    assert create(origin=site.origin) == 200


def test_a_heartbeat_is_pinged_at_its_public_url(site, wakegate):
    wakegate.post("/api/crons/create", name="nightly", schedule="manual", heartbeat="1d")
    url = wakegate.post("/api/crons/heartbeat", job_id="nightly")["url"]
    assert url.startswith(f"{site.url}/ping/")
    assert site.http.get(url.removeprefix(site.origin)).status_code == 200


async def test_a_browser_signs_in_follows_events_writes_and_signs_out(site, wakegate):
    async with chromium(f"--host-resolver-rules=MAP {NAME} 127.0.0.1", "--no-proxy-server") as web:
        context = await web.new_context(ignore_https_errors=True)
        panel = Panel(page := await context.new_page(), wakegate.json("panel")["url"])
        assert panel.root == site.url
        await panel.open()
        [cookie] = await context.cookies()
        assert (cookie["path"], cookie["secure"]) == ("/wakegate", True)

        wakegate.post("/api/crons/create", name="greeter", schedule="every 1d", message="Hello.")
        await page.get_by_role("link", name="greeter").first.click()
        await panel.press("Run now")
        eventually(lambda: wakegate.runs("greeter"))

        await panel.press("Sign out")
        await expect(page.get_by_label("Token")).to_be_visible()
        assert await context.cookies() == []
        await page.goto(site.url)
        await page.get_by_label("Token").fill(wakegate.home.token.read_text())
        await panel.press("Sign in")
        await expect(page.locator("#health")).to_have_text("Gateway healthy")
    assert panel.problems == []
    assert [url for url in panel.requests if not url.startswith(site.url)] == []
