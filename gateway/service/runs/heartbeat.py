"""A heartbeat's secret URL, and the pings that come to it."""

from msgspec import Struct

from cron.ledger.jobs import save_job
from cron.ledger.triggers.heartbeat import take_ping
from cron.records.heartbeat import Ping
from cron.store import Tx
from cron.support.errors import Refusal
from cron.support.secrets import new_ping_key
from gateway.config.address import local_url
from gateway.service.core import Service
from gateway.service.operation import Id, operation
from gateway.service.replies import HeartbeatJson, OfJob
from gateway.service.views import heartbeat_json, zone_shown

PING_PATH = "/ping/"


class HeartbeatQuery(Struct):
    """`new_url` replaces the URL, and the old one stops working."""

    job_id: Id
    new_url: bool = False


class PingUrl(HeartbeatJson, OfJob):
    url: str
    timezone: str
    warnings: list[str]


@operation("POST", "/api/crons/heartbeat")
async def heartbeat(service: Service, query: HeartbeatQuery) -> PingUrl:
    """How the job's heartbeat stands, and its secret ping URL, which no other reply holds."""
    base, warnings = _address(service)

    def work(tx: Tx) -> PingUrl:
        job = tx.jobs.find(query.job_id)
        if not (status := heartbeat_json(job, zone_shown(job, service.setup))):
            problem = f"Job '{job.name}' has no heartbeat. Give it one, such as --heartbeat 1d."
            raise Refusal(problem, field="job_id")
        if query.new_url or not (key := tx.ping_keys.of_job(job.id)):
            tx.ping_keys.set(job.id, key := new_ping_key())
        zone = str(zone_shown(job, service.setup))
        url, notes = f"{base}{PING_PATH}{key}", warnings + service.warnings
        return {"job_id": job.id, "url": url, "timezone": zone, **status, "warnings": notes}

    return await service.write(work)


def _address(service: Service) -> tuple[str, list[str]]:
    """Where pings reach this gateway, and what stands in their way."""
    if not (address := service.loaded.config.gateway.address):
        how = f"curl --unix-socket {service.home.socket} URL"
        return "http://localhost", [f"[gateway] listen is off, so ping it with `{how}`."]
    base = service.loaded.config.gateway.public_base or service.panel_url or local_url(*address)
    return base, list(filter(None, [service.listener_problem]))


async def accept_ping(service: Service, job_id: str, ping: Ping) -> None:
    """It is on disk when this returns."""

    def work(tx: Tx) -> None:
        job = tx.jobs.find(job_id)
        save_job(tx, take_ping(tx, service.setup, job, ping, service.clock.now()))

    await service.write(work)
