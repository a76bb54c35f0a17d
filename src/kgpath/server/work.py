"""Running a request's work beside the event loop."""

import asyncio
import json
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import pandas as pd
from starlette.responses import JSONResponse, Response

from kgpath.io.export import records
from kgpath.parallel.threads import limited_to, thread_count
from kgpath.support.messages import collected_notices

NOTICES = "Kgpath-Notices"
"""The header that holds a JSON list of what the command would say on standard error."""

_NOTICES_SENT = 5  # proxies refuse long headers
_NOTICE_LENGTH = 300  # characters

_LISTS_KEPT = 32
"""Lists of a whole graph that stay in memory."""

_GAP = " ... "

Result = TypeVar("Result")


class Threads:
    """A thread for each core answers questions. Lists of a whole graph take minutes, so they have one of their own."""

    def __init__(self) -> None:
        self._quick = ThreadPoolExecutor(thread_count())
        self._slow = ThreadPoolExecutor(1)

    async def result(self, work: Callable[[], Result]) -> Result:
        """What `work` returns. Its notices are dropped."""

        def alone() -> Result:
            with limited_to(1), collected_notices():
                return work()

        return await asyncio.get_running_loop().run_in_executor(self._quick, alone)

    async def answer(self, work: Callable[[], Any]) -> Response:
        """A table becomes a list of its rows."""
        return await self.result(partial(_response, work))

    def slow_answer(self, work: Callable[[], Any]) -> asyncio.Future[Response]:
        """The same for a list of a whole graph. It is made whether or not anyone waits for it."""
        return asyncio.get_running_loop().run_in_executor(self._slow, _response, work)


class Lists:
    """The lists of one run that were asked for last."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._lists: OrderedDict[Hashable, asyncio.Future[Response]] = OrderedDict()

    async def listed(self, key: Hashable, work: Callable[[], Any]) -> Response:
        """It is made once, however many ask for it."""
        if key not in self._lists or (self._lists[key].done() and self._lists[key].exception()):
            self._lists[key] = self._threads.slow_answer(work)
        self._lists.move_to_end(key)
        future = self._lists[key]
        if len(self._lists) > _LISTS_KEPT:
            self._lists.popitem(last=False)
        made = await asyncio.shield(future)
        return Response(made.body, headers=made.headers)


def shortened(message: str, length: int) -> str:
    """At most `length` characters that UTF-8 can hold. The middle goes, since the remedy is at the end."""
    message = message.encode(errors="backslashreplace").decode()
    kept = (length - len(_GAP)) // 2
    return message if len(message) <= length else message[:kept] + _GAP + message[-kept:]


def _response(work: Callable[[], Any]) -> Response:
    with collected_notices() as notices:
        content = work()
    if isinstance(content, pd.DataFrame):
        content = records(content)
    headers = {}
    if notices:
        headers[NOTICES] = json.dumps([shortened(text, _NOTICE_LENGTH) for text in notices[:_NOTICES_SENT]])
    return JSONResponse(content, headers=headers)
