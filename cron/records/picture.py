"""A picture that goes with a finding, to its message, the panel and a model."""

import base64
from collections.abc import Iterable

from msgspec import Struct

# With one wake or message. Those of older findings are left out.
MOST_SHOWN = 6
MEDIA_TYPE = "image/jpeg"


class Picture(Struct, frozen=True, omit_defaults=True):
    """`name` says what it shows, such as `before`. A stored record leaves the `jpeg` out."""

    name: str
    digest: str
    jpeg: bytes = b""

    @property
    def base64(self) -> str:
        return base64.b64encode(self.jpeg).decode()

    @property
    def data_url(self) -> str:
        return f"data:{MEDIA_TYPE};base64,{self.base64}"

    @property
    def file_name(self) -> str:
        return f"{self.name}-{self.digest[:8]}.jpg"


Pictures = tuple[Picture, ...]


def without_bytes(pictures: Iterable[Picture]) -> Pictures:
    return tuple(Picture(each.name, each.digest) for each in pictures)
