"""A verification without its models, for tests of its course and its store.

A picture is one word: a frame names a move or `rest`, and the first still names its outcome.
"""

import time
from urllib.parse import urlsplit

from bonaface.errors import InputError
from bonaface.presentation.prompts import Move
from bonaface.results import Quality
from bonaface.server.jobs import Upload
from bonaface.server.store.verifications import NewCase
from bonaface.server.verification_records import Track
from bonaface.server.verifications.analysis import timeline_of

POSES = dict(zip(Move, [(30, 0, 0), (-30, 0, 0), (0, 30, 0), (0, -30, 0), (0, 0, 0.4)], strict=True))
EXPLANATION = {"pictures": {}, "measures": {}}


def _row(time_s, word):
    yaw, pitch, mouth = POSES.get(word.decode(), (0, 0, 0))
    return time_s, yaw, pitch, 0.3, mouth


class StandInWorkers:
    """Answers a job of `verifications.analysis` with the method of the same name."""

    count, jobs = 1, 0

    def check_room(self):
        pass

    async def run(self, job, **_):
        return getattr(self, job.func.__name__)(*job.args[1:], **job.keywords)

    def document_quality(self, photo):
        if photo == b"<unreadable>":
            raise InputError("This is not a photo.")
        problems = {"inter_eye_distance": "Too small."} if photo == b"<small>" else {}
        return Quality(not problems, {"inter_eye_distance": 1}, problems)

    def look(self, still, *, start):
        if still == b"<dark>":
            return "more_light", None
        return None, Track(face=[], rows=[_row(0, b"rest")]) if start else None

    def follow(self, track, earlier, new):
        rows = [_row(each.time_s, each.content) for each in new if each.kind == "frame"]
        return track.model_copy(update={"rows": track.rows + rows})

    def judge(self, photo, current, pictures, *, explain, subject):
        outcome = pictures[0].content.decode().strip("<>")
        followed = current.series.progress(timeline_of(current.track)).done == len(current.series.moves)
        if outcome == "pass" and (not followed or photo.content == b"<small>"):
            outcome = "retake"
        result = {
            "outcome": outcome,
            "reasons": ["<accusation>"] if outcome == "review" else [],
            "subject": subject,
            "notes": ["<accusation>"],
            "candidates": [{"subject": "<accusation>", "similarity": 0.9}],
            "quality": {"acceptable": photo.content != b"<small>"},
            "cues": {"challenge": {"decision": "bona_fide" if followed else "undetermined"}},
        }
        uploads = {"photo": photo, "live": Upload("capture.jpg", pictures[0].content)}
        return result, NewCase(uploads, EXPLANATION) if explain and outcome == "review" else None

    def refer(self, photo, still, *, explain, subject):
        return {"outcome": "review", "reasons": []}, NewCase({}, EXPLANATION) if explain else None


class Applicant:
    """Calls the routes as the page does. `send(path, **options)` posts, and `wait` lets time pass."""

    def __init__(self, send, url, wait=time.sleep):
        self._send, self._wait, self.path = send, wait, urlsplit(url).path
        self.answers, self.ms = [], 0

    def post(self, route, **options):
        response = self._send(f"{self.path}/{route}", **options)
        assert response.status_code == 200, response.text
        self.answers.append(response.json())
        return self.answers[-1]

    def start(self, deserves="pass"):
        self.ms = 0
        return self.post("look?start=true", files={"still": f"<{deserves}>".encode()})

    def frames(self, move):
        self._wait(0.35)
        times = [self.ms + later for later in (10, 130, 250)]
        self.ms = times[-1]
        words = (move, move, "rest")
        return [("frame", (str(ms), word.encode())) for ms, word in zip(times, words, strict=True)]

    def make(self, move, step):
        return self.post(f"frames?try_number={step['try_number']}", files=self.frames(move))

    def perform(self, deserves="pass", *, obediently=True):
        """Make one whole try."""
        step = self.start(deserves)
        while step["step"] == "prompt":
            wrong = next(move for move in Move if move != step["prompt"])
            step = self.make(step["prompt"] if obediently else wrong, step)
        return self.post("resume")
