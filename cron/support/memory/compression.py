"""How bodies are stored: in zlib's format, by ISA-L, which is several times as fast as zlib."""


def compress(data: bytes) -> bytes:
    from isal import isal_zlib

    return isal_zlib.compress(data, 1)


def decompress(data: bytes) -> bytes:
    from isal import isal_zlib

    return isal_zlib.decompress(data)
