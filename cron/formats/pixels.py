"""Decoding pictures, and finding where two of them differ by more than compression explains."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import NamedTuple

from PIL import (
    ExifTags,
    Image,
    ImageChops,
    ImageFilter,
    ImageOps,
    ImageStat,
    UnidentifiedImageError,
)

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
_ORIENTATION = ExifTags.Base.Orientation
# Work goes a strip of about this many pixels at a time, as each copy of a pixel takes four bytes.
_STRIP = 1_000_000

Size = tuple[int, int]
Box = tuple[int, int, int, int]


class Decoded(NamedTuple):
    """`image` is upright and in RGB. `size` is the picture's own, which may be twice that."""

    image: Image.Image
    size: Size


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
        raise FilterError.of(
            "{--monitor-image} needs a PNG, JPEG, GIF, WebP, AVIF, BMP or TIFF, but the body "
            "starts {!r}. Point the monitor at the picture itself, or add {--monitor-render} for "
            "a screenshot.",
            start,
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


def decoded(document: Document, *, halved: bool = False) -> Decoded:
    """Of an animation, the first frame. Raises FilterError."""
    with _opened(document) as image:
        size, halved = image.size, halved or _is_large(image.size)
        if halved:  # A JPEG can be decoded at half its size.
            image.draft(None, (max(1, size[0] // 2), max(1, size[1] // 2)))
        was_drafted = image.size != size
        image.load()
        size = size if was_drafted else image.size  # Loading turns a TIFF upright.
        flat = _flattened(image, 2 if halved and not was_drafted else 1)
        turn = flat.getexif()[_ORIENTATION] = image.getexif().get(_ORIENTATION, 1)
        if flat is not image:
            image.close()
        ImageOps.exif_transpose(flat, in_place=True)
        return Decoded(flat, size[::-1] if turn in (5, 6, 7, 8) else size)


def _is_large(size: Size) -> bool:
    return size[0] * size[1] > _COMPARED_WHOLE


def _strips(size: Size) -> Iterator[Box]:
    rows = 2 * max(_STRIP // size[0] // 2, 8)
    return ((0, top, size[0], min(top + rows, size[1])) for top in range(0, size[1], rows))


def _flattened(image: Image.Image, factor: int) -> Image.Image:
    """In RGB, and that many times smaller."""
    if image.mode == "RGB" and not image.has_transparency_data and factor == 1:
        return image
    flat = Image.new("RGB", (-(-image.width // factor), -(-image.height // factor)), None)
    for box in _strips(image.size):
        strip = image.crop(box)
        if strip.mode.startswith("I;16"):  # Converting would cut it off at 255.
            strip = strip.convert("I").point(lambda value: value / 256)
        if strip.has_transparency_data:
            strip, over = Image.new("RGB", strip.size, _GROUND), strip.convert("RGBA")
            strip.paste(over, mask=over)
        flat.paste(strip.convert("RGB").reduce(factor), (0, box[1] // factor))
    return flat


def brightness(image: Image.Image) -> int:
    """From 0 to 100."""
    return round(ImageStat.Stat(image.convert("L")).mean[0] / 2.55)


def _shrunk(image: Image.Image, box: Box) -> Image.Image:
    width, height = box[2] - box[0], box[3] - box[1]
    scale = min(1, _LONGEST_SHOWN / max(width, height))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return image.resize(size, box=box, reducing_gap=2)


def shown(name: str, image: Image.Image) -> Picture:
    image = _shrunk(image, (0, 0, *image.size))
    image.save(file := io.BytesIO(), "JPEG", quality=85, subsampling=0)
    return Picture(name, sha256(file.getvalue())[:32], file.getvalue())


class Change:
    """Two pictures at one size, a mask of the pixels in which they differ, and their own sizes."""

    def __init__(
        self, before: Image.Image, after: Image.Image, mask: Image.Image, sizes: tuple[Size, Size]
    ) -> None:
        self._before, self._after, self._mask, self.sizes = before, after, mask, sizes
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
        pair = {"before": _shrunk(self._before, box), "after": _shrunk(self._after, box)}
        cells = _above(self._mask.reduce(-(-max(width, box[3] - box[1]) // _LONGEST_SHOWN), box), 0)
        mask = cells.resize(pair["after"].size, Image.Resampling.NEAREST)
        # What the line crosses still shows through it.
        outline = _outline(mask).point(lambda value: value * 0.6)
        for image in pair.values():
            image.paste(_MARK, mask=outline)
        return tuple(shown(name, image) for name, image in pair.items())


def compared(old: Document, new: Document) -> Change:
    halved = _is_large(size_of(old)) or _is_large(size_of(new))
    before, after = (decoded(each, halved=halved) for each in (old, new))
    sizes = before.size, after.size
    images = [before.image, after.image]
    del before, after
    _to_one_size(images, sizes)
    mask, margin = Image.new("L", images[0].size), 2 * _SCALES[-1][0]
    for strip in _strips(mask.size):
        # Blurring is the slow part, so it keeps to where anything differs at all.
        if exact := ImageChops.difference(*(image.crop(strip) for image in images)).getbbox():
            left, top = max(0, exact[0] - margin), max(0, strip[1] + exact[1] - margin)
            right = min(exact[2] + margin, mask.width)
            area = (left, top, right, min(strip[1] + exact[3] + margin, mask.height))
            found = reduce(ImageChops.lighter, _masks(*(image.crop(area) for image in images)))
            # The margin is only for the blur to read.
            own = (0, strip[1] + exact[1] - top, found.width, strip[1] + exact[3] - top)
            mask.paste(found.crop(own), (left, top + own[1]))
    return Change(images[0], images[1], mask, sizes)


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


def _to_one_size(images: list[Image.Image], sizes: tuple[Size, Size]) -> None:
    """A picture that was scaled is scaled back. One that grew or shrank gets an empty margin.

    Each is replaced in turn, so that both are never there twice.
    """
    small, large = sorted(sizes)
    is_scaled = abs(large[1] * small[0] / large[0] - small[1]) <= 1 and small[0] != large[0]
    size = (max(each.width for each in images), max(each.height for each in images))
    for at in range(2) if small != large else ():
        if is_scaled:  # Programs scale in different ways, which agree only in coarser detail.
            images[at] = images[at].resize((max(1, small[0] // 2), max(1, small[1] // 2)))
        elif large[0] * max(small[1], large[1]) > MAX_PIXELS:
            images[at] = images[at].resize(images[1].size)
        else:
            factor = 1 + _is_large(size)
            ground = Image.new("RGB", (-(-size[0] // factor), -(-size[1] // factor)), _GROUND)
            ground.paste(images[at].reduce(factor) if factor > 1 else images[at])
            images[at] = ground


def _outline(mask: Image.Image) -> Image.Image:
    """A line around each patch of the mask, far enough from it to leave it legible."""
    cells = _above(mask.reduce(_CELL), 0)
    patches = cells.filter(ImageFilter.MaxFilter(7))
    size = (patches.width * _CELL, patches.height * _CELL)
    filled = patches.resize(size, Image.Resampling.NEAREST).crop((0, 0, *mask.size))
    # Past the picture's edge is outside too, so that a change of all of it has an outline.
    line = 2
    inner = _above(ImageOps.expand(filled, line).filter(ImageFilter.BoxBlur(line)), 254)
    return ImageChops.subtract(filled, ImageOps.crop(inner, line))
