"""Signing in and out in a browser."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from bonaface.server.access import PAGES, cookie_name
from bonaface.server.pages import render
from bonaface.server.service import Shared
from bonaface.server.store.accounts import TooSoonError
from bonaface.web.tokens import is_same, read_form

router = APIRouter(include_in_schema=False)


@router.get("/sign-in")
def sign_in_page(service: Shared) -> Response:
    return _form(service)


@router.post("/sign-in")
async def sign_in(request: Request, service: Shared, next: str = "queue") -> Response:
    """The form holds `name` and `password`, or else `token`."""
    form, token, accounts = await read_form(request), service.settings.token, service.accounts
    name = form.get("name", "")
    secret: str | None
    if "token" in form:
        if not (token and is_same(form["token"].strip(), token)):
            return _form(service, "That token is wrong.", 401)
        secret = await run_in_threadpool(accounts.sign_in_with_token, token)
    else:
        try:
            secret = await run_in_threadpool(accounts.sign_in, name, form.get("password", ""))
        except TooSoonError as error:
            response = _form(service, str(error), 429, name)
            response.headers["Retry-After"] = str(error.wait_s)
            return response
        if not secret:
            return _form(service, "The name or the password is wrong.", 401, name)
    response = RedirectResponse(f".{PAGES.get(next, '/')}", 303)
    # Behind a proxy, only the browser's own word tells that it uses HTTPS.
    secure = request.headers.get("origin", request.url.scheme).startswith("https")
    response.set_cookie(cookie_name(request), secret, httponly=True, samesite="lax", secure=secure)
    return response


@router.post("/sign-out")
def sign_out(request: Request, service: Shared) -> Response:
    service.accounts.sign_out(request.cookies.get(cookie_name(request), ""), service.settings.token)
    response = RedirectResponse("sign-in", 303)
    response.delete_cookie(cookie_name(request))
    return response


def _form(service: Shared, complaint: str = "", status: int = 200, name: str = "") -> Response:
    has = {"has_token": bool(service.settings.token), "has_accounts": service.database.durable}
    response = render("sign_in", complaint=complaint, name=name, **has)
    response.status_code = status
    return response
