"""The few pages that the service draws itself. None of them runs a script."""

from functools import cache
from typing import TYPE_CHECKING, Any

from fastapi.responses import HTMLResponse

if TYPE_CHECKING:
    from jinja2 import Environment

PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
    )
}


def page(name: str, status: int = 200, **values: Any) -> HTMLResponse:
    html = _templates().get_template(f"{name}.html").render(values)
    return HTMLResponse(html, status, PAGE_HEADERS)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader

    return Environment(loader=PackageLoader(__name__, "."), autoescape=True)
