"""--monitor-mail, against a real Dovecot."""

import asyncio
import re
import shlex
import socket
import time
from pathlib import Path

import pytest

from cron.source_events import SourceEvents
from cron.sources import mail as source
from cron.sources.imap import position, read
from cron.sources.imap.address import Address
from cron.support.units import DAY
from tests.support.background import Background
from tests.support.dovecot import PASSWORD, TOKEN, USER, Dovecot, mail
from tests.support.installed import Installed, eventually
from tests.support.judge import judging
from tests.support.world import Refused, status, until

REPOSITORY = Path(__file__).parents[3]


@pytest.fixture
def server():
    with Dovecot() as server:
        yield server


async def watching(world, server, name="job", **fields):
    world.home.dotenv.write_text(server.dotenv)
    await world.configure()
    given = {"monitor_mail": server.address, "message": "{finding}", "retry_source": "none"}
    await world.create(name, prompt="", **given | fields)


@pytest.fixture
async def job(world, server):
    server.deliver(mail("M-old"))
    await watching(world, server)
    assert (await world.run())["reason"] == "first_run"


async def told(world):
    """The subjects that the next looks tell of, until one is quiet."""
    subjects = []
    for _ in range(10):
        run = await world.run()
        assert not run["error"]
        if not run["message"]:
            return subjects
        subjects += re.findall(r"M-\w+", run["message"])
    raise AssertionError(f"It never became quiet: {subjects}")


async def test_a_new_mail_is_told_once_with_its_fields_and_stays_unread(world, server, job):
    message = mail("Rechnung für März", "Please pay\nby Friday.", "Zoë <Zoe@Example.org>")
    message.add_attachment(b"%PDF", "application", "pdf", filename="März.pdf")
    server.deliver(message)
    text = (await world.run())["message"]
    for part in ("Rechnung für März", "Zoë <Zoe@Example.org>", "by Friday.", "März.pdf"):
        assert part in text
    assert "M-old" not in text and status(await world.run()) == "no_change"
    with server.client() as client:
        client.select_folder("INBOX", readonly=True)
        assert len(client.search("UNSEEN")) == len(client.search("RECENT")) == 2


async def test_deleting_a_mail_or_moving_it_back_is_no_news(world, server, job):
    server.deliver(mail("M-1"))
    assert await told(world) == ["M-1"]
    with server.client() as client:
        client.create_folder("Done")
        for here, there in (("INBOX", "Done"), ("Done", "INBOX")):
            client.select_folder(here)
            client.move(client.search(), there)
            assert await told(world) == []


async def test_alike_mails_with_no_id_are_each_told(world, server, job):
    server.deliver(*[b"Subject: M-alarm\n\nDoor open\n"] * 2, arrived=time.time())
    assert await told(world) == ["M-alarm"] * 2


async def test_a_condition_sees_the_whole_body_and_a_test_moves_nothing(world, server, job):
    await world.edit(when="'deadline' in body and address == 'ada@example.org'")
    server.deliver(mail("M-1", "A line.\n" * 5000 + "The deadline is near."), mail("M-2"))
    assert "M-1" in (await world.post("test", job_id="job"))["message"]
    assert await told(world) == ["M-1"]


async def test_the_judge_takes_held_mails_one_by_one(world, server, model):
    model.answer = judging("deadline")
    await watching(world, server, cooldown="1h", screen_if="it sets a date")
    await world.run()
    for number in range(3):
        server.deliver(mail(f"M-{number}", "Hi,\n\nthe deadline."), mail("M-no", "Hi,\n\nlunch?"))
        await world.next()
    await world.next(3600)
    messages = "".join(run["message"] or "" for run in await world.runs())
    assert re.findall(r"New mail: (.*)", messages) == ["M-0", "M-1", "M-2"]


async def test_a_job_that_turns_to_a_log_starts_at_its_end(world, server, job, tmp_path):
    (log := tmp_path / "app.log").write_text("M-logged\n")
    await world.edit(monitor_mail="", monitor_path=str(log), monitor_tail=True)
    assert await told(world) == []


async def test_a_failed_tick_and_a_restart_lose_no_mail(world, server, job):
    await world.edit(script=world.script("s.sh", "exit 1"))
    server.deliver(mail("M-1"))
    assert status(await world.run()) == ("failed", "script_error")
    world.script("s.sh", "echo go")
    await world.restart()
    assert await told(world) == ["M-1"]


@pytest.mark.parametrize("remembered", [1000, 3])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("times_are_reset", [False, True])
async def test_a_new_uidvalidity_loses_and_repeats_nothing(
    world, server, monkeypatch, remembered, reverse, times_are_reset
):
    for module in (position, read):
        monkeypatch.setattr(module, "REMEMBERED", remembered)
    monkeypatch.setattr(read, "MOST_MAILS", 2)
    for age in range(12, 4, -1):
        then = time.time() - age * DAY
        server.deliver(mail(f"M-old{age}", sent=then), arrived=then)
    await watching(world, server)
    await world.run()
    server.deliver(mail("M-0"))
    assert await told(world) == ["M-0"]
    server.deliver(mail("M-1"), mail("M-2"))
    server.renumber(reverse=reverse, arrived=times_are_reset and time.time())
    server.deliver(mail("M-3"), mail("M-4"), mail("M-5"))
    assert sorted(await told(world)) == ["M-1", "M-2", "M-3", "M-4", "M-5"]
    server.deliver(mail("M-6"))
    assert await told(world) == ["M-6"]


