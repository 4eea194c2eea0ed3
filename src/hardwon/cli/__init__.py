"""The `hardwon` command."""

from hardwon.cli.app import main

__all__ = ["main"]
