"""A server for one page, which only this machine can reach and only that page can ask."""

import json
import re
import threading
import warnings
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from werkzeug.exceptions import Forbidden, NotFound
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

from pgmstudy.errors import PgmStudyError, PgmStudyWarning
from pgmstudy.networks.arrays import Model
from pgmstudy.notes import SAMPLED, as_note
from pgmstudy.report.explorer.answers import Answers
from pgmstudy.report.explorer.cards import laid_out

HOST = "127.0.0.1"

# Another site's name that is made to point here is still that name. The port may differ, behind a tunnel.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_PAGE = ("index.html", "explorer.css", "network.css", "explorer.js", "elements.js", "network.js", "panel.js", "view.js")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # the same port may serve another model next
}
_MOST_QUESTION_BYTES = 2**20


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any) -> None:
        pass


def explorer_server(model: Model, title: str, port: int = 0) -> BaseWSGIServer:
    """It listens already, on any free port if that is 0, and answers once `serve_forever` is called."""
    network = laid_out(model) | {"title": title}
    answers = Answers(model)
    folder = files(__package__) / "page"
    contents = {f"/{name}": ((folder / name).read_bytes(), _TYPES[name.rpartition(".")[2]]) for name in _PAGE}
    contents["/"] = contents.pop("/index.html")
    contents["/network"] = (json.dumps(network).encode(), "application/json")
    questions = {"/posteriors": answers.posteriors, "/checks": answers.checks, "/explanation": answers.explanation}
    one_at_a_time = threading.Lock()  # warnings are caught for the whole process

    @Request.application
    def application(request: Request) -> Response:
        host = request.headers.get("Host", "")
        if not _OWN_HOST.fullmatch(host) or request.origin not in (None, f"http://{host}"):
            raise Forbidden("Only the explorer's own page, at 127.0.0.1, may ask it.")
        if request.method == "GET" and request.path in contents:
            content, kind = contents[request.path]
            return Response(content, mimetype=kind, headers=_HEADERS)
        if request.method == "POST" and request.path in questions:
            request.max_content_length = _MOST_QUESTION_BYTES
            address = request.get_data(as_text=True)
            with one_at_a_time:
                answer = _with_notes(questions[request.path], address)
            return Response(json.dumps(answer), mimetype="application/json", headers=_HEADERS)
        raise NotFound

    return make_server(HOST, port, application, threaded=True, request_handler=_Quiet)


def _with_notes(ask: Callable[[str], dict[str, Any]], address: str) -> dict[str, Any]:
    """The answer and what the package warned of, or else its refusal."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PgmStudyWarning)
        try:
            answer = ask(address)
        except PgmStudyError as error:
            return {"refusal": str(error)}
    notes = [as_note(each.message) for each in caught if issubclass(each.category, PgmStudyWarning)]
    return answer | {"notes": list(dict.fromkeys(note for note in notes if note.kind not in SAMPLED))}
