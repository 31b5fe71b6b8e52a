"""Decoding a picture into strips that stay compressed, since Pillow takes four bytes a pixel."""

import io
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from cron.formats import Document, FilterError
from cron.formats.charset import decode_body
from cron.support.memory.compression import compress, decompress
from cron.support.text import one_line

MAX_PIXELS = 45_000_000
# A larger picture is compared at half its width.
_COMPARED_WHOLE = 24_000_000
# Each decoder may take about 200 MB. Some need several copies, and JPEG's can halve as it reads.
_PROGRESSIVE = "progressive JPEG"
_MOST = {"JPEG": 50_000_000, _PROGRESSIVE: 25_000_000, "WEBP": 12_500_000, "AVIF": 16_000_000}
_KINDS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")
# Behind what is transparent, so that white and black both show.
_GROUND = (192, 192, 192)
_ORIENTATION = ExifTags.Base.Orientation
_STRIP = 500_000  # pixels

Size = tuple[int, int]
Box = tuple[int, int, int, int]


class Bitmap:
    """Upright, in RGB, and `factor` times smaller. A larger `size` gives it an empty margin."""

    def __init__(self, image: Image.Image, factor: int = 1, turn: int = 1) -> None:
        width, height = image.size[::-1] if turn > 4 else image.size
        self.size = -(-width // factor), -(-height // factor)
        self._strips: list[tuple[int, Size, bytes]] = []
        for _, top, _, bottom in strips((width, height)):
            start, end = (height - bottom, height - top) if turn in (3, 4, 7, 8) else (top, bottom)
            strip = image.crop((start, 0, end, width) if turn > 4 else (0, start, width, end))
            strip.getexif()[_ORIENTATION] = turn
            ImageOps.exif_transpose(strip, in_place=True)
            strip = _flattened(strip).reduce(factor)
            self._strips.append((top // factor, strip.size, compress(strip.tobytes())))

    def crop(self, box: Box | None = None) -> Image.Image:
        left, top, right, bottom = box or (0, 0, *self.size)
        image = Image.new("RGB", (right - left, bottom - top), _GROUND)
        for at, size, packed in self._strips:
            if top - size[1] < at < bottom:
                image.paste(Image.frombytes("RGB", size, decompress(packed)), (-left, at - top))
        return image


def strips(size: Size) -> Iterator[Box]:
    rows = 2 * max(_STRIP // size[0] // 2, 8)
    return ((0, top, size[0], min(top + rows, size[1])) for top in range(0, size[1], rows))


def is_large(size: Size) -> bool:
    return size[0] * size[1] > _COMPARED_WHOLE


def size_of(document: Document) -> Size:
    with _opened(document) as image:
        return image.size


def must_halve(document: Document) -> bool:
    with _opened(document) as image:
        share = 3 / 4 if _kind(image) == _PROGRESSIVE else 1
        return image.width * image.height > share * _COMPARED_WHOLE


def decoded(document: Document, *, halved: bool = False) -> tuple[Bitmap, Size]:
    """Of an animation, the first frame. With the picture's own size. Raises FilterError."""
    halved = halved or must_halve(document)
    with _opened(document) as image:
        size = image.size
        if halved:
            image.draft(None, (max(1, size[0] // 2), max(1, size[1] // 2)))
        was_drafted = image.size != size
        image.load()
        size = size if was_drafted else image.size  # Loading turns a TIFF upright.
        turn = next((n for n in range(2, 9) if n == image.getexif().get(_ORIENTATION)), 1)
        bitmap = Bitmap(image, 2 if halved and not was_drafted else 1, turn)
        return bitmap, size[::-1] if turn > 4 else size


@contextmanager
def _opened(document: Document) -> Iterator[Image.Image]:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            closing(Image.open(io.BytesIO(document.raw), formats=_KINDS)) as image,
        ):
            if image.width * image.height > (most := _MOST.get(_kind(image), MAX_PIXELS)):
                raise _too_large(_kind(image), most)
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
        raise _too_large("picture", MAX_PIXELS) from None
    except FilterError:
        raise
    except Exception as error:  # Each decoder has errors of its own.
        raise FilterError(f"The picture is cut short or damaged: {one_line(str(error))}") from None


def _kind(image: Image.Image) -> str:
    """A phone's JPEG with a second picture in it opens as MPO."""
    return (
        _PROGRESSIVE if image.info.get("progressive") else str(image.format).replace("MPO", "JPEG")
    )


def _too_large(kind: str, most: int) -> FilterError:
    return FilterError(f"The {kind} has more than {most:,} pixels. Watch a smaller one.")


def _flattened(strip: Image.Image) -> Image.Image:
    if strip.mode.startswith("I;16"):  # Converting would cut it off at 255.
        strip = strip.convert("I").point(lambda value: value / 256)
    if strip.has_transparency_data:
        strip, over = Image.new("RGB", strip.size, _GROUND), strip.convert("RGBA")
        strip.paste(over, mask=over)
    return strip.convert("RGB")
