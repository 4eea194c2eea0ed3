"""Tokens of the caller's own tenant."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from hardwon.server import tokens
from hardwon.server.access import Admin
from hardwon.server.routes.common import Input, Page, Paging
from hardwon.server.tokens import Role, Token

router = APIRouter(prefix="/v1/tokens", tags=["tokens"])


class NewToken(Input):
    role: Role
    name: str = ""


class Issued(BaseModel):
    token: Token
    secret: str = Field(description="It cannot be read again.")


@router.get("")
def list_tokens(store: Admin, paging: Paging) -> Page[Token]:
    return paging.of(tokens.list_tokens, store=store)


@router.post("")
def create_token(store: Admin, new: NewToken) -> Issued:
    token, secret = tokens.create_token(store, new.role, new.name)
    return Issued(token=token, secret=secret)


@router.post("/{token_id}/revoke")
def revoke_token(store: Admin, token_id: str) -> Token:
    return tokens.revoke_token(store, token_id)
