"""The web page and the API's docs. They are static, and use only the public API."""

import json
import re
from html import escape
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

from pricetree_models.schema import amenities, phrasing
from pricetree_service.api.request_state import RequestState
from pricetree_service.api.routes.dependencies import ServiceDep

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).with_name("static")
# Only these are served, so no name in a request can reach another file.
_ASSETS = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in (".js", ".css")}
_JAVASCRIPT = "text/javascript"  # Some systems map .js to another type, and a browser then refuses to run the module.
_INLINE_STYLES = "style-src 'self' 'unsafe-inline'"  # Swagger UI and the report have them.
_REPORT_PATH = re.compile(r"/v1/models/[^/]+/report")


def _headers(*directives: str, tiles_origin: str = "") -> dict[str, str]:
    images = f"img-src 'self' data: {tiles_origin}".rstrip()
    policy = "; ".join(["default-src 'self'", images, *directives, "frame-ancestors 'none'"])
    # A tile server learns which site asks, as public ones demand, and no more of its address.
    return {"Content-Security-Policy": policy, "Cache-Control": "no-cache", "Referrer-Policy": "strict-origin"}


def _html(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


@router.get("/")
def page(request: Request, service: ServiceDep) -> HTMLResponse:
    """Its URLs are relative to the service's root, which `/prices` without a closing slash would not give them."""
    text = _html("index.html")
    if root_path := request.scope.get("root_path"):
        text = text.replace("<head>", f'<head>\n<base href="{escape(root_path)}/">', 1)
    return HTMLResponse(text, headers=_headers(tiles_origin=service.settings.map_tiles_origin))


@router.get("/docs")
def docs() -> HTMLResponse:
    return HTMLResponse(_html("docs.html"), headers=_headers(_INLINE_STYLES))


@router.get("/static/settings.js")
def page_settings(service: ServiceDep) -> Response:
    """What the page's scripts need from Python, as one more module."""
    settings = service.settings
    constants = {
        "MAP_TILES": settings.map_tiles,
        "MAP_CREDIT": settings.map_tiles_credit,
        "AMENITY_SYNONYMS": amenities.VARIANTS | amenities.RENAMES,
        "FIELD_GROUPS": phrasing.GROUPS,
    }
    module = "".join(f"export const {name} = {json.dumps(value)};\n" for name, value in constants.items())
    return Response(module, headers=_headers(), media_type=_JAVASCRIPT)


@router.get("/static/{name:path}")
def asset(name: str) -> FileResponse:
    if name not in _ASSETS:
        raise HTTPException(404)
    return FileResponse(_ASSETS[name], headers=_headers(), media_type=_JAVASCRIPT if name.endswith(".js") else None)


def is_browser_opening_report(request: RequestState) -> bool:
    """Programs accept anything, or send a key. A browser that follows a link asks for HTML, and cannot send one."""
    headers = request.headers
    is_link = headers.get(b"accept", b"").startswith(b"text/html") and b"authorization" not in headers
    return is_link and request.method == "GET" and _REPORT_PATH.fullmatch(request.path) is not None


def locked_report() -> HTMLResponse:
    """Still a refusal, and the same for every model. It asks for the key, and then fetches the report."""
    headers = _headers(_INLINE_STYLES) | {"WWW-Authenticate": "Bearer"}
    return HTMLResponse(_html("locked-report.html"), status_code=401, headers=headers)
