"""How bodies are stored.

One on its own is in zlib's format, by ISA-L, which is the quickest. One beside a neighbour is a
Zstandard frame, with that neighbour as its dictionary.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zstandard import ZstdCompressionDict

# Level 1 finds too few of a dictionary's matches: a long table took 20 times the room.
_LEVEL = 3


def compress(data: bytes) -> bytes:
    from isal import isal_zlib

    return isal_zlib.compress(data, 1)


def decompress(data: bytes) -> bytes:
    from isal import isal_zlib

    return isal_zlib.decompress(data)


def difference(data: bytes, base: bytes) -> bytes:
    """What `patched` needs beside `base` to give `data`."""
    from zstandard import ZstdCompressionParameters, ZstdCompressor

    # The level's own window and tables would reach only the end of a large base.
    window = min(max((len(data) + len(base)).bit_length(), 10), 30)
    table = {"hash_log": min(window - 3, 23)} if window > 20 else {}
    parameters = ZstdCompressionParameters.from_level(
        _LEVEL, source_size=len(data), dict_size=len(base), window_log=window, **table
    )
    return ZstdCompressor(dict_data=_dictionary(base), compression_params=parameters).compress(data)


def patched(base: bytes, data: bytes) -> bytes:
    from zstandard import ZstdDecompressor

    return ZstdDecompressor(dict_data=_dictionary(base)).decompress(data)


def _dictionary(base: bytes) -> "ZstdCompressionDict | None":
    from zstandard import DICT_TYPE_RAWCONTENT, ZstdCompressionDict

    return ZstdCompressionDict(base, DICT_TYPE_RAWCONTENT) if base else None
