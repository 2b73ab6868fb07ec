"""Check mutated images and videos under a memory and a time cap: `python -m tests.faults.fuzz`.

Each must end in a result. An exception, a crash or a hang is listed, and makes the exit status 1.
"""

import argparse
import random
import resource
import sys
import time
from collections import Counter
from pathlib import Path

from matplotlib import cbook
from PIL import Image

import bonaface
from benchmarks.samples import FORMATS, VIDEO_CODECS, encode_video
from bonaface.batch import Worker
from bonaface.errors import InputError

MEMORY_CAP = 2 * 2**30
TIME_CAP_S = 30
EXTREMES = (b"\0\0\0\0", b"\xff\xff\xff\xff", b"\x7f\xff\xff\xff", b"\x80", b"\0\0\x27\x00", b"\x84\xff\xff")


def mutate(content, dice, pieces=EXTREMES):
    """Make a few changes, most of them near the two ends, where formats keep their structure."""
    content = bytearray(content)
    for _ in range(dice.choice((1, 1, 2, 4, 16))):
        reach = min(dice.choice((32, 256, 2048, len(content))), len(content))
        at = dice.randrange(reach or 1)
        at = at if dice.random() < 0.7 else len(content) - at
        piece, span = dice.choice(pieces), dice.choice((1, 2, 8, 64))
        match dice.choices(("flip", "set", "insert", "drop", "repeat", "cut"), (8, 6, 2, 2, 2, 1))[0]:
            case "flip":
                content[at : at + 1] = [byte ^ 1 << dice.randrange(8) for byte in content[at : at + 1]]
            case "set":
                content[at : at + len(piece)] = piece
            case "insert":
                content[at:at] = piece
            case "drop":
                del content[at : at + span]
            case "repeat":
                content[at:at] = content[at : at + span] * dice.choice((1, 50))
            case "cut":
                del content[at:]
    return bytes(content)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


def judge(kind, content):
    start = time.process_time()
    result = (bonaface.liveness if kind in VIDEO_CODECS else bonaface.check)(content)
    if any("MemoryError" in reason for reason in result.reasons):
        raise MemoryError
    return result.outcome.value, time.process_time() - start


def main(count, seed, keep):
    picture = Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)).crop((90, 90, 442, 378))
    files = {kind: encode(picture) for kind, encode in FORMATS.items()}
    frames = [picture.rotate(step) for step in range(8)]
    files |= {kind: encode_video(frames, kind) for kind in VIDEO_CODECS}
    tally, slowest = Counter(), 0
    with Worker(cap_memory) as worker:
        for number in range(count):
            kind = list(files)[number % len(files)]
            content = mutate(files[kind], random.Random(f"{seed} {number}"))
            try:
                outcome, seconds = worker.call(judge, kind, content, timeout_s=TIME_CAP_S)
                slowest = max(slowest, seconds)
            except InputError as error:
                outcome = "FAULT"
                print(f"{number}.{kind}: {error}", flush=True)
                if keep:
                    (keep / f"{number}.{kind}").write_bytes(content)
            tally["videos" if kind in VIDEO_CODECS else "images", outcome] += 1
    for (what, outcome), total in sorted(tally.items()):
        print(f"{what}, {outcome}: {total}")
    print(f"Slowest: {slowest:.2f} s of CPU time.")
    return any(outcome == "FAULT" for _, outcome in tally)


if __name__ == "__main__":
    from tests.faults import fuzz  # The worker finds functions by their module's name.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Save the files that fail in this folder.")
    sys.exit(fuzz.main(**vars(parser.parse_args())))
