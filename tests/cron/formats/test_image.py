"""--monitor-image: what counts as a change, and how it is shown."""

import struct
import zlib

import pytest
from PIL import Image, ImageChops, ImageOps

from cron.formats import Document, FilterError, bitmap
from cron.formats.kinds import detect
from cron.formats.reader import Reader
from cron.monitor.offline import OfflineMonitor
from tests.support.formats import reading
from tests.support.pictures import filled, menu, opened, saved

MENU = saved(menu())


def difference(old, new):
    return Reader(reading(image=0)).difference(Document(old), Document(new))


@pytest.fixture(params=[False, True], ids=["whole", "halved"])
def at_either_size(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(bitmap, "_COMPARED_WHOLE", 150_000)


def turned():
    (exif := Image.Exif())[0x0112] = 6
    return saved(menu().transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)


@pytest.mark.parametrize(
    "save",
    [
        lambda: saved(menu(), "JPEG", quality=60),
        lambda: saved(menu().convert("CMYK"), "JPEG"),
        lambda: saved(menu().convert("RGBA")),
        lambda: saved(menu().resize((720, 540))),
        turned,
        *(lambda kind=kind: saved(menu(), kind) for kind in ("WEBP", "AVIF", "GIF", "BMP", "TIFF")),
    ],
)
def test_saving_it_another_way_is_no_change(save, at_either_size):
    assert detect(Document(raw := save())).KIND == "image"
    assert difference(MENU, raw).is_alike


def test_one_digit_is_a_change_and_is_outlined_in_both():
    found = difference(saved(menu(), "JPEG"), saved(menu("9.50"), "JPEG", quality=60))
    assert not found.is_alike and "at the top right" in found.text
    assert [picture.name for picture in found.pictures] == ["before", "after"]
    for picture, plain in zip(found.pictures, (menu(), menu("9.50")), strict=True):
        marks = ImageChops.difference(opened(picture.jpeg), plain).convert("L")
        left, top, right, bottom = marks.point(lambda value: value > 90).getbbox()
        assert 360 < left < 400 < right < 450 and 10 < top < 45 < bottom < 100


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (menu(), menu(paper="#ffffc8")),
        (Image.new("RGB", (9, 9), "#c80000"), Image.new("RGB", (9, 9), "#006600")),
        (Image.new("RGBA", (1, 1), "#ffffff00"), Image.new("RGBA", (1, 1), "white")),
        (Image.new("I;16", (9, 9), 1000), Image.new("I;16", (9, 9), 60000)),
        (menu(), menu().crop((0, 0, 480, 340))),
    ],
    ids=["a faint tint", "as bright", "white on nothing", "16 bits", "shorter"],
)
def test_changes_that_are_easy_to_miss(old, new, at_either_size):
    assert not difference(saved(old), saved(new)).is_alike


def test_strips_find_what_the_whole_does(monkeypatch):
    pair = saved(menu(), "JPEG"), saved(menu("9.50", "#ffffd8"), "JPEG", quality=60)
    whole = difference(*pair)
    monkeypatch.setattr(bitmap, "_STRIP", 1)
    assert difference(*pair) == whole and not whole.is_alike


@pytest.mark.parametrize("turn", range(1, 9))
def test_each_orientation_is_set_upright_strip_by_strip(turn, monkeypatch):
    monkeypatch.setattr(bitmap, "_STRIP", 1)
    (exif := Image.Exif())[0x0112] = turn
    raw = saved(menu(), exif=exif)
    upright = ImageOps.exif_transpose(opened(raw))
    assert bitmap.decoded(Document(raw))[0].crop().tobytes() == upright.tobytes()


def test_a_halved_picture_is_told_at_its_own_size(at_either_size):
    found = difference(turned(), saved(menu().crop((0, 0, 480, 301))))
    assert "It was 480 × 360 pixels, and is 480 × 301 pixels." in found.text


def test_of_a_long_page_the_part_that_changed_is_shown_legibly():
    pages = [Image.new("RGB", (480, 9000), "white") for _ in range(2)]
    pages[1].paste(menu(), (0, 5000))
    width, height = opened(difference(*map(saved, pages)).pictures[1].jpeg).size
    assert width >= 478 and height <= 1568


def told(monitor, *shares):
    steps = (monitor.look([Document(filled(share))], 0) for share in shares)
    return [f.text.split()[0] for step in steps for f in step.verdict.found if f.kind == "picture"]


def test_small_changes_add_up_from_the_last_one_reported():
    assert told(OfflineMonitor(reading(image=5)), 1, 3, 6, 8, 10, 12, 15) == ["7%", "7%"]


def test_a_lower_limit_tells_of_what_was_under_the_old_one():
    monitor = OfflineMonitor(reading(image=5))
    assert told(monitor, 1, 4) == []
    monitor.spec = reading(image=2)
    assert told(monitor, 4) == ["3%"]


def test_a_job_that_watched_a_text_starts_again():
    (monitor := OfflineMonitor(reading())).look([Document(b"Soup")], 0)
    monitor.spec = reading(image=0)
    [first] = monitor.look([Document(MENU)], 0).verdict.found
    assert (first.kind, len(first.pictures)) == ("baseline", 1)


def bomb(side):
    header = b"IHDR" + struct.pack(">II", side, side) + MENU[24:29]
    return MENU[:12] + header + struct.pack(">I", zlib.crc32(header)) + MENU[33:]


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"<html>Gone</html>", "add --monitor-render"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "needs a PNG"),
        (MENU[:-900], "cut short"),
        (saved(menu(), "JPEG")[:-900], "cut short"),
        (bomb(8000), "45,000,000 pixels"),
        (bomb(2**30), "45,000,000 pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_fails_the_look_and_moves_nothing(raw, cause):
    (monitor := OfflineMonitor(reading(image=0))).look([Document(MENU)], 0)
    with pytest.raises(FilterError, match=cause):
        monitor.look([Document(raw)], 0)
    assert not monitor.look([Document(MENU)], 0).verdict.found
