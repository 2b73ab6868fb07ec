"""The `bonaface` program."""

import gc
import sys
from contextlib import ExitStack


def main() -> None:
    words = sys.argv[1:]
    with ExitStack() as stack:
        stack.callback(gc.freeze)  # Python would otherwise walk through every object as it exits.
        if {"check", "compare", "liveness"} & {*words[:1]} and {"--help", "--cluster"}.isdisjoint(words):
            from bonaface.batch.process import head_start

            stack.enter_context(head_start(words[0]))
        from bonaface import cli

        cli.main()


if __name__ == "__main__":
    main()
