"""The course of a verification. Each step reads it, lets a worker look, and stores it if nobody else has."""

import math
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from bonaface.detectors.findings import findings_that_read
from bonaface.errors import InputError
from bonaface.presentation import prompts
from bonaface.results import Decision, Outcome, Result
from bonaface.server.jobs import Upload
from bonaface.server.service import Service
from bonaface.server.store.database import StoreError
from bonaface.server.store.verifications import ChangedMeanwhileError, NewCase
from bonaface.server.verification_records import TRIES, Attempt, Picture, Try, Verification
from bonaface.server.verifications import analysis
from bonaface.server.verifications.advice import Advice, advice_on

PROMPT_S = 8.0
"""The longest that a prompt waits, the service's own time aside. More is more time to fake the move."""
MAX_LOOKS = 600
MAX_TRY_BYTES = 16 * 2**20
MAX_FRAMES = 800
STILLS = 3

_CONTEXT_FRAMES = 2
_STILL_WITHIN = 8  # Degrees from the first pose.
_CLOCKS_DIFFER_S = 2


class Flow:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._book = service.verifications
        self._screener = service.screener

    async def open(
        self, photo: Upload | None, reference: str | None, subject: str | None, *, keep_photo: bool
    ) -> tuple[Verification, str, list[str]]:
        """Return a new verification, its link's secret, and what is wrong with the photo's quality."""
        now, problems = self._now, []
        ends: dict[str, Any] = {"created_at": now, "expires_at": now + self._service.settings.link_s}
        new = Verification(
            id=secrets.token_hex(16), reference=reference, subject=subject, keep_photo=keep_photo, **ends
        )
        if photo:
            job = partial(analysis.document_quality, self._screener, photo.content)
            problems = list((await self._service.workers.run(job)).problems.values())
            new.photo_from, new.photo_name = "back_end", photo.name
        return new, await run_in_threadpool(self._book.add, new, photo.content if photo else None), problems

    async def take_document(self, it: Verification, photo: Upload) -> tuple[Verification, Advice | None]:
        """The first photo that can be judged stays, so that no try can be made with another."""
        if it.status != "open" or it.photo_from:
            return it, None
        it = await self._count_look(it)
        try:
            quality = await self._service.workers.run(
                partial(analysis.document_quality, self._screener, photo.content)
            )
        except InputError:
            return it, "unreadable"
        if advice := advice_on(quality):
            return it, advice
        it.photo_from, it.photo_name = "applicant", photo.name[-200:]
        return await self._save(it, [Picture("photo", 0, photo.content)]), None

    async def look(
        self, it: Verification, still: bytes, *, start: bool
    ) -> tuple[Verification, Advice | None]:
        """Advise on a still. With `start`, one that will do begins a try, which counts from then on."""
        if it.status != "open" or not it.photo_from or it.current:
            return it, None
        it = await self._count_look(it)
        advice, track = await self._service.workers.run(
            partial(analysis.look, self._screener, still, start=start)
        )
        if track is None:
            return it, advice
        now = self._now
        it.current = Try(series=prompts.draw_series(), track=track, started_at=now, deadline=now + PROMPT_S)
        return await self._save(it, [Picture("still", 0, still)]), None

    async def follow(self, it: Verification, try_number: int, pictures: Sequence[Picture]) -> Verification:
        """Take a try's next frames, and reveal the next prompt if they finish the current one."""
        current, arrived_at = it.current, self._now
        if current is None or current.ended or try_number != it.try_number:
            return it
        if arrived_at > current.deadline:
            current.ended = True
            return await self._save(it)
        # What has arrived before is sent again when its answer was lost.
        new = [each for each in pictures if each.kind == "frame" and each.time_s > current.track.rows[-1][0]]
        if not new:
            return it
        new += [each for each in pictures if each[:2] == ("still", current.wanted_still_s)]
        _check_limits(current, new, arrived_at)
        earlier = await run_in_threadpool(self._book.pictures, it.id, "frame", last=_CONTEXT_FRAMES)
        job = partial(analysis.follow, self._screener, current.track, earlier, new)
        current.track = await self._service.workers.run(job)
        current.deadline += self._now - arrived_at
        advance(current, new, self._now)
        return await self._save(it, new)

    async def settle(self, it: Verification, *, interrupt: bool = False) -> Verification:
        """Judge a try that is over, or that is to be interrupted, and end a link that has run out."""
        while True:
            with suppress(ChangedMeanwhileError):
                if it.current and (interrupt or it.current.ended or self._now > it.current.deadline):
                    it = await self._judge(it, it.current)
                if it.status == "open" and not it.current and self._now >= it.expires_at:
                    it = await self._save(it.model_copy(update={"status": "expired", "result": None}))
                return it
            it = await run_in_threadpool(self._book.get, it.id)

    async def refer(self, it: Verification, still: bytes | None) -> Verification:
        """Send the applicant to an officer, at their own request."""
        if (it := await self.settle(it, interrupt=True)).status != "open":
            return it
        it = await self._count_look(it)
        explain = self._service.queue is not None
        job = partial(
            analysis.refer, self._screener, await self._photo(it), still, explain=explain, subject=it.subject
        )
        it.result, case = await self._service.workers.run(job)
        return await self._finish(it, case)

    async def _judge(self, it: Verification, current: Try) -> Verification:
        """Any try is judged, so that leaving one hides nothing. Only a retake leaves another to come."""
        photo = await self._photo(it)
        stills, frames = [
            await run_in_threadpool(self._book.pictures, it.id, kind) for kind in ("still", "frame")
        ]
        if (await run_in_threadpool(self._book.get, it.id)).version != it.version:
            raise ChangedMeanwhileError
        if not (photo and stills):
            raise StoreError(f"The pictures of the verification {it.id} are missing from the store.")
        explain = self._service.queue is not None
        job = partial(
            analysis.judge,
            self._screener,
            photo,
            current,
            stills + frames,
            explain=explain,
            subject=it.subject,
        )
        try:
            result, case = await self._service.workers.run(job)
        except InputError as error:  # The worker crashed or hung.
            result, case = Result(outcome=Outcome.ERROR, reasons=(str(error),)).to_dict(), None
        it.current, it.result = None, result
        it.judged = [*it.judged, Attempt.model_validate(result)]
        can_be_mended = result["outcome"] in (Outcome.RETAKE, Outcome.ERROR)
        if can_be_mended and _photo_will_do(result) and len(it.judged) < TRIES:
            return await self._save(it)
        return await self._finish(it, case)

    async def _finish(self, it: Verification, case: NewCase | None) -> Verification:
        it.status = "done"
        it = await run_in_threadpool(self._book.save, it, case=case)
        self._service.metrics.count_result("verification", it.result or {})
        return it

    async def _count_look(self, it: Verification) -> Verification:
        """A link must not buy unbounded work."""
        if it.looks >= MAX_LOOKS:
            raise HTTPException(429, "This link has been used too often. Ask for a new one.")
        it.looks += 1
        return await self._save(it)

    async def _photo(self, it: Verification) -> Upload | None:
        stored = await run_in_threadpool(self._book.pictures, it.id, "photo")
        return Upload(it.photo_name, stored[0].content) if stored else None

    async def _save(self, it: Verification, pictures: Sequence[Picture] = ()) -> Verification:
        return await run_in_threadpool(self._book.save, it, pictures)

    @property
    def _now(self) -> float:
        return self._service.database.clock()


