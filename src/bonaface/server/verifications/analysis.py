"""What a worker process does for a verification. It keeps nothing between calls, so any worker will do."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from io import BytesIO
from itertools import groupby
from typing import Any

import numpy as np

from bonaface.arrays import Pixels
from bonaface.errors import TooLargeError
from bonaface.face import Portrait, find_portrait
from bonaface.face.matcher import load_matcher
from bonaface.media import read_photo
from bonaface.media.video import Frame
from bonaface.presentation.clip import Clip, Timeline
from bonaface.presentation.face_tracker import Follower
from bonaface.presentation.motion import SwingMeter
from bonaface.results import Outcome, Quality, Result
from bonaface.screening.capture import examine_capture
from bonaface.screening.case import Case
from bonaface.screening.document import examine_document
from bonaface.screening.screener import Screener
from bonaface.server.jobs import Upload, explanation_of
from bonaface.server.store.verifications import NewCase
from bonaface.server.verification_records import Picture, Track, Try
from bonaface.server.verifications.advice import Advice, advice_on, advice_on_pose

_LONGEST_SIDE = 1280
# Degrees from the first pose, up to which a frame is compared with the first still, and a still is judged.
_COMPARABLE, _AT_REST = 25, 15
_COMPARE_EVERY_S, _LONGEST_UNCHECKED_S = 0.5, 4
_COMPANY = "The camera showed more than one face."
_ASKED = "The applicant asked for an officer, and has not shown by the prompts that they were present."

type Verdict = tuple[dict[str, Any], NewCase | None]
"""A result as JSON types and, if it is `review`, what its case holds."""


def document_quality(screener: Screener, photo: bytes) -> Quality:
    """As the check will find it. No detector runs."""
    return examine_document(Case(screener.profile, {}), photo).quality


def look(screener: Screener, still: bytes, *, start: bool) -> tuple[Advice | None, Track | None]:
    """Say what to change before a try. If nothing, and the try is to `start`, also begin its track."""
    if not (portrait := find_portrait(_pixels(still))):
        return "no_face", None
    rows = [Timeline.row(0, portrait)]
    capture = examine_capture(Case(screener.profile, {}), Clip(Timeline(*np.array(rows).T), (portrait,)))
    advice = advice_on(capture.quality) or advice_on_pose(portrait)
    if advice or not start:
        return advice, None
    face = load_matcher(screener.profile.matcher).embed(portrait)
    return None, Track(face=face.tolist(), rows=rows)


def follow(screener: Screener, track: Track, earlier: Sequence[Picture], new: Sequence[Picture]) -> Track:
    """Add the `new` frames to a track. The `earlier` ones just before them give the motion its start."""
    for still in (each for each in new if each.kind == "still"):
        _pixels(still.content)  # One that cannot be read is refused now, not when the try is judged.
    follower, meter, known_until_s = Follower(), SwingMeter(), track.rows[-1][0]
    looks: list[tuple[float, float, Portrait]] = []
    for kind, time_s, content in (*earlier, *new):
        face = follower.find(Frame(time_s, partial(_pixels, content))) if kind == "frame" else None
        if face:
            meter.add(time_s, face.portrait)
        if kind != "frame" or time_s <= known_until_s:
            continue
        if face and (turned := _turned(track, face.portrait)) <= _COMPARABLE:
            if not face.is_whole:
                face = None  # It could be anybody's.
            elif time_s >= track.compared_at_s[-1] + _COMPARE_EVERY_S:
                looks.append((turned, time_s, face.portrait))
        track.rows.append(Timeline.row(time_s, face.portrait if face else None))
    track.swings += [swing for swing in meter.swings if swing.time_s > known_until_s]
    track.with_company += follower.sees_company
    # The most turned look of each stretch, since whoever makes the moves must be whom the stills show.
    for _, stretch in groupby(looks, key=lambda each: (each[1] - looks[0][1]) // _COMPARE_EVERY_S):
        _, time_s, portrait = max(stretch, key=lambda each: each[0])
        track.unlike += not _is_alike(screener, track, portrait)
        track.compared_at_s.append(time_s)
    return track


def judge(
    screener: Screener,
    photo: Upload,
    current: Try,
    pictures: Sequence[Picture],
    *,
    explain: bool,
    subject: str | None = None,
) -> Verdict:
    """Judge a try, however far it got, by its stills, its track and the document photo."""
    track = current.track
    stills = [each.content for each in pictures if each.kind == "still"]
    found = filter(None, (find_portrait(_pixels(still)) for still in stills))
    clip = Clip(
        timeline_of(track),
        tuple(portrait for portrait in found if _turned(track, portrait) <= _AT_REST),
        tuple(track.swings),
        _is_one_person(track),
        doubts=(_COMPANY,) if track.with_company > 2 else (),
    )
    result = screener.check(photo.content, clip, challenge=current.series, subject=subject, explain=explain)
    if not (explain and result.outcome is Outcome.REVIEW):
        return result.to_dict(), None
    uploads = {"photo": photo, "live": Upload("capture.jpg", stills[0])}
    case = NewCase(uploads, explanation_of(result, uploads, screener))
    if frames := [each for each in pictures if each.kind == "frame"]:
        uploads["recording"] = Upload("capture.webm", _recording(frames))
    return result.to_dict(), case


def refer(
    screener: Screener,
    photo: Upload | None,
    still: bytes | None,
    *,
    explain: bool,
    subject: str | None = None,
) -> Verdict:
    """Judge what there is of an applicant who asks for an officer. The outcome is always `review`."""
    uploads = {"photo": photo} if photo else {}
    if still:
        _pixels(still)
        uploads["live"] = Upload("capture.jpg", still)
    result = Result(outcome=Outcome.REVIEW, reasons=())
    if photo:
        result = screener.check(photo.content, still, subject=subject, explain=explain)
    result = replace(result, outcome=Outcome.REVIEW, reasons=(_ASKED, *result.reasons))
    return result.to_dict(), NewCase(uploads, explanation_of(result, uploads, screener)) if explain else None


def timeline_of(track: Track) -> Timeline:
    return Timeline(*np.array(track.rows).T)


def _pixels(content: bytes) -> Pixels:
    photo = read_photo(content, reduction=None)
    if max(photo.pixels.shape) * photo.reduction > _LONGEST_SIDE:
        raise TooLargeError(f"A picture from the camera may have {_LONGEST_SIDE} pixels a side.")
    return photo.pixels


def _turned(track: Track, portrait: Portrait) -> float:
    return math.dist(portrait.pose[:2], track.rows[0][1:3])


def _is_one_person(track: Track) -> bool | None:
    """One odd look may be a blur or a hand. None means that the face went unchecked for too long."""
    if track.unlike > 1:
        return False
    return bool(np.diff([*track.compared_at_s, track.rows[-1][0]]).max() <= _LONGEST_UNCHECKED_S) or None


def _is_alike(screener: Screener, track: Track, portrait: Portrait) -> bool:
    matcher = load_matcher(screener.profile.matcher)
    return bool(matcher.embed(portrait) @ track.face >= matcher.threshold_in(screener.profile))


def _recording(frames: Sequence[Picture]) -> bytes:
    """The frames as a video that an officer's browser plays."""
    import av

    file, tick = BytesIO(), Fraction(1, 1000)
    with av.open(file, "w", format="webm") as container:
        stream = container.add_stream("libvpx", options={"deadline": "realtime", "cpu-used": "8"})
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = _pixels(frames[0].content).shape[:2]
        encoder.bit_rate, encoder.time_base = 600_000, tick
        for each in frames:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(_pixels(each.content)), format="rgb24")
            frame.pts, frame.time_base = round(each.time_s / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()
