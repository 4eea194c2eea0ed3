"""A client of `hardwon serve`, with the calls, results and errors of `Store`."""

from hardwon.client.client import Client
from hardwon.client.transport import AccessDenied, ServerUnavailable

__all__ = ["AccessDenied", "Client", "ServerUnavailable"]
