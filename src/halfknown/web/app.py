"""The page's server. Every address begins with a secret token, and all that it sends is data."""

import hmac
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, Flask, Response, abort, request, send_file, send_from_directory
from werkzeug.exceptions import HTTPException

from halfknown.checking.history import StorageError
from halfknown.core.errors import (
    HalfknownError,
    InputError,
    Issue,
    current_naming,
    naming_arguments,
)
from halfknown.jobs.result import REPORT
from halfknown.jobs.reviewing.export import export
from halfknown.jobs.reviewing.session import OutOfDateError, Session
from halfknown.web import views

MAX_NOTE = 10_000  # characters
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Windows may lack them.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


def make_app(session: Session, token: str, issues: list[Issue]) -> Flask:
    app, naming = Flask(__name__, static_folder=None), current_naming.get()
    app.config["MAX_CONTENT_LENGTH"] = 20 * MAX_NOTE
    app.json.sort_keys = False  # type: ignore[attr-defined]
    for blueprint in (_pages(session), _changes(session)):
        app.register_blueprint(blueprint, url_prefix=f"/{token}")
    app.add_url_rule(f"/{token}/about", "about", lambda: views.about(session, issues))
    app.before_request(lambda: _check_caller(token))
    app.register_error_handler(HalfknownError, _refusal)
    app.register_error_handler(
        HTTPException, lambda error: ({"error": error.description}, error.code)
    )

    @app.after_request
    def guarded(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    serve: Callable[..., Any] = app.wsgi_app

    def naming_flags(*call: Any) -> Any:  # each request has a thread of its own
        with naming_arguments(naming):
            return serve(*call)

    app.wsgi_app = naming_flags  # type: ignore[method-assign, assignment]
    return app


def _check_caller(token: str) -> None:
    """The Host stops a site that points its own name at this machine, and the Origin all others."""
    if urlsplit(f"//{request.host}").hostname not in ("127.0.0.1", "localhost"):
        abort(403, "This page answers only at 127.0.0.1.")
    own = f"http://{request.host}"
    if request.headers.get("Origin", own if request.method in ("GET", "HEAD") else None) != own:
        abort(403, "Only the review page itself may ask this.")
    if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
        abort(403, "Open the whole address that `halfknown review` printed when it last started.")


def _refusal(error: HalfknownError) -> tuple[dict[str, str], int]:
    return {"error": str(error)}, {StorageError: 507, OutOfDateError: 409}.get(type(error), 400)


def _position(session: Session, number: Any) -> int:
    position = session.review.log.rows.position(number) if type(number) is int else None
    if position is None or not session.state.pool.labels.unlabeled[position]:
        raise InputError(f"Row {number} is not among the rows under review.")
    return position


def _pages(session: Session) -> Blueprint:
    pages, review = Blueprint("pages", __name__), session.review

    @pages.get("/")
    @pages.get("/<any('page.css', 'page.js', 'chart.js', 'row.js'):name>")
    def static(name: str = "page.html") -> Response:
        return send_from_directory("static", name, mimetype=_TYPES[name[name.index(".") :]])

    @pages.get("/state")
    def state() -> dict[str, Any]:
        session.refresh()
        return views.state(session)

    @pages.get("/progress")
    def progress() -> dict[str, Any]:
        session.refresh()
        return views.progress(session)

    @pages.get("/rows/<int:number>")
    def row(number: int) -> dict[str, Any]:
        return views.row(session, _position(session, number))

    @pages.get("/rows/<int:number>/pictures/<int:which>")
    def picture(number: int, which: int) -> Response:
        position = _position(session, number)
        paths = views.pictures(review, position)
        if which >= len(paths):
            abort(404)
        if review.dataset.preview and not views.is_for_browsers(paths[which]):
            return Response(review.dataset.preview(number), mimetype="image/jpeg")
        return send_file(paths[which].absolute())

    @pages.get("/history")
    def history() -> dict[str, Any]:
        session.refresh()
        wanted = request.args.get("answer"), request.args.get("text", "")
        return views.history(session, *wanted, request.args.get("most", 100, type=int))

    @pages.get("/decisions.<kind>")
    def decisions(kind: str) -> Response:
        with session.lock:
            session.refresh()
            content = export(review, kind)
        saved = {"Content-Disposition": f"attachment; filename=decisions.{kind}"}
        return Response(content, mimetype="application/octet-stream", headers=saved)

    @pages.get(f"/{REPORT}")
    def report() -> Response:
        response = send_from_directory(review.path.absolute(), REPORT, mimetype="text/html")
        response.headers["Content-Security-Policy"] = (
            "sandbox allow-scripts; frame-ancestors 'none'"
        )
        return response

    return pages


def _changes(session: Session) -> Blueprint:
    changes = Blueprint("changes", __name__)

    def sent(name: str, *types: type) -> Any:
        body = request.get_json()
        if not isinstance(body, dict) or type(body.get(name, ...)) not in types:
            raise InputError(f"The request lacks {name!r}, or it is of the wrong type.")
        return body[name]

    @changes.post("/answer")
    def answer() -> dict[str, Any]:
        position, note = _position(session, sent("row", int)), sent("note", str).strip()
        if len(note) > MAX_NOTE:
            raise InputError(f"The note has over {MAX_NOTE:,} characters; shorten it.")
        note = note.encode(errors="replace").decode()
        session.answer(
            position, sent("positive", bool, type(None)), note, sent("seen", int, type(None))
        )
        return views.state(session)

    @changes.post("/undo")
    def undo() -> dict[str, Any]:
        undone = session.undo(sent("event", int))
        return views.state(session, undone.position) | {"note": undone.note}

    @changes.post("/proof")
    def proof() -> dict[str, Any]:
        session.draw_proof()
        return views.state(session)

    @changes.post("/update")
    def update() -> dict[str, Any]:
        return {"warnings": session.update().issues}

    return changes
