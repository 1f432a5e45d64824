"""What the app's pages can ask for. A refusal is a line of text for the user."""

import json
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route

from urn_jax.app.jobs import STOPPED, UPLOADING, Drawn, Job, Jobs
from urn_jax.app.worker import Worker
from urn_jax.core.boxes import Box
from urn_jax.documents import limits
from urn_jax.report.folder import FILES
from urn_jax.report.page import TEMPLATES
from urn_jax.report.wording import PANEL_NAMES

# A decision is a few notes, and a box a few numbers.
_MOST_JSON_BYTES = 2**20


class Routes:
    """Handlers run one at a time on the event loop, so only the worker's thread needs a lock."""

    def __init__(self, jobs: Jobs, worker: Worker) -> None:
        self._jobs, self._worker = jobs, worker

    def application(self, token: str) -> Starlette:
        of_a_report = [
            Route("/status", self.status),
            Route("/files", self.upload, methods=["PUT"]),
            Route("/start", self.start, methods=["POST"]),
            Route("/cancel", self.cancel, methods=["POST"]),
            Route("/delete", self.delete, methods=["POST"]),
            Route("/boxes", self.draw, methods=["POST"]),
            Route("/decisions", self.decisions),
            Route("/decisions/{finding}", self.decide, methods=["PUT"]),
            Route("/{file}", self.file),
        ]
        routes = [
            Route("/", self.home),
            Route("/reports", self.reports),
            Route("/reports", self.create, methods=["POST"]),
            Mount("/reports/{id}", routes=of_a_report),
        ]
        return Starlette(routes=[Mount(f"/{token}", routes=routes)])

    def _job(self, request: Request, *, idle: bool = False) -> Job:
        if not (job := self._jobs.get(request.path_params["id"])):
            raise HTTPException(404, "This report has been deleted.")
        if idle and job.is_busy:
            raise HTTPException(409, "This report is being screened. Wait for that, or cancel it.")
        return job

    async def home(self, request: Request) -> Response:
        page = TEMPLATES.get_template("app.html")
        return HTMLResponse(page.render(folder=self._jobs.folder, most_bytes=limits.MAX_FILE_BYTES))

    async def reports(self, request: Request) -> Response:
        return JSONResponse([job.described() for job in self._jobs.values()])

    async def create(self, request: Request) -> Response:
        return JSONResponse(self._jobs.create().described())

    async def status(self, request: Request) -> Response:
        return JSONResponse(self._job(request).described())

    async def file(self, request: Request) -> Response:
        job, name = self._job(request), request.path_params["file"]
        if name not in FILES or not (job.report / name).exists():
            raise HTTPException(404, "The report has no such file yet.")
        return FileResponse(job.report / name)

    async def upload(self, request: Request) -> Response:
        """The body is the file. It is refused by its stated size, or as soon as it outgrows it."""
        job, name = self._job(request), request.query_params.get("name", "")
        if job.state != UPLOADING:
            raise HTTPException(409, "This report takes no more files.")
        try:
            for size in request.query_params.get("size"), request.headers.get("content-length"):
                limits.check(int(size or 0), limits.MAX_FILE_BYTES, "bytes")
            with job.receiving(name) as path, open(path, "wb") as file:
                async for chunk in request.stream():
                    limits.check(file.tell() + len(chunk), limits.MAX_FILE_BYTES, "bytes")
                    file.write(chunk)
                    if job.state != UPLOADING:
                        raise ClientDisconnect
        except (ValueError, OSError, ClientDisconnect) as error:
            cause = getattr(error, "strerror", None) or str(error) or "it did not arrive whole"
            job.refused.append(f"{name}: {cause}")
            raise HTTPException(413 if isinstance(error, ValueError) else 400, cause) from error
        return await self.status(request)

    async def start(self, request: Request) -> Response:
        if (job := self._job(request, idle=True)).uploads:
            self._worker.submit(job)
        else:
            job.become(STOPPED, "No file was received")
        return await self.status(request)

    async def cancel(self, request: Request) -> Response:
        self._worker.cancel(self._job(request))
        return await self.status(request)

    async def delete(self, request: Request) -> Response:
        self._jobs.delete(self._job(request, idle=True))
        return JSONResponse(None)

    async def draw(self, request: Request) -> Response:
        content = await _content(request)
        job = self._job(request)
        match content:
            case {
                "input": int(number),
                "figure": int(figure),
                "box": [int(x0), int(y0), int(x1), int(y1)],
                "kind": str(kind),
            } if (
                0 <= x0 < x1
                and 0 <= y0 < y1
                and 0 < number <= len(job.uploads)
                and kind in PANEL_NAMES
            ):
                job.drawn.append(Drawn(number, figure, Box(x0, y0, x1, y1), kind))
            case _:
                raise HTTPException(400, "That is not a box around a panel of this report.")
        self._worker.submit(job)
        return await self.status(request)

    async def decisions(self, request: Request) -> Response:
        return Response(json.dumps(self._job(request).decisions()), media_type="application/json")

    async def decide(self, request: Request) -> Response:
        decision = await _content(request)
        self._job(request).decide(request.path_params["finding"], decision)
        return JSONResponse(None)


async def _content(request: Request) -> Any:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MOST_JSON_BYTES:
            raise HTTPException(413, "That is too long.")
    try:
        return json.loads(body, parse_constant=int)  # Which refuses NaN.
    except ValueError as error:
        raise HTTPException(400, "That is not JSON.") from error
