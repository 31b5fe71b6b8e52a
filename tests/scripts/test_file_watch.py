import pytest


def test_missing_then_clean_then_failing(job, tmp_path):
    watch, file = job("file-watch.sh"), tmp_path / "watched.txt"
    missing = watch.tick()
    assert missing.code == 1 and f"{file} is missing" in missing.error
    file.write_text("all fine\n")
    clean = watch.tick()
    assert (clean.code, clean.output) == (0, "")
    file.write_text("ok\nFAIL: disk\nok\nbackup FAILED")
    assert watch.tick().output == "FAIL: disk\nbackup FAILED\n"


def test_the_argument_beats_the_variable_which_beats_the_default(job, tmp_path):
    for name in ("watched.txt", "variable", "-an argument"):
        (tmp_path / name).write_text(f"FAIL {name}\n")
    assert job("file-watch.sh", WATCH_FILE="~/variable").tick().lines == ["FAIL variable"]
    both = job("file-watch.sh", "-an argument", WATCH_FILE="variable")
    assert both.tick().lines == ["FAIL -an argument"]


@pytest.mark.parametrize(
    "content",
    [b"ok\r\nFAIL x\r\n", b"ok\rFAIL x\r", b"\xff\0\nFAIL x\n", "ok\r\nFAIL x".encode("utf-16")],
)
def test_however_the_file_was_saved(job, tmp_path, content):
    (tmp_path / "watched.txt").write_bytes(content)
    assert job("file-watch.sh").tick().output == "FAIL x\n"


def test_a_flood_is_given_whole(job, tmp_path):
    (tmp_path / "watched.txt").write_text("FAIL\n" * 5000)
    assert job("file-watch.sh").tick().lines == ["FAIL"] * 5000


def test_a_folder_is_an_error(job, tmp_path):
    assert "not a readable file" in job("file-watch.sh", tmp_path).tick().failure
