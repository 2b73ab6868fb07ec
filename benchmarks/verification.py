"""How long a verification takes, on real footage: `python -m benchmarks.verification`.

Each person follows five prompts, drawn from the moves in their footage. The page and its link are simulated.
The workers' functions are the real ones, and their CPU time passes as it would on one core.
"""

import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import DATA
from benchmarks.footage import FRAME_RATE, REACTION_S, Footage, as_frame, as_still
from bonaface import Screener
from bonaface.presentation.prompts import LENGTH, Move, Series
from bonaface.server.jobs import Upload
from bonaface.server.verification_records import Picture, Try
from bonaface.server.verifications import analysis
from bonaface.server.verifications.flow import PROMPT_S, advance

VIDEOS = [*sorted(DATA.glob("phones/bona_fide/*_video.*")), *sorted(DATA.glob("videos/bona_fide/*.MOV"))]
LINKS = {"4 Mbit/s": (4_000_000, 0.05), "400 kbit/s": (400_000, 0.1)}
"""The uplink's bits a second, and its round trip in seconds."""
SCREENER = Screener()


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    started = time.process_time()
    return function(SCREENER, *arguments, **options), time.process_time() - started


def perform(
    footage: Footage, moves: list[Move], bits_per_s: int, round_trip_s: float
) -> tuple[Try, list[Picture], float]:
    """Return the try, its pictures, and the seconds from the first prompt until the page knows it is over."""
    pictures = [Picture("still", 0, as_still(footage.rest))]
    (_, track), _ = timed(analysis.look, pictures[0].content, start=True)
    current = Try(series=Series(tuple(moves)), track=track, started_at=0, deadline=PROMPT_S)
    film, frames, shown = [], [], 0
    now, next_frame_s, interval_s = 0.0, 0.001, 0.15

    def seen_at(time_s: float) -> Any:
        number = int(time_s * FRAME_RATE)
        return film[number] if number < len(film) else footage.rest

    while not current.ended and now < current.deadline:
        if shown < len(current.series.revealed_s):  # A move that is under way is finished first.
            film += [footage.rest] * (round((now + REACTION_S) * FRAME_RATE) - len(film))
            film += footage.moves[moves[shown]]
            shown += 1
        times_s: list[float] = []
        while len(times_s) < 3 or next_frame_s < now:
            times_s.append(next_frame_s)
            next_frame_s += interval_s
        taken = [Picture("frame", each, as_frame(seen_at(each))) for each in times_s]
        wanted_s = current.wanted_still_s
        new = taken + ([Picture("still", wanted_s, as_still(seen_at(wanted_s)))] if wanted_s else [])
        current.track, working_s = timed(analysis.follow, current.track, frames[-2:], new)
        sending_s = (1000 + sum(len(each.content) + 150 for each in new)) * 8.3 / bits_per_s  # With headers.
        request_s = sending_s + working_s + round_trip_s
        now, interval_s = max(now, times_s[-1]) + request_s, min(max(request_s / 3, 0.1), 0.25)
        advance(current, new, now)
        frames += taken
        pictures += new
    return current, pictures, now


def document_of(video: Path, footage: Footage) -> Upload:
    """The person's selfie. For those who have none, only the time to the verdict means anything."""
    selfie = video.with_name(video.stem.replace("video", "selfie") + ".jpg")
    return Upload("", selfie.read_bytes() if selfie.exists() else as_still(footage.rest))


if __name__ == "__main__":
    draw, durations_s = random.Random(0), {link: [] for link in LINKS}
    print("| Footage | Link | Prompts, s | Verdict, s | Challenge |\n|---|---|--:|--:|---|")
    for video in VIDEOS:
        footage = Footage.of(video)
        moves = [Move(draw.choice(list(footage.moves))) for _ in range(LENGTH)]
        for link, speed in LINKS.items():
            current, pictures, duration_s = perform(footage, moves, *speed)
            judge = partial(
                timed, analysis.judge, document_of(video, footage), current, pictures, explain=True
            )
            if not any(durations_s.values()):
                judge()  # Loads the models.
            (result, _), verdict_s = judge()
            durations_s[link].append(duration_s)
            decision = result["cues"]["challenge"]["decision"]
            print(f"| {video.name} | {link} | {duration_s:.1f} | {verdict_s + speed[1]:.1f} | {decision} |")
    for link, each in durations_s.items():
        print(f"\nMedian of the prompts at {link}: {median(each):.1f} s")
