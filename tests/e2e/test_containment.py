"""What a real gateway process leaves behind, imports and reports when its surroundings fail."""

import signal
import subprocess

from tests.support.installed import eventually


def living(pids):
    """Those that still run. A zombie has ended."""
    rows = subprocess.run(["ps", "-Ao", "pid=,stat="], capture_output=True, text=True).stdout
    return {int(p) for p, state in map(str.split, rows.splitlines()) if state[0] != "Z"} & set(pids)


def test_no_script_or_worker_outlives_kill_9(wakegate):
    pids = wakegate.home.root / "pids"
    wakegate.script("long.sh", f"trap '' TERM; sleep 100 & echo $$ $! > {pids}; wait")
    wakegate.script("as.sh", f"echo {'a' * 50}")
    wakegate.start()
    jobs = {
        "long": {"script": "long.sh"},
        "spin": {"monitor_script": "as.sh", "monitor_ignore": ["(a+)+b"]},
    }
    for name, fields in jobs.items():
        wakegate.post("/api/crons/create", name=name, schedule="manual", message="x", **fields)
        wakegate.post("/api/crons/run", job_id=name)

    def workers():
        rows = subprocess.run(["ps", "-Awwo", "pid=,ppid=,args="], capture_output=True).stdout
        return [
            int(row.split()[0])
            for row in rows.splitlines()
            if int(row.split()[1]) == wakegate.process.pid and b"anyio.to_process" in row
        ]

    scripts = eventually(lambda: pids.exists() and pids.read_text().split())
    children = [*map(int, scripts), *eventually(workers)]
    assert len(living(children)) == 3
    wakegate.kill()
    eventually(lambda: not living(children), 20)


def test_a_worker_imports_nothing_from_the_working_directory(wakegate):
    for name in ("token", "pickle", "re", "msgspec"):
        (wakegate.home.root / f"{name}.py").write_text("raise SystemExit(1)")
    job = ("--monitor-script", wakegate.script("s.sh", "echo b; echo a"), "--monitor-sort")
    wakegate.cli("cron", "create", "manual", "--name", "j", "--message", "{finding}", *job)
    assert wakegate.json("cron", "run", "j")["run"]["message"] == "a\nb"


def test_the_c_locale_loses_no_characters(wakegate):
    wakegate.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    wakegate.home.dotenv.write_text("GREETING=¡Buenos!\n")
    script = wakegate.script("día.sh", 'echo "$GREETING $1"')
    wakegate.start()
    job = ("--script", script, "--no-agent", "--env", "GREETING", "--arg", "麵包")
    wakegate.cli("cron", "create", "manual", "--name", "ñ", *job)
    assert wakegate.json("cron", "run", "ñ")["run"]["message"] == "¡Buenos! 麵包"


def test_a_failed_reload_shows_in_status_until_one_works(wakegate):
    wakegate.start()
    wakegate.home.config.write_text('timezon = "UTC"')
    wakegate.process.send_signal(signal.SIGHUP)
    eventually(lambda: wakegate.get("/api/gateway/status")["reload_error"])
    said = wakegate.cli("cron", "status").stdout
    assert "reload failed" in said and "old config" in said and "timezon" in said
    wakegate.configure()
    wakegate.cli("gateway", "reload")
    assert "running and healthy" in wakegate.cli("cron", "status").stdout
