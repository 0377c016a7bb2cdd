"""A checkpoint as bytes. Reading one runs no constructor that the data names."""

import zlib
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

SERDE = JsonPlusSerializer(allowed_msgpack_modules=None)

# What nearly every checkpoint holds, which halves its size. It is part of the format: never change it.
_COMMON = (
    b"\xaafront_desk\xa9analytics\xb2branch:to:approval\xa4done\xa5input"
    b"\x85\xa2ns\xa0\xa6parent\xd9$\xaacheckpoint\x87\xa1v\x04\xa2ts\xd9 20+00:00\xa2id\xd9$"
    b"\xaechannel_values\x86\xa3job\xb4\xa5agent\xa7offline\xc2\xa8hand_off\xc0\xa6status\xc0"
    b"\xb0channel_versions\x8a\xa9__start__\xafbranch:to:tools"
    b"\xadversions_seen\x85\xa9__input__\x80\xa9__start__\x81\xa9__start__\xa6router\x81\xb0branch:to:router"
    b"\xa5tools\x81\xafbranch:to:tools\xb0updated_channels\x92\xa8messages\xa8messages\x91\x92\x00"
    b"\xa8metadata\x83\xa6source\xa4loop\xa4step\xa7parents\x80"
)


def pack(value: Any) -> bytes:
    return SERDE.dumps_typed(value)[1]


def unpack(packed: bytes) -> Any:
    return SERDE.loads_typed(("msgpack", packed))


def compress(value: Any) -> bytes:
    # Small tables: zlib's usual ones take longer to set up than a checkpoint does to compress.
    squeeze = zlib.compressobj(3, wbits=11, memLevel=3, zdict=_COMMON)
    return squeeze.compress(pack(value)) + squeeze.flush()


def decompress(stored: bytes) -> Any:
    return unpack(zlib.decompressobj(zdict=_COMMON).decompress(stored))
