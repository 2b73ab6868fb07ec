"""The journal of a result file: all that a later run needs in order to recall a result.

Version 2 is a line of JSON with the run's settings, then entries. An entry is a CRC-32, a length, its input's
key and fingerprint, and a JSON object. The objects of a block of entries are one deflate stream, flushed
after each. So each is whole on disk, and yet costs little more than its numbers. An object's decimals may be
set apart, as `compact` does.

Version 1 is JSON Lines: the settings, then `["sources", names]` and `[key, result]`.
"""

import json
import os
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any, BinaryIO, NamedTuple

FORMAT_VERSION = 2
KEY_BYTES = 8
FINGERPRINT_BYTES = 12
MAX_ENTRY_BYTES = 2**24
OPENING = b'{"format_version": '

_CHECKSUM = struct.Struct("<I")
_HEAD = struct.Struct(f"<I{KEY_BYTES}s{FINGERPRINT_BYTES}s")
_STARTS_BLOCK = 2**31
"""A flag in the length."""
_BLOCK_ENTRIES = 128
_FLUSH_MARK = b"\0\0\xff\xff"
"""How every flush ends, so it is not stored."""
_NO_KEY = bytes(KEY_BYTES)
_DECIMALS = re.compile(rb"\.(\d+)")
_DAMAGE = (ValueError, TypeError, RecursionError, struct.error, zlib.error)


class Entry(NamedTuple):
    key: bytes
    fingerprint: bytes
    content: bytes
    """A result, as JSON."""
    block: int
    """Where its block starts in the journal."""
    number: int
    """Its place in that block."""


def compact(content: bytes) -> bytes:
    """Move the decimals of JSON to its end, two to a byte. What is left repeats from result to result."""
    parts = _DECIMALS.split(content)
    digits = b"a".join(parts[1::2]).decode()
    return b"\0".join(parts[::2]) + b"\1" + bytes.fromhex(digits + "a" * (len(digits) % 2))


def _expanded(entry: bytes) -> bytes:
    text, _, digits = entry.partition(b"\1")
    first, *rest = text.split(b"\0")
    return first + b"".join(map(b".%b%b".__mod__, zip(digits.hex().encode().split(b"a"), rest, strict=False)))


class Journal:
    """An open journal. `settings` is None if it is empty, or cut off within its first line."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.settings: dict[str, Any] | None = None
        with suppress(*_DAMAGE):
            if (line := file.readline(MAX_ENTRY_BYTES)).endswith(b"\n"):
                self.settings = dict(json.loads(line))
        self._start = self._end = file.tell()
        self._deflate = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        self._written = 0
        self._block = lru_cache(64)(self._read_block)
        self.sources: list[str] = []
        """What the last run was asked to work on. Known once `results` has been read through."""

    def start(self, settings: dict[str, Any]) -> None:
        """Forget everything, and begin anew."""
        self.settings = {"format_version": FORMAT_VERSION, **settings}
        self._file.truncate(self._file.seek(0))
        self._start = self._end = self._file.write(json.dumps(self.settings).encode() + b"\n")
        self._file.flush()

    def results(self) -> Iterator[Entry]:
        """Each result, oldest first, up to the first entry that is cut off or damaged.

        Version 1 gives none: it knew files by size and time of change, which other content may share.
        """
        if self.settings and self.settings.get("format_version") == 1:
            self._file.seek(self._start)
            for line in iter(lambda: self._file.readline(MAX_ENTRY_BYTES), b""):
                if line.startswith(b'["sources", ['):
                    with suppress(*_DAMAGE):
                        self.sources = list(map(str, json.loads(line)[1]))
            return
        for entry in self._entries(self._start):
            self._end = self._file.tell()
            if entry.key == _NO_KEY:
                self.sources = json.loads(entry.content)
            else:
                yield entry

    def result_at(self, block: int, number: int) -> dict[str, Any]:
        return dict(json.loads(self._block(block)[number]))

    def add_sources(self, sources: list[str]) -> None:
        self.sources = sources
        self.add(_NO_KEY, b"", json.dumps(sources).encode())

    def add(self, key: bytes, fingerprint: bytes, content: bytes) -> None:
        """Append an entry, after the last sound one that `results` found."""
        if not self._written:
            self._file.truncate(self._end)
        if starts_block := self._written % _BLOCK_ENTRIES == 0:
            self._deflate = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        packed = (self._deflate.compress(content) + self._deflate.flush(zlib.Z_SYNC_FLUSH))[
            : -len(_FLUSH_MARK)
        ]
        entry = _HEAD.pack(len(packed) + starts_block * _STARTS_BLOCK, key, fingerprint) + packed
        self._file.seek(self._end)  # A result may have been recalled since.
        self._end += self._file.write(_CHECKSUM.pack(zlib.crc32(entry)) + entry)
        self._file.flush()
        self._written += 1

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def _read_block(self, start: int) -> list[bytes]:
        entries = islice(self._entries(start), _BLOCK_ENTRIES)
        return [entry.content for entry in takewhile(lambda entry: entry.block == start, entries)]

    def _entries(self, start: int) -> Iterator[Entry]:
        block, number, inflate = self._file.seek(start), 0, zlib.decompressobj(-zlib.MAX_WBITS)
        with suppress(*_DAMAGE):
            while True:
                place = self._file.tell()
                (checksum,) = _CHECKSUM.unpack(self._file.read(_CHECKSUM.size))
                length, key, fingerprint = _HEAD.unpack(head := self._file.read(_HEAD.size))
                packed = self._file.read(min(length % _STARTS_BLOCK, MAX_ENTRY_BYTES))
                if zlib.crc32(head + packed) != checksum:
                    return
                if length >= _STARTS_BLOCK:
                    block, number, inflate = place, 0, zlib.decompressobj(-zlib.MAX_WBITS)
                content = _expanded(inflate.decompress(packed + _FLUSH_MARK, MAX_ENTRY_BYTES))
                yield Entry(key, fingerprint, content, block, number)
                number += 1
