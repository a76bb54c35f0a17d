"""Running `update` on the served run for a visitor, one at a time, and changing to the new run.

A visitor gives no argument. The folder, the file of decisions and whether the run is trusted are the operator's.
"""

import shlex
import threading
import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from kgpath.api.run import Run, is_temporary, stored_run
from kgpath.api.update_process import UpdateProcess
from kgpath.server import schemas
from kgpath.server.served import Served, ServedRun, Switch
from kgpath.server.work import FAULT, BusyError, StoppedError, Threads, brief, shortened
from kgpath.support.arguments import flag, with_flags
from kgpath.support.errors import InputError
from kgpath.support.messages import logger, notice
from kgpath.support.watching import Progress


class UpdateStatus(BaseModel):
    state: Literal["idle", "running", "done", "failed"] = Field("idle", description="Done once the new run is served.")
    run: str = Field("", description="It changes when the served run does, or its source.")
    progress: dict[str, Any] | None = Field(None, description="The `stage`, of which `done` steps of a `total` are.")
    seconds: float = 0
    report: dict[str, Any] | None = Field(None, description="What `kgpath update --json` prints.")
    error: str | None = None
    notices: list[str] = []


class Updates:
    """Those of one server."""

    def __init__(self, switch: Switch[ServedRun]) -> None:
        self._switch = switch
        self._status = UpdateStatus()
        self._started = 0.0
        self._process: UpdateProcess | None = None
        self._is_stopped = False
        self._lock = threading.Lock()

    @property
    def status(self) -> UpdateStatus:
        """Of the latest one."""
        status = self._status
        seconds = time.monotonic() - self._started if status.state == "running" else status.seconds
        return status.model_copy(update={"seconds": seconds})

    def start(self, served: ServedRun) -> None:
        if refusal := why_not_updatable(served.run):
            raise InputError(refusal)
        with self._lock:
            if self._is_stopped:
                raise StoppedError
            if self._status.state == "running":
                raise BusyError("An update is running. Decisions made since it began are kept for the next one.")
            self._process = UpdateProcess(self._switch.folder, served.reviews, stored_run(served.run).trusted)
            self._started = time.monotonic()
            self._status = UpdateStatus(state="running")
            self._show(Progress("starting", 0, 0))
            threading.Thread(target=self._follow, args=(self._process,), daemon=True).start()

    def stop(self) -> None:
        """End any that is running. The run stays whole, and the next update goes on from the work that was done."""
        with self._lock:
            self._is_stopped = True
            if self._process:
                self._process.kill()

    def _follow(self, process: UpdateProcess) -> None:
        outcome: dict[str, Any] = {"state": "failed"}
        try:
            report, notices = process.result(self._show)
            self._show(Progress("opening the new run", 0, 0))
            self._switch.refresh()
            if self._switch.complaint:
                outcome["error"] = shortened(self._switch.complaint)
            else:
                outcome = {"state": "done", "report": report, "notices": brief(list(map(with_flags, notices)))}
        except InputError as error:
            outcome["error"] = shortened(self._worded(str(error)))
            if not self._is_stopped:
                notice(outcome["error"])
        except Exception:
            outcome["error"] = self._worded(FAULT)
            logger.exception("The update failed.")
        self._status = UpdateStatus(**outcome, seconds=time.monotonic() - self._started)

    def _show(self, progress: Progress) -> None:
        shown = progress._asdict() | {"total": progress.total or None}
        self._status = self._status.model_copy(update={"progress": shown})

    def _worded(self, cause: str) -> str:
        """The remedy may be an option, which only the operator can give."""
        message = f"The update failed, and the earlier run is still served. {with_flags(cause)}"
        if with_flags(cause) == cause:
            return message
        reviews = flag("reviews", str(self._switch.served.reviews))
        command = f"kgpath update {shlex.quote(str(self._switch.folder))} {reviews}"
        return f"{message} Options can be given only on the server's machine, to: {command}"


def why_not_updatable(run: Run) -> str:
    """Or "", if an update is worth trying."""
    if stored_run(run).moved:
        return "This run is served with other evidence, which an update would lack. Serve the run itself."
    if is_temporary(run):
        return "This run is not saved, so it cannot be updated. Save it, and serve it again."
    if run.data.protocol == "tasks":
        return "This is a benchmark of labelled tasks, whose pairs are fixed, so its run cannot be updated."
    return ""


def routes(updates: Updates, switch: Switch[ServedRun], threads: Threads) -> APIRouter:
    router = APIRouter(prefix="/api/update", tags=["review"], responses=schemas.ERRORS)

    @router.get("")
    async def status() -> UpdateStatus:
        """How the latest update is doing."""
        latest = updates.status  # first, so that "done" never comes with the earlier run
        served = await switch.current()
        browser = await threads.result(served.browser)
        return latest.model_copy(update={"run": browser.version})

    @router.post("", status_code=202)
    async def start(
        served: Served, _: Annotated[schemas.RouteArguments, Query()], body: schemas.RouteArguments | None = None
    ) -> UpdateStatus:
        """Learn from the decisions so far, as `kgpath update` does. The status is 409 while an update is running."""
        await threads.result(lambda: updates.start(served))
        return await status()

    return router
