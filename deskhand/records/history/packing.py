"""What Redis held, as the bytes that SQL holds: MessagePack, compressed with Zstandard.

A batch takes one call: beside a busy event loop, a thread waits for the interpreter after each.
"""

from collections.abc import Sequence
from typing import Any

import ormsgpack
import zstandard

_LARGEST_WINDOW_LOG = 27


def pack_all(values: Sequence[Any]) -> list[bytes]:
    return compress_all([*map(ormsgpack.packb, values)])


def unpack_all(stored: Sequence[bytes]) -> list[Any]:
    return [*map(ormsgpack.unpackb, decompress_all(stored))]


def compress_all(plain: Sequence[bytes]) -> list[bytes]:
    return _each_of(zstandard.ZstdCompressor().multi_compress_to_buffer([*plain])) if plain else []


def decompress_all(stored: Sequence[bytes]) -> list[bytes]:
    return _each_of(zstandard.ZstdDecompressor().multi_decompress_to_buffer([*stored])) if stored else []


def compress_against(known: bytes, plain: bytes) -> bytes:
    """What repeats the known bytes takes almost no room."""
    window_log = min(max((len(known) + len(plain)).bit_length(), 10), _LARGEST_WINDOW_LOG)
    options = zstandard.ZstdCompressionParameters.from_level(
        3, window_log=window_log, hash_log=min(max(window_log - 2, 10), 22), write_checksum=True
    )
    return zstandard.ZstdCompressor(dict_data=_dictionary(known), compression_params=options).compress(plain)


def decompress_against(known: bytes, stored: bytes) -> bytes:
    return zstandard.ZstdDecompressor(dict_data=_dictionary(known)).decompress(stored)


def _dictionary(known: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(known, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def _each_of(buffers: Any) -> list[bytes]:
    return [buffers[number].tobytes() for number in range(len(buffers))]
