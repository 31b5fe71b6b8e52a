import shlex

from tests.support.http import LoopbackServer, Response


def test_from_a_noisy_page_to_a_quiet_monitor(wakegate):
    def respond(request):
        text = f"<p>It's 10:{len(page.requests):02}</p><p>All well \x1b[2J</p>"
        return Response(200, text, {"Content-Type": "text/html"})

    with LoopbackServer(respond) as page:
        wakegate.start()
        wakegate.post("/api/crons/create", name="my page", schedule="1h", monitor_url=page.url)
        for _ in range(5):
            run = wakegate.post("/api/crons/run", job_id="my page")["run"]
            wakegate.get("/api/crons/wait", run_id=run["id"])

        shown = wakegate.cli("cron", "backtest", "my page", "--monitor-ignore", r"\d\d:\d\d").stdout
        assert "1 wake instead of 5" in shown and "not have heard of 4 changes" in shown
        assert "+<p>It's 10:02" in shown and "and 3 more" in shown and "\x1b" not in shown

        inside = wakegate.cli(
            "cron", "noise", "my page", "--apply", env={"WAKEGATE_RUN_ID": "1"}, code=1
        )
        assert "cannot manage jobs" in inside.stderr
        shown = wakegate.cli("cron", "noise", "my page").stdout
        pasted = shown[shown.index("wakegate cron edit") :].partition("\n\n")[0]
        wakegate.cli(*shlex.split(pasted.replace("\\\n", ""))[1:])
        assert wakegate.json("cron", "run", "my page")["run"]["outcome"] == "no_change"

    wakegate.stop()
    shown = wakegate.cli("cron", "why", "my page").stdout
    assert shown.startswith("The gateway is not running") and "nothing to report" in shown


def test_a_columns_name_cannot_drive_the_terminal(wakegate):
    table = "id,\x1b[2Jname\x07\n" + "".join(f"{n},loaf {n}\n" for n in range(5))
    with LoopbackServer(lambda request: Response(200, table, {"Content-Type": "text/csv"})) as page:
        shown = wakegate.cli("watch", page.url, "--dry-run").stdout
    assert r"\x1b[2Jname" in shown and not set(shown) & set("\x1b\x07")
