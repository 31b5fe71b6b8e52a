"""Serves the pictures that runs name."""

from starlette.requests import Request
from starlette.responses import Response

from cron.records.picture import MEDIA_TYPE
from cron.records.run import Run
from gateway.service.core import Service
from gateway.service.operation import Json

PICTURE_PATH = "/pictures/{job_id}/{digest}"


def pictures_of(run: Run | None) -> list[Json]:
    return [
        {"name": each.name, "url": PICTURE_PATH.format(job_id=run.job_id, digest=each.digest)}
        for each in (run.pictures if run else ())
        if run
    ]


async def serve_picture(service: Service, request: Request) -> Response:
    jpeg = await service.read(lambda tx: tx.pictures.jpeg(**request.path_params))
    return Response(jpeg, media_type=MEDIA_TYPE) if jpeg else Response(status_code=404)
