"""The web page. It is static, and uses only the public API."""

from html import escape
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

router = APIRouter(include_in_schema=False)

# Only these are served, so no name in a request can reach another file.
_FILES = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


@router.get("/")
def page(request: Request) -> HTMLResponse:
    """Its URLs are relative to the service's root, which `/prices` without a closing slash would not give them."""
    text = _FILES["index.html"].read_text(encoding="utf-8")
    if root_path := request.scope.get("root_path"):
        text = text.replace("<head>", f'<head>\n<base href="{escape(root_path)}/">', 1)
    return HTMLResponse(text, headers=_HEADERS)


@router.get("/static/{name}")
def asset(name: str) -> FileResponse:
    if name not in _FILES:
        raise HTTPException(404)
    # Some systems map .js to another type, and a browser then refuses to run the module.
    media_type = "text/javascript" if name.endswith(".js") else None
    return FileResponse(_FILES[name], headers=_HEADERS, media_type=media_type)
