"""Lets browsers call from the origins in PRICETREE_CORS_ORIGINS, at no cost to other callers."""

from fastapi.middleware.cors import CORSMiddleware

from pricetree_service.api.bodies import WholeRequest
from pricetree_service.api.middleware import RequestMiddleware


class CrossOriginMiddleware(CORSMiddleware):
    app: RequestMiddleware

    def __init__(self, app: RequestMiddleware, origins: list[str]) -> None:
        super().__init__(app, origins, allow_methods=["*"], allow_headers=["*"])

    def answer_at_once(self, requests: list[WholeRequest]) -> None:
        """Leaves a browser's requests, which name their origin, to ASGI."""
        without_origin = [request for request in requests if b"origin" not in dict(request.scope["headers"])]
        self.app.answer_at_once(without_origin)
        for request in without_origin:
            request.headers.append((b"vary", b"Origin"))  # As the base class does.
