import asyncio
import time
from contextlib import closing
from functools import partial

import pytest

from bonaface.server import workers
from bonaface.server.workers import OverloadedError, Workers


@pytest.fixture(scope="module")
def pool():
    with closing(Workers(1, int, backlog=1)) as started:
        started.start()
        yield started


def run_together(pool, *jobs, abandoned=False):
    async def has_left():
        return abandoned

    async def together():
        runs = (pool.run(job, timeout_s=30, abandoned=has_left) for job in jobs)
        return await asyncio.gather(*runs, return_exceptions=True)

    return [type(answer) for answer in asyncio.run(together())]


def test_the_line_is_bounded(pool):
    assert run_together(pool, int, str, int) == [int, str, OverloadedError]
    assert pool.jobs == 0


@pytest.mark.parametrize(("patience_s", "abandoned"), [(0, False), (60, True)])
def test_a_job_is_dropped_when_it_waits_too_long_or_for_nobody(pool, monkeypatch, patience_s, abandoned):
    monkeypatch.setattr(workers, "MAX_WAIT_S", patience_s)
    answers = run_together(pool, partial(time.sleep, 0.9), int, abandoned=abandoned)
    assert answers == [type(None), OverloadedError]
