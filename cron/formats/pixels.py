"""Decoding pictures, and finding where two of them differ by more than compression explains."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce

from PIL import Image, ImageChops, ImageFilter, ImageOps, ImageStat, UnidentifiedImageError

from cron.formats import Document, FilterError
from cron.formats.charset import decode_body
from cron.records.picture import Picture, Pictures
from cron.support.text import one_line, sha256

MAX_PIXELS = 50_000_000
# A larger picture is compared at half its width.
_COMPARED_WHOLE = 24_000_000
# Models shrink a longer side to about this.
_LONGEST_SHOWN = 1568
_KINDS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")
# Behind what is transparent, so that white and black both show.
_GROUND = (192, 192, 192)
_MARK = (255, 0, 64)
# The radius of a blur, and the step in brightness and in colour, of 255, that counts after it.
# Compression leaves strong errors only in single pixels, and faint ones over a wider area.
_SCALES = ((1, 32, 255), (3, 20, 40), (8, 10, 14))
_CELL = 8


@contextmanager
def _opened(document: Document) -> Iterator[Image.Image]:
    too_large = f"The picture has more than {MAX_PIXELS:,} pixels. Watch a smaller one."
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(document.raw), formats=_KINDS)
            if image.width * image.height > MAX_PIXELS:
                raise FilterError(too_large)
            yield image
    except UnidentifiedImageError:
        start = one_line(decode_body(document.raw[:200], document.content_type), 60)
        raise FilterError(
            f"--monitor-image needs a PNG, JPEG, GIF, WebP, AVIF, BMP or TIFF, but the body starts "
            f"{start!r}. Point the monitor at the picture itself, or add --monitor-render for a "
            "screenshot."
        ) from None
    except Image.DecompressionBombError:
        raise FilterError(too_large) from None
    except FilterError:
        raise
    except Exception as error:  # Each decoder has errors of its own.
        raise FilterError(f"The picture is cut short or damaged: {one_line(str(error))}") from None


def size_of(document: Document) -> tuple[int, int]:
    with _opened(document) as image:
        return image.size


def decoded(document: Document) -> Image.Image:
    """Upright and in RGB. Of an animation, the first frame. Raises FilterError."""
    with _opened(document) as image:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):  # Converting would cut it off at 255.
            image = image.convert("I").point(lambda value: value / 256)
        if not image.has_transparency_data:
            return image if image.mode == "RGB" else image.convert("RGB")
        ground, image = Image.new("RGB", image.size, _GROUND), image.convert("RGBA")
        ground.paste(image, mask=image)
        return ground


def brightness(image: Image.Image) -> int:
    """From 0 to 100."""
    return round(ImageStat.Stat(image.convert("L")).mean[0] / 2.55)


def shown(name: str, image: Image.Image) -> Picture:
    image = image.copy()
    image.thumbnail((_LONGEST_SHOWN, _LONGEST_SHOWN))
    image.save(file := io.BytesIO(), "JPEG", quality=85, subsampling=0)
    return Picture(name, sha256(file.getvalue())[:32], file.getvalue())


class Change:
    """Two pictures of one size, and a mask of the pixels in which they differ."""

    def __init__(self, before: Image.Image, after: Image.Image, mask: Image.Image) -> None:
        self._before, self._after, self._mask = before, after, mask
        self.percent = 100 * mask.histogram()[255] / (mask.width * mask.height)
        self._box = mask.getbbox() or (0, 0, *mask.size)

    @property
    def place(self) -> str:
        (left, top, right, bottom), (width, height) = self._box, self._mask.size
        down = ("top", "middle", "bottom")[3 * (top + bottom) // (2 * height)]
        across = ("left", "centre", "right")[3 * (left + right) // (2 * width)]
        words = [down] * (2 * (bottom - top) < height) + [across] * (2 * (right - left) < width)
        return f"at the {' '.join(words)}" if words else "across most of it"

    def pictures(self) -> Pictures:
        """Both, with each change outlined. Of a long page, only the stretch that has changes."""
        (width, height), (_, top, _, bottom) = self._mask.size, self._box
        spare = max(100, (max(width, _LONGEST_SHOWN) - (bottom - top)) // 2)
        box = (0, max(0, top - spare), width, min(height, bottom + spare))
        box = box if height > 2 * width else (0, 0, width, height)
        # What the line crosses still shows through it.
        outline = _outline(self._mask.crop(box)).point(lambda value: value * 0.6)
        pair = {"before": self._before.crop(box), "after": self._after.crop(box)}
        for image in pair.values():
            image.paste(_MARK, mask=outline)
        return tuple(shown(name, image) for name, image in pair.items())


def compared(before: Image.Image, after: Image.Image) -> Change:
    before, after = _of_one_size(before, after)
    if before.width * before.height > _COMPARED_WHOLE:
        before, after = before.reduce(2), after.reduce(2)
    mask = Image.new("L", before.size)
    # Blurring is the slow part, so it keeps to where anything differs at all.
    if exact := ImageChops.difference(before, after).getbbox():
        margin = 2 * _SCALES[-1][0]
        box = (*(max(0, at - margin) for at in exact[:2]), exact[2] + margin, exact[3] + margin)
        area = (box[0], box[1], min(box[2], before.width), min(box[3], before.height))
        mask.paste(reduce(ImageChops.lighter, _masks(before.crop(area), after.crop(area))), area)
    return Change(before, after, mask)


def _masks(before: Image.Image, after: Image.Image) -> Iterator[Image.Image]:
    bands = zip(before.convert("YCbCr").split(), after.convert("YCbCr").split(), strict=True)
    for number, (old, new) in enumerate(bands):
        # A blur spreads a change to pixels that are as they were, and those do not count.
        moved = _above(ImageChops.difference(old, new), 4)
        for radius, *steps in _SCALES:
            if (step := steps[number > 0]) < 255:
                blur = ImageFilter.BoxBlur(radius)
                differs = _above(ImageChops.difference(old.filter(blur), new.filter(blur)), step)
                yield ImageChops.darker(differs, moved)


def _above(band: Image.Image, step: int) -> Image.Image:
    return band.point([255 * (value > step) for value in range(256)])


def _of_one_size(one: Image.Image, other: Image.Image) -> tuple[Image.Image, Image.Image]:
    """A picture that was scaled is scaled back. One that grew or shrank gets an empty margin."""
    if one.size == other.size:
        return one, other
    small, large = sorted((one.size, other.size))
    is_scaled = abs(large[1] * small[0] / large[0] - small[1]) <= 1 and small[0] != large[0]
    if is_scaled:  # Programs scale in different ways, which agree only in coarser detail.
        size = (max(1, small[0] // 2), max(1, small[1] // 2))
        return one.resize(size), other.resize(size)
    size = (large[0], max(small[1], large[1]))
    if size[0] * size[1] > MAX_PIXELS:
        return one.resize(other.size), other
    padded = Image.new("RGB", size, _GROUND), Image.new("RGB", size, _GROUND)
    for ground, image in zip(padded, (one, other), strict=True):
        ground.paste(image)
    return padded


def _outline(mask: Image.Image) -> Image.Image:
    """A line around each patch of the mask, far enough from it to leave it legible."""
    scale = -(-max(mask.size) // _LONGEST_SHOWN)
    cell = _CELL * scale
    cells = _above(_above(mask.reduce(cell // _CELL), 0).reduce(_CELL), 0)
    patches = cells.filter(ImageFilter.MaxFilter(7))
    size = (patches.width * cell, patches.height * cell)
    filled = patches.resize(size, Image.Resampling.NEAREST).crop((0, 0, *mask.size))
    # Past the picture's edge is outside too, so that a change of all of it has an outline.
    line = 2 * scale
    inner = _above(ImageOps.expand(filled, line).filter(ImageFilter.BoxBlur(line)), 254)
    return ImageChops.subtract(filled, ImageOps.crop(inner, line))
