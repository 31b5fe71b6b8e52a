"""The real command, with the gateway down and up."""

import shutil
import stat
import tomllib

from tests.support.installed import eventually


def test_into_a_new_home(wakegate, hermes, fingerprint, tmp_path):
    home = wakegate.home
    shutil.rmtree(home.root)
    hermes.configure(timezone="Asia/Tokyo")
    options = {"env": {"HERMES_HOME": str(hermes.root)}, "cwd": tmp_path}
    before = fingerprint(hermes.root)

    dry = wakegate.cli("import", "hermes", "--dry-run", **options)
    assert not home.root.exists()
    real = wakegate.cli("import", "hermes", **options)
    assert dry.stdout.replace("Dry run: would import", "Imported") == real.stdout
    assert "To fix: repo-review" in real.stdout
    assert "--on-empty skip" in real.stderr
    assert fingerprint(hermes.root) == before

    config = tomllib.loads(home.config.read_text())
    assert (config["timezone"], config["cron"]["provider"]) == ("Asia/Tokyo", "hermes")
    holders = [p for p, f in fingerprint(home.root).items() if f and hermes.key.encode() in f[0]]
    assert holders == [home.dotenv]
    assert stat.S_IMODE(home.dotenv.stat().st_mode) == 0o600
    assert hermes.key not in real.stdout + real.stderr


def test_a_running_gateway_takes_the_jobs_and_the_endpoint(wakegate, hermes, endpoint):
    hermes.only({"schedule": {"kind": "interval", "minutes": 1 / 60}, "repeat": {"times": 1}})
    wakegate.start()
    answer = wakegate.json("import", "hermes", hermes.root, "--activate")
    assert [job["state"] for job in answer["jobs"]] == ["scheduled"]
    assert eventually(lambda: wakegate.runs("a1"))[0]["message"] == "Noted."


def test_refusals(wakegate, hermes, fingerprint):
    def error(*words, **env):
        return wakegate.json("import", "hermes", *words, code=1, env=env)["error"]

    before = fingerprint(hermes.root)
    assert "A run cannot manage jobs" in error(hermes.root, WAKEGATE_RUN_ID="1")
    assert "no cron/jobs.json" in error(hermes.root / "scripts")
    assert "never changes" in error(hermes.root, WAKEGATE_HOME=str(hermes.root))
    assert fingerprint(hermes.root) == before
