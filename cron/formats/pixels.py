"""Finding where two pictures differ by more than compression explains, and showing it."""

import io
from collections.abc import Iterator
from functools import reduce

from PIL import Image, ImageChops, ImageFilter, ImageOps, ImageStat

from cron.formats import Document
from cron.formats.bitmap import MAX_PIXELS, Bitmap, Box, Size, decoded, is_large, must_halve, strips
from cron.records.picture import Picture, Pictures
from cron.support.text import sha256

# Models shrink a longer side to about this.
_LONGEST_SHOWN = 1568
_MARK = (255, 0, 64)
# The radius of a blur, and the step in brightness and in colour, of 255, that counts after it.
# Compression leaves strong errors only in single pixels, and faint ones over a wider area.
_SCALES = ((1, 32, 255), (3, 20, 40), (8, 10, 14))
_CELL = 8


def brightness(bitmap: Bitmap) -> int:
    """From 0 to 100."""
    return round(ImageStat.Stat(bitmap.crop().convert("L")).mean[0] / 2.55)


def shrunk(bitmap: Bitmap, box: Box | None = None) -> Image.Image:
    image = bitmap.crop(box)
    scale = min(1, _LONGEST_SHOWN / max(image.size))
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, reducing_gap=1.5)


def shown(name: str, image: Image.Image) -> Picture:
    image.save(file := io.BytesIO(), "JPEG", quality=85, subsampling=0)
    return Picture(name, sha256(file.getvalue())[:32], file.getvalue())


class Change:
    """Two pictures at one size, a mask of the pixels in which they differ, and their own sizes."""

    def __init__(
        self, before: Bitmap, after: Bitmap, mask: Image.Image, sizes: tuple[Size, Size]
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
        pair = {"before": shrunk(self._before, box), "after": shrunk(self._after, box)}
        cells = _above(self._mask.reduce(-(-max(width, box[3] - box[1]) // _LONGEST_SHOWN), box), 0)
        mask = cells.resize(pair["after"].size, Image.Resampling.NEAREST)
        # What the line crosses still shows through it.
        outline = _outline(mask).point(lambda value: value * 0.6)
        for image in pair.values():
            image.paste(_MARK, mask=outline)
        return tuple(shown(name, image) for name, image in pair.items())


def compared(old: Document, new: Document) -> Change:
    halved = must_halve(old) or must_halve(new)
    (before, old_size), (after, new_size) = (decoded(each, halved=halved) for each in (old, new))
    images = _at_one_size([before, after], sizes := (old_size, new_size))
    mask, margin = Image.new("L", images[0].size), 2 * _SCALES[-1][0]
    for strip in strips(mask.size):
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


def _at_one_size(images: list[Bitmap], sizes: tuple[Size, Size]) -> list[Bitmap]:
    """A picture that was scaled is scaled back. One that grew or shrank gets an empty margin."""
    small, large = sorted(sizes)
    if small[0] != large[0] and abs(large[1] * small[0] / large[0] - small[1]) <= 1:
        # Programs scale in different ways, which agree only in coarser detail.
        size = (max(1, small[0] // 2), max(1, small[1] // 2))
        return [Bitmap(each.crop().resize(size)) for each in images]
    if small != large and large[0] * max(small[1], large[1]) > 2 * MAX_PIXELS:
        return [Bitmap(images[0].crop().resize(images[1].size)), images[1]]
    if is_large(_around(images)):
        images = [Bitmap(each.crop(), 2) for each in images]
    images[0].size = images[1].size = _around(images)
    return images


def _around(images: list[Bitmap]) -> Size:
    return max(each.size[0] for each in images), max(each.size[1] for each in images)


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
