"""Probes and metrics, which need no token and tell nothing of any tenant."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client.exposition import choose_encoder

from hardwon.db import meta
from hardwon.server.routes.common import Done
from hardwon.store import context_of

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def health() -> Done:
    """The process answers. It does not ask the database, whose failure a restart would not mend."""
    return Done()


@router.get("/readyz")
def readiness(request: Request) -> Done:
    """The server has started, and the database answers."""
    if request.app.state.starting:
        raise HTTPException(503, "The embedding model is being loaded.", {"Retry-After": "1"})
    with context_of(request.app.state.store).db.read(meta.WHOLE_STORE) as session:
        meta.get(session, "node")
    return Done()


@router.get("/metrics", response_class=PlainTextResponse)
def prometheus(request: Request) -> Response:
    encode, media_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(request.app.state.meters.registry), headers={"Content-Type": media_type})
