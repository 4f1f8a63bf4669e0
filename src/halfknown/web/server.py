"""Serving a review to its one user."""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from halfknown.core.errors import InputError, Issue, arg
from halfknown.jobs.reviewing.folder import ReviewFolder
from halfknown.jobs.reviewing.session import Session
from halfknown.web.app import make_app

HOST = "127.0.0.1"


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        """Each line would hold the token."""


@contextmanager
def serving(
    review: ReviewFolder, port: int, issues: list[Issue]
) -> Iterator[tuple[BaseWSGIServer, str]]:
    """A server that is ready for `serve_forever`, and the page's address. Port 0 is any."""
    try:
        listening = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Cannot use port {port} ({cause}); leave out {arg('port')}.") from None
    with listening:
        session, token = Session(review), secrets.token_urlsafe(24)
        app, port = make_app(session, token, issues), listening.getsockname()[1]
        server = make_server(
            HOST, port, app, threaded=True, request_handler=_Quiet, fd=listening.fileno()
        )
        with server, session.learning():
            yield server, f"http://{HOST}:{port}/{token}/"
