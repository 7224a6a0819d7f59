"""The log that dm-log-writes keeps of a disk's writes.

A write enters it only when a flush has covered it, or if it was sent with FUA. So each prefix of
the log is a state in which a power cut could have left the disk.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

# From the kernel's drivers/md/dm-log-writes.c. Each of the two has a sector to itself.
_SUPERBLOCK = struct.Struct("<QQQI")  # magic, version, entries, sector size
_ENTRY = struct.Struct("<QQQQ")  # first sector, sectors, flags, length of a mark
_MAGIC = 0x6A736677736872
_DISCARD, _MARK = 4, 8


@dataclass(frozen=True)
class Entry:
    offset: int
    data: bytes  # empty for a flush and for a mark
    mark: str | None


def entries_in(log: BinaryIO) -> Iterator[Entry]:
    magic, version, count, sector_size = _SUPERBLOCK.unpack(log.read(_SUPERBLOCK.size))
    if (magic, version) != (_MAGIC, 1):
        raise ValueError("this is not a log of dm-log-writes, version 1")
    log.seek(sector_size)
    for _ in range(count):
        head = log.read(sector_size)
        sector, sectors, flags, mark_length = _ENTRY.unpack_from(head)
        length = sectors * sector_size
        data = bytes(length) if flags & _DISCARD else log.read(length)
        mark = head[_ENTRY.size :][:mark_length].decode() if flags & _MARK else None
        yield Entry(sector * sector_size, data, mark)
