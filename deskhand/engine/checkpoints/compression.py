"""A checkpoint's record as bytes."""

import zlib
from typing import Any

from deskhand.serde.packing import pack, unpack

# What nearly every record holds, which halves its size. It is part of the format: never change it.
_COMMON = (
    b"\xbdcounters_since_delta_snapshot\xae__pregel_tasks\xafbranch:to:model\xad__interrupt__"
    b"\xaafront_desk\xa9analytics\xb2branch:to:approval\xa5input\xa5human\x82\xa7content\xa2id"
    b"\x85\xa2ns\xa0\xa6parent\xd9$\xaacheckpoint\x86\xa1v\x04\xa2ts\xd9 20+00:00\xa2id\xd9$"
    b"\xb0channel_versions\x8a\xa9__start__\xafbranch:to:tools\xa5agent\xa8hand_off"
    b"\xadversions_seen\x85\xa9__input__\x80\xa9__start__\x81\xa9__start__\xa6router\x81\xb0branch:to:router"
    b"\xa5tools\x81\xafbranch:to:tools\xb0updated_channels\x92\xa6values\x83\xa8messages\x92\xa8messages\x91\x92\x00"
    b"\xa8metadata\x84\xa6source\xa4loop\xa4step\xa7parents\x80\xa6job_id\xb4"
)


def compress(record: dict[str, Any]) -> bytes:
    # Small tables: zlib's usual ones take longer to set up than a record does to compress.
    compressor = zlib.compressobj(3, wbits=11, memLevel=3, zdict=_COMMON)
    return compressor.compress(pack(record)) + compressor.flush()


def decompress(stored: bytes) -> dict[str, Any]:
    record: dict[str, Any] = unpack(zlib.decompressobj(zdict=_COMMON).decompress(stored))
    return record
