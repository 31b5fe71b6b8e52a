import sqlite3
from contextlib import closing

import pytest


@pytest.mark.parametrize(
    ("version", "is_noted"),
    [((3, 46, 1), True), ((3, 51, 2), True), ((3, 50, 7), False), ((3, 53, 0), False)],
)
async def test_doctor_notes_an_old_sqlite_beside_litestream(world, monkeypatch, version, is_noted):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    assert "Litestream" not in str(await world.get("doctor"))
    with closing(sqlite3.connect(world.home.root / "cron" / "state.db")) as db:
        db.execute("CREATE TABLE _litestream_seq (id INTEGER PRIMARY KEY, seq INTEGER)")
    assert ("Litestream" in str((await world.get("doctor"))["notes"])) == is_noted
