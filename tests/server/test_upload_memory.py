import asyncio

import pytest

from bonaface.server.upload_memory import UploadMemory
from bonaface.server.workers import OverloadedError


async def hold(memory, size, *, then_wait_s=0, meanwhile=None):
    async def body():
        yield bytes(size)
        await asyncio.sleep(then_wait_s)

    with memory.holding(body()) as chunks:
        held = sum([len(chunk) async for chunk in chunks])
        return held + (await hold(memory, meanwhile) if meanwhile else 0)


def test_uploads_share_one_budget_of_memory():
    memory = UploadMemory(1000)
    with pytest.raises(OverloadedError):
        asyncio.run(hold(memory, 600, meanwhile=401))
    assert asyncio.run(hold(memory, 600, meanwhile=400)) == 1000


def test_trickling_uploads_give_way_to_a_prompt_one():
    async def scene():
        memory = UploadMemory(1000)
        slow = [asyncio.create_task(hold(memory, 100, then_wait_s=0.2)) for _ in range(10)]
        await asyncio.sleep(0.01)
        prompt = await hold(memory, 150)
        return prompt, await asyncio.gather(*slow, return_exceptions=True), await hold(memory, 1000)

    prompt, slow, afterwards = asyncio.run(scene())
    assert (prompt, slow.count(100), afterwards) == (150, 8, 1000)
    assert sum(isinstance(each, OverloadedError) for each in slow) == 2
