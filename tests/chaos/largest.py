"""The formats that take most memory, each at its limit, through a change and an edit."""

from PIL import Image

from tests.chaos.crowd import MOST_MEGABYTES, Peak, ended
from tests.support.pictures import saved


def _picture(kind, size, **options):
    def make(version):
        image = Image.new("RGB", size, "white")
        image.paste("red", (0, 0, 500 + 500 * version, 500))
        return saved(image, kind, **options)

    return make


def _table(version):
    rows = (
        f"{n},Item number {n},{n % 9973 + version * (n % 500 == 0)}.50,North,2027-01-02\n"
        for n in range(100_000)
    )
    return f"id,name,price,area,date\n{''.join(rows)}".encode()


# Each one's bodies, its options, and an edit that comes with the change.
_CASES = {
    "png": (_picture("PNG", (7500, 6000), compress_level=1), {"monitor_image": 0}, {}),
    "webp": (_picture("WEBP", (4080, 3060), method=0), {"monitor_image": 0}, {}),
    "csv": (_table, {"monitor_csv": True}, {"monitor_id": ["name"]}),
}


def largest(rig):
    for name, (make, options, edit) in _CASES.items():
        job = {"schedule": "manual", "message": "{finding}", "first_run": "record"}
        rig.start().create(name=name, monitor_path=str(file := rig.folder / name), **job, **options)
        (peak := Peak(rig.process.pid)).start()
        try:
            for version, outcome in enumerate(("silent", "ok")):
                file.write_bytes(make(version))
                if version and edit:
                    rig.post("/api/crons/update", job_id=name, **edit)
                run = ended(rig, rig.post("/api/crons/run", job_id=name)["run"])
                if run["outcome"] != outcome:
                    yield f"the {name} was {run['outcome']}: {run['error']}"
        finally:
            peak.stop()
            rig.kill()
        yield from peak.breaches(name, MOST_MEGABYTES)