def advance(current: Try, new: Sequence[Picture], now: float) -> None:
    """End a try or reveal its next prompt, if the `new` pictures in its track call for that."""
    current.received_bytes += sum(len(each.content) for each in new)
    current.stills += sum(each.kind == "still" for each in new)
    series = current.series
    done, strayed = series.progress(analysis.timeline_of(current.track))
    if strayed or done == len(series.moves):
        current.ended = True
    elif done == len(series.revealed_s):
        current.series = replace(series, revealed_s=(*series.revealed_s, current.track.rows[-1][0]))
        current.deadline = now + PROMPT_S
    current.wanted_still_s = _still_to_ask_for(current)


def _photo_will_do(result: Mapping[str, Any]) -> bool:
    """No further try can mend the document photo."""
    decisions = (result.get(name, {}).get("decision") for name in findings_that_read("photo"))
    return result.get("quality", {}).get("acceptable", True) and Decision.UNDETERMINED not in decisions


def _check_limits(current: Try, new: Sequence[Picture], now: float) -> None:
    too_large = current.received_bytes + sum(len(each.content) for each in new) > MAX_TRY_BYTES
    if too_large or len(current.track.rows) + len(new) > MAX_FRAMES:
        raise HTTPException(413, f"A try may have {MAX_FRAMES} frames and {MAX_TRY_BYTES // 2**20} MB.")
    if max(each.time_s for each in new) > now - current.started_at + _CLOCKS_DIFFER_S:
        raise HTTPException(422, "A frame has arrived before the time at which it claims to have been taken.")


def _still_to_ask_for(current: Try) -> float | None:
    """A recent frame with the head back at rest: one after the first move, and one after the third."""
    revealed_s, (first, *rows) = current.series.revealed_s, current.track.rows
    moves = 2 * current.stills - 1
    if current.stills >= STILLS or len(revealed_s) <= moves:
        return None
    since_s = max(revealed_s[moves], current.wanted_still_s or 0)
    recent = [(math.dist(row[1:3], first[1:3]), row[0]) for row in rows[-4:] if row[0] > since_s]
    return min((each for each in recent if each[0] <= _STILL_WITHIN), default=(0, None))[1]
