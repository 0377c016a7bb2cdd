"""A shop's site with the chat in it. Only `chat_token` and the page's script tag have to do with Deskhand."""

import os
from contextlib import suppress
from pathlib import Path
from secrets import token_urlsafe
from string import Template
from typing import Annotated

from fastapi import Body, Cookie, FastAPI, HTTPException, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from markdown_it import MarkdownIt

from deskhand import Client, Conflict, InvalidInput, NotFound, WaitTimeout

DESK_URL = os.environ.get("DESK_URL", "http://127.0.0.1:8400")
PAGE = Template(Path(__file__).with_name("page.html").read_text("utf-8"))

app, desk = FastAPI(), Client()
Session = Annotated[str | None, Cookie()]
sessions: dict[str | None, str] = {}


@app.post("/chat-token")
def chat_token(guest: Annotated[str | None, Body(embed=True)] = None, session: Session = None) -> dict:
    """The name comes from your own session, never from the request. `guest` is the token that the browser had."""
    if not (user := sessions.get(session)):
        raise HTTPException(401)
    if guest and guest.startswith("dhv_"):
        # The token has expired, or is no guest's, or another's; or the merge is slow, and goes on by itself.
        with suppress(NotFound, InvalidInput, Conflict, WaitTimeout):
            desk.merge_user(guest, into=user, timeout=20)
    return {"token": desk.visitor_token(user, minutes=60)}


@app.post("/sign-in")
def sign_in() -> Response:
    """Stands in for your own sign-in: anyone who presses the button is the sample shop's Ada."""
    session, response = token_urlsafe(), RedirectResponse("/", 303)
    sessions[session] = "ada"
    response.set_cookie("session", session, httponly=True)
    return response


@app.post("/sign-out")
def sign_out(session: Session = None) -> Response:
    sessions.pop(session, None)
    return RedirectResponse("/", 303)


@app.get("/")
def home(session: Session = None, lang: str = "en") -> Response:
    return page("<h2>Good things for the desk</h2><p>Questions? Ask us in the corner.</p>", session, lang)


@app.get("/help/{name}")
@app.get("/{lang}/help/{name}")
def article(name: str, lang: str = "en", session: Session = None) -> Response:
    """The sample's public articles, so that the chat's links have somewhere to lead."""
    public = {(path.parent.name, path.stem): path for path in Path("knowledge").glob("[ez][nh]/*.md")}
    if (lang, name) not in public:
        raise HTTPException(404)
    text = public[lang, name].read_text("utf-8").split("---\n", 2)[-1]
    return page(MarkdownIt("js-default").render(text), session, lang)


def page(content: str, session: str | None, lang: str) -> Response:
    action, label = ("/sign-out", "Sign out") if session in sessions else ("/sign-in", "Sign in as Ada")
    lang = "zh" if lang == "zh" else "en"
    return HTMLResponse(
        PAGE.substitute(content=content, action=action, label=label, lang=lang, desk=DESK_URL)
    )
