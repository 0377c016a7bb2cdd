"""What Redis held, as the bytes that SQL holds: MessagePack, compressed with Zstandard."""

from collections.abc import Sequence
from typing import Any

import ormsgpack
import zstandard

# Both take a batch, in one call: beside a busy event loop, a thread waits for the interpreter after each.


def pack_all(values: Sequence[Any]) -> list[bytes]:
    if not values:
        return []
    packed: Any = zstandard.ZstdCompressor().multi_compress_to_buffer([*map(ormsgpack.packb, values)])
    return [packed[number].tobytes() for number in range(len(values))]


def unpack_all(stored: Sequence[bytes]) -> list[Any]:
    if not stored:
        return []
    plain: Any = zstandard.ZstdDecompressor().multi_decompress_to_buffer([*map(bytes, stored)])
    return [ormsgpack.unpackb(plain[number].tobytes()) for number in range(len(stored))]
