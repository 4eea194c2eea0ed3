"""Sync, erasure and retraction."""

from fastapi import APIRouter

router = APIRouter()