async def test_an_edit_keeps_the_place_only_in_the_same_mail(world, server, job):
    server.deliver(mail("M-1"))
    await world.edit(monitor_mail=f"imap://{USER}@127.0.0.1:{server.plain}")
    assert await told(world) == ["M-1"]
    with server.client() as client:
        client.create_folder("Büro")
        client.append("Büro", mail("M-filed").as_bytes())
        await world.edit(monitor_mail=server.address.replace("INBOX", "Büro"))
        assert await told(world) == []
        client.append("Büro", mail("M-2").as_bytes())
    assert await told(world) == ["M-2"]


async def test_what_is_over_a_looks_limit_waits_for_the_next(world, server, job):
    await world.edit(monitor_max_bytes=1000)
    server.deliver(*(mail(f"M-{number}", "word " * 150) for number in range(3)))
    assert "with 2 more mails" in (await world.run())["warnings"][0]
    assert await told(world) == ["M-1", "M-2"]


async def test_a_large_mail_keeps_its_texts_and_names(world, server, job):
    message = mail("M-large", "See the scans.")
    message.add_alternative("<p>See the scans, and <b>sign</b> both.", subtype="html")
    for name in ("one.tiff", "twö.tiff"):
        message.add_attachment(bytes(2_000_000), "image", "tiff", filename=name)
    message.add_attachment("And a last word.", disposition="inline")
    message.add_attachment(mail("Inner", "What was forwarded."))
    server.deliver(message)
    run = await world.run()
    for part in ("M-large", "and sign both.", "one.tiff", "twö.tiff", "last word", "was forwarded"):
        assert part in run["message"]
    assert not run["warnings"]


async def test_a_mail_that_is_too_long_or_malformed_is_told_and_stops_no_other(world, server, job):
    nested = "".join(
        f"Content-Type: multipart/mixed; boundary=b{n}.\n\n--b{n}.\n" for n in range(2000)
    )
    long = mail("M-long")
    long.set_content("Ein schöner Tag.\n" * 100_000, cte="base64")
    await world.edit(when="'M-long' not in subject or 'schöner' in body", message="told")
    server.deliver(f"Subject: M-nested\n{nested}".encode(), long, mail("M-last"))
    run = await world.run()
    assert "malformed" in run["warnings"][0] and "only up to 1 MiB" in run["warnings"][1]
    assert re.match(r"3 new \w+$", run["gates"][0]["detail"])


async def test_cpythons_test_mails_are_all_read(world, server, job):
    if not (files := sorted(REPOSITORY.glob(".cache/mails/**/test_email/data/msg_*.txt"))):
        pytest.skip("needs the mails that .ci/run fetches")
    await world.edit(when="'dingusfish.gif' in attachments and 'dingus fish' in body")
    # Several have the same Message-ID, which would make them one mail.
    server.deliver(*(f"Message-ID: <{f.name}>\n".encode() + f.read_bytes() for f in files))
    run = await world.run()
    assert run["gates"][0]["detail"].startswith(f"{len(files)} new") and not run["warnings"]
    assert run["message"].count("Here is your dingus fish") == 2


@pytest.mark.parametrize(
    ("command", "error"),
    [
        (f"echo {TOKEN[:9]}''{TOKEN[9:]}", None),
        ("echo an-expired-token", "prints a current access token"),
        ("echo Bearer abc", "must print an access token"),
        ("echo a-secret-token; exit 3", "--monitor-mail-token: Command exited with code 3"),
    ],
)
async def test_a_token_command_signs_in(world, server, command, error):
    await watching(world, server, monitor_mail_token=f"bash {world.script('token.sh', command)}")
    run = await world.run()
    assert error in run["error"] if error else not run["error"]
    assert not re.search("expired-token|secret-token|current-token", str(run))
    if not error:
        await until(lambda: "method=XOAUTH2" in server.log)


