"""Which of this machine's users is calling. Loopback is open to all of them, and only Linux says who."""

import os
import struct
import sys
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from starlette.types import Scope

_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ESTABLISHED = "01"  # In other states, a socket that its program has closed can be listed as root's.


def is_own_user(scope: Scope) -> bool:
    """Whether a loopback request is known to come from the service's own user or root."""
    if sys.platform != "linux":
        return False
    return user_of(scope["client"], scope["server"]) in (0, os.geteuid())


def user_of(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """The id of the user who opened the client's end of a connection."""
    ends = [(ip_address(host), port) for host, port in (client, server)]
    for table in filter(Path.exists, _TABLES):
        for line in table.read_text().splitlines()[1:]:
            _, local, remote, state, _, _, _, user, *_ = line.split()
            if state == _ESTABLISHED and [_end(local), _end(remote)] == ends:
                return int(user)
    return None


def _end(listed: str) -> tuple[IPv4Address | IPv6Address, int]:
    """The kernel lists an address as hexadecimal 32-bit words in the machine's byte order."""
    host, port = listed.split(":")
    words = (int(host[start : start + 8], 16) for start in range(0, len(host), 8))
    address = ip_address(b"".join(struct.pack("=I", word) for word in words))
    return getattr(address, "ipv4_mapped", None) or address, int(port, 16)
