"""Text that is safe to show on a terminal."""

import sys


def printable(text: str) -> str:
    """Escape what could steer the terminal, forge a line or break its encoding, as a file's name might."""
    if text.isascii() and text.isprintable():
        return text
    plain = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, "backslashreplace").decode(encoding)
