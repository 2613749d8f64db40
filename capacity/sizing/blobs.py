"""What is stored: a byte for the format version, then zstd with a checksum."""

import threading

import zstandard


class UnreadableBlobError(ValueError):
    pass


class _Contexts(threading.local):
    """They are slow to make and cannot be shared between threads."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(write_checksum=True)
        self.quick_compressor = zstandard.ZstdCompressor(level=-1, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def pack(version: int, content: bytes, *, read_often: bool = False) -> bytes:
    """What is read often takes a little more space, and unpacks in half the time."""
    compressor = _contexts.quick_compressor if read_often else _contexts.compressor
    return bytes([version]) + compressor.compress(content)


def unpack(version: int, blob: bytes | memoryview) -> bytes:
    if len(blob) and blob[0] != version:
        raise UnreadableBlobError(
            f"This history has format {blob[0]}, but this Trimtab reads format {version}. Upgrade Trimtab."
        )
    try:
        return _contexts.decompressor.decompress(blob[1:])
    except zstandard.ZstdError as error:
        raise UnreadableBlobError(f"This history is damaged: {error}") from error
