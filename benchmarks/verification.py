"""How long a verification takes, on real footage: `python -m benchmarks.verification`.

Each person follows five prompts, drawn from the moves in their footage. The page and its link are simulated.
The workers' functions are the real ones, and their CPU time passes as it would on one core.
"""

import random
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import DATA
from benchmarks.footage import FRAME_RATE, REACTION_S, Footage, as_frame, as_still
from bonaface import Screener
from bonaface.presentation.prompts import LENGTH, Move, Series
from bonaface.server.jobs import Upload
from bonaface.server.verifications import analysis
from bonaface.server.verifications.flow import PROMPT_S, advance
from bonaface.server.verifications.records import Picture, Try

VIDEOS = [*sorted(DATA.glob("phones/bona_fide/*_video.*")), *sorted(DATA.glob("videos/bona_fide/*.MOV"))]
BYTES_PER_S, ROUND_TRIP_S = 400_000 / 8 * 0.96, 0.1  # Less the headers of TCP and IP.
FRAME_INTERVAL_S = 0.2  # Where the page settles on this link.
SCREENER = Screener()


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    started = time.process_time()
    return function(SCREENER, *arguments, **options), time.process_time() - started


def perform(footage: Footage, moves: list[Move]) -> tuple[Try, list[Picture], float]:
    """Return the try, its pictures, and the seconds from the first prompt until the page knows it is over."""
    pictures = [Picture("still", 0, as_still(footage.rest))]
    (_, track), _ = timed(analysis.look, pictures[0].content, start=True)
    current = Try(series=Series(tuple(moves)), track=track, started_at=0, deadline=PROMPT_S)
    film, frames, shown, now = [], [], 0, 0.0

    def seen_at(time_s: float) -> Any:
        number = int(time_s * FRAME_RATE)
        return film[number] if number < len(film) else footage.rest

    while not current.ended and now < current.deadline:
        if shown < len(current.series.revealed_s):  # A move that is under way is finished first.
            film += [footage.rest] * (round((now + REACTION_S) * FRAME_RATE) - len(film))
            film += footage.moves[moves[shown]]
            shown += 1
        numbers = range(len(frames) + 1, max(len(frames) + 3, int(now / FRAME_INTERVAL_S)) + 1)
        times_s = [number * FRAME_INTERVAL_S for number in numbers]
        taken = [Picture("frame", each, as_frame(seen_at(each))) for each in times_s]
        wanted_s = current.wanted_still_s
        new = taken + ([Picture("still", wanted_s, as_still(seen_at(wanted_s)))] if wanted_s else [])
        current.track, working_s = timed(analysis.follow, current.track, frames[-2:], new)
        sending_s = (1000 + sum(len(each.content) + 150 for each in new)) / BYTES_PER_S
        now = max(now, times_s[-1]) + sending_s + working_s + ROUND_TRIP_S
        advance(current, new, now)
        frames += taken
        pictures += new
    return current, pictures, now


def document_of(video: Path, footage: Footage) -> Upload:
    """The person's selfie. For those who have none, only the time to the verdict means anything."""
    selfie = video.with_name(video.stem.replace("video", "selfie") + ".jpg")
    return Upload("", selfie.read_bytes() if selfie.exists() else as_still(footage.rest))


if __name__ == "__main__":
    draw, durations_s = random.Random(0), []
    print("| Footage | Prompts, s | Verdict, s | Stills | Challenge | Outcome |\n|---|--:|--:|--:|---|---|")
    for video in VIDEOS:
        footage = Footage.of(video)
        moves = [Move(draw.choice(list(footage.moves))) for _ in range(LENGTH)]
        current, pictures, duration_s = perform(footage, moves)
        for _ in range(1 if durations_s else 2):  # The first call loads the models.
            (result, _), verdict_s = timed(
                analysis.judge, document_of(video, footage), current, pictures, explain=True
            )
        durations_s.append(duration_s)
        cells = video.name, f"{duration_s:.1f}", f"{verdict_s + ROUND_TRIP_S:.2f}", str(current.stills)
        print(f"| {' | '.join((*cells, result['cues']['challenge']['decision'], result['outcome']))} |")
    print(f"\nMedian of the prompts: {median(durations_s):.1f} s")
