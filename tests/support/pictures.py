"""Drawing pictures for tests."""

import io

from PIL import Image, ImageDraw


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def opened(raw):
    return Image.open(io.BytesIO(raw))


def menu(price="8.50", paper="white"):
    """The price stands at the top right."""
    draw = ImageDraw.Draw(image := Image.new("RGB", (480, 360), paper))
    for row, dish in enumerate(("Soup of the day", "Rye bread", "Trout", "Plum cake")):
        draw.text((30, 40 + 80 * row), dish, "darkred", font_size=20)
        draw.text((400, 40 + 80 * row), "4.20" if row else price, "black", font_size=16)
    return image


def filled(percent):
    image = Image.new("RGB", (100, 100), "white")
    image.paste("black", (0, 0, percent, 100))
    return saved(image)
