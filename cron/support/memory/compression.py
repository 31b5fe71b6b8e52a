"""How bodies are stored.

One on its own is in zlib's format, by ISA-L, which is the quickest. One beside a neighbour is a
Zstandard frame, with that neighbour as its dictionary.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zstandard import ZstdCompressionDict


def compress(data: bytes) -> bytes:
    from isal import isal_zlib

    return isal_zlib.compress(data, 1)


def decompress(data: bytes) -> bytes:
    from isal import isal_zlib

    return isal_zlib.decompress(data)


def difference(data: bytes, base: bytes) -> bytes:
    """What `patched` needs beside `base` to give `data`."""
    return differ(base, len(data))(data)


def patched(base: bytes, data: bytes) -> bytes:
    return patcher(base)(data)


def differ(base: bytes, size: int) -> Callable[[bytes], bytes]:
    """For many differences from one base, of data of about that size."""
    from zstandard import ZstdCompressionParameters, ZstdCompressor

    # The level's own window and table would reach only the end of the base. A table reaches eight
    # bytes back for each entry, and a larger one than that only costs time.
    parameters = ZstdCompressionParameters.from_level(
        1,
        source_size=size,
        dict_size=len(base),
        window_log=min(max((size + len(base)).bit_length(), 10), 30),
        hash_log=min(max((len(base) or size).bit_length() - 3, 12), 24),
    )
    pack = ZstdCompressor(dict_data=_dictionary(base), compression_params=parameters).compress
    # Its result, however short, keeps a block as large as the data. A copy does not.
    return lambda data: bytes(memoryview(pack(data)))


def patcher(base: bytes) -> Callable[[bytes], bytes]:
    from zstandard import ZstdDecompressor

    return ZstdDecompressor(dict_data=_dictionary(base)).decompress


def _dictionary(base: bytes) -> "ZstdCompressionDict | None":
    from zstandard import DICT_TYPE_RAWCONTENT, ZstdCompressionDict

    return ZstdCompressionDict(base, DICT_TYPE_RAWCONTENT) if base else None