async def test_off_this_machine_a_plain_port_is_upgraded_to_tls(world, server, monkeypatch):
    monkeypatch.setattr(Address, "is_local", False)
    await watching(world, server, monitor_mail=f"imap://{USER}@127.0.0.1:{server.plain}/inbox")
    assert not (await world.run())["error"]
    await until(lambda: re.search("Login: .* TLS", server.log))


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("sésame", "barley", "Check the user, and IMAP_PASSWORD in .env"),
        ("IMAP_PASSWORD", "OTHER", "IMAP_PASSWORD is not set"),
        ("SSL_CERT_FILE", "OTHER", "certificate of 127.0.0.1 is not trusted"),
        ("INBOX", "INBOKS", "no folder 'INBOKS'. Did you mean 'INBOX'?"),
        (":{tls}", ":{plain}", "write imap:// for imaps://"),
    ],
)
async def test_a_fault_names_its_cure(world, server, old, new, error):
    old, new = (text.format(**vars(server)) for text in (old, new))
    await watching(world, server, monitor_mail=server.address.replace(old, new))
    world.home.dotenv.write_text(server.dotenv.replace(old, new))
    await world.configure()
    run = await world.run()
    assert error in run["error"] and "ouvre" not in str(run)


async def test_a_named_password_is_used_and_masked(world, server):
    await watching(world, server, monitor_mail=server.address.replace("@127", ":${WORK}@127"))
    world.home.dotenv.write_text(server.dotenv.replace("IMAP_PASSWORD", "WORK"))
    await world.configure()
    await world.run()
    server.deliver(mail("Welcome", f"Your password is {PASSWORD}"))
    assert "Your password is [redacted:WORK]" in (await world.run())["message"]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"monitor_mail": "imaps://me:hunter2@127.0.0.1/"}, "takes no password"),
        ({"monitor_mail": "me@127.0.0.1"}, "needs a user and a server"),
        ({"monitor_mail": "imaps://me:hun/ter2@127.0.0.1/"}, "needs a user and a server"),
        ({"monitor_mail": "imaps://me@127.0.0.1/a%0D%0Ab"}, "needs a user and a server"),
        ({"monitor_mail": "imaps://me@127.0.0.1", "monitor_csv": True}, "cannot use --monitor-csv"),
        ({"monitor_mail": "imaps://me@127.0.0.1", "when": "'x' in subjet"}, "mean 'subject'"),
        ({"monitor_mail_token": "echo"}, "needs --monitor-mail"),
    ],
)
async def test_a_bad_definition_is_refused(world, fields, error):
    with pytest.raises(Refused, match=error) as refusal:
        await world.create(**fields)
    assert "ter2" not in str(refusal.value)


async def test_without_the_extra_the_refusal_names_it(world, monkeypatch):
    monkeypatch.setattr(source, "find_spec", lambda name: None)
    with pytest.raises(Refused, match=r"wakegate\[mail\]"):
        await world.create(monitor_mail="imaps://me@127.0.0.1")


async def test_a_cancel_ends_the_wait_for_a_silent_server(world, server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        await watching(world, server, monitor_mail=f"imap://me@127.0.0.1:{silent.getsockname()[1]}")
        await world.post("run", job_id="job")
        with (await asyncio.to_thread(silent.accept))[0]:
            assert status((await world.post("cancel", job_id="job"))["run"]) == "cancelled"


async def test_idle_starts_ticks_for_each_job_and_outlives_the_server(world, server):
    async def heard(words):
        async with asyncio.timeout(90):
            for name in ("job", "other"):
                while not any(words in str(run) for run in await world.runs(name)):
                    await asyncio.sleep(0.05)

    async with Background(SourceEvents(world.service.runner).run):
        for name in ("job", "other"):
            await watching(world, server, name)
        await heard("first_run")
        server.deliver(mail("M-1"))
        await heard("M-1")
        await asyncio.to_thread(server.stop)
        server.deliver(mail("M-2"))
        await asyncio.to_thread(server.start)
        await heard("M-2")
    assert {run["trigger"] for run in await world.runs()} == {"source"}


def test_the_manuals_recipe_finds_a_deadline_in_a_mails_body(server, tmp_path):
    manual = (REPOSITORY / "docs/how-to/recipes.md").read_text()
    recipe = re.search(r"^wakegate (.*--monitor-mail imaps.*deadline.*)", manual, re.M)[1]
    words = shlex.split(re.sub(r"imaps://\S+", server.address, recipe))
    installed = Installed(tmp_path / "home")
    installed.home.dotenv.write_text(server.dotenv)

    def runs():
        return [run for run in installed.get("/api/crons/runs")["runs"] if run["outcome"]]

    installed.start(SSL_CERT_FILE=str(server.authority))
    try:
        installed.cli(*words)
        eventually(runs, 90)
        server.deliver(mail("Lunch"), mail("Your grant", "Dear Ada,\nthe Deadline is 3 May."))
        [message] = eventually(lambda: [r["message"] for r in runs() if r["message"]], 90)
    finally:
        installed.stop()
    assert "the Deadline is 3 May." in message and "Lunch" not in message


async def test_watch_shows_the_latest_mails_by_their_fields(world, server):
    world.home.dotenv.write_text(server.dotenv)
    await world.configure()
    server.deliver(mail("M-1"), mail("M-2"))
    found = await world.post("watch", url=server.address, wish="Tell me about new mail")
    assert [row["fields"]["subject"] for row in found["preview"]["rows"]] == ["M-1", "M-2"]
    assert found["preview"]["message"].startswith("New mail: M-1")
