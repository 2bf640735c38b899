"""Fills the templates of the pages for a browser. Every value is escaped."""

from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "style-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
}
_TEMPLATES = Environment(
    loader=PackageLoader("foldwise.api"), autoescape=True, undefined=StrictUndefined, auto_reload=False
)


def render_page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    # Addresses are relative, since a proxy may serve Foldwise under a path of its own.
    root = "../" * (request.scope["raw_path"].count(b"/") - 1) or "./"
    return HTMLResponse(_TEMPLATES.get_template(template).render(values, root=root), status, _HEADERS)


def render_sign_in(request: Request, status: int) -> Response:
    """Give the form in place of the page that was asked for, to which it leads back."""
    path, query = (request.scope[part].decode("latin-1") for part in ("raw_path", "query_string"))
    address = path.removeprefix("/") + (query and f"?{query}")
    return render_page(request, "sign_in.html", status, address=address, problem=None)
