"""The dashboard."""

from fastapi import FastAPI


def mount(app: FastAPI) -> None:
    """Adds the dashboard's pages."""
