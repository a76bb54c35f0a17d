"""Running a request's work beside the event loop, and wording what comes of it."""

import asyncio
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import pandas as pd
from starlette.responses import JSONResponse, Response

from kgpath.io.export import records
from kgpath.parallel.threads import limited_to, thread_count
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices

NOTICES = "Kgpath-Notices"
"""The header that holds a JSON list of what the command would say on standard error."""

_NOTICES_SENT = 5
_NOTICE_LENGTH = 300  # characters
_HEADER_BYTES = 3000
"""By default nginx fails an answer whose headers together have over 4,096. JSON takes six for a Chinese letter."""

_ERROR_LENGTH = 1000
"""A message may quote the request. This leaves room for five suggested names that are long IRIs."""

_GAP = " ... "

FAULT = "kgpath has a fault. Its output on the server says where."

Result = TypeVar("Result")


class BusyError(InputError):
    """Other work is in the way."""


class StoppedError(InputError):
    """The work will not be finished, though the same request may succeed later."""

    def __init__(self, message: str = "The server is stopping. Ask again once it is back.") -> None:
        super().__init__(message)


class Answer(NamedTuple):
    """What JSON can hold, and what a command would say on standard error beside it."""

    content: Any
    notices: list[str]

    @classmethod
    def of(cls, work: Callable[[], Any]) -> "Answer":
        """A table becomes a list of its rows."""
        with collected_notices() as notices:
            content = work()
        if isinstance(content, pd.DataFrame):
            content = records(content)
        return cls(content, brief(notices))

    def response(self) -> Response:
        notices = self.notices
        while len(json.dumps(notices)) > _HEADER_BYTES:
            notices = notices[:-1]
        return JSONResponse(self.content, headers={NOTICES: json.dumps(notices)} if notices else {})


class Threads:
    """A thread for each core, for all work but the lists of a whole graph."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(thread_count())

    async def result(self, work: Callable[[], Result]) -> Result:
        """What `work` returns. Its notices are dropped."""

        def alone() -> Result:
            with limited_to(1), collected_notices():
                return work()

        return await asyncio.get_running_loop().run_in_executor(self._executor, alone)

    async def answer(self, work: Callable[[], Any]) -> Response:
        return await self.result(lambda: Answer.of(work).response())


def brief(notices: list[str]) -> list[str]:
    """The first few, each cut to a few lines."""
    return [shortened(text, _NOTICE_LENGTH) for text in list(dict.fromkeys(notices))[:_NOTICES_SENT]]


def shortened(message: str, length: int = _ERROR_LENGTH) -> str:
    """At most `length` characters that UTF-8 can hold. The middle goes, since the remedy is at the end."""
    message = message.encode(errors="backslashreplace").decode()
    kept = (length - len(_GAP)) // 2
    return message if len(message) <= length else message[:kept] + _GAP + message[-kept:]


def main_fault(faults: Sequence[Any]) -> str:
    """Of pydantic's. Each form of the arguments gives one, and the deepest is of the form that was meant."""
    fault = max(faults, key=lambda fault: len(fault["loc"]) + (fault["type"] == "too_long"))
    where = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
    return f"{where[:80]}: {fault['msg']}"
