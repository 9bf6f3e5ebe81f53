"""The built pages. They hold no data, so they need no login."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from jobflow.server.errors import HttpError

FOLDER = Path(__file__).with_name("static")

router = APIRouter(include_in_schema=False)
_files = StaticFiles(directory=FOLDER, check_dir=False)


@router.api_route("/{path:path}", methods=["GET", "HEAD"])
async def serve_page(path: str, request: Request) -> Response:
    """A path that names no file of the bundle is one of the pages' own."""
    if path.startswith("api/") or not path.isprintable() or len(path) > 250:
        raise HttpError(404, "There is no such route.", "/api/openapi.json lists them.")
    _, status = _files.lookup_path(path)
    is_file = path.startswith("assets/") or (status and (FOLDER / path).is_file())
    response = await _files.get_response(path if is_file else "index.html", request.scope)
    response.headers["Cache-Control"] = "no-cache"
    return response
