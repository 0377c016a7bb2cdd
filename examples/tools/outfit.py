"""With get_weather, a chain that the model drives. Its last step waits for the user's own yes."""

import os
import smtplib
from email.message import EmailMessage
from typing import Annotated

from pydantic import Field

from deskhand import Approval, ToolError, tool

Address = Annotated[str, Field(pattern=r"^[\w.+-]+@[\w-]+(\.[\w-]+)+$")]
Subject = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x85\u2028\u2029]{1,200}$")]


@tool(read_only=True)
def suggest_clothing(celsius: float, raining: bool) -> list[str]:
    """Suggest what to wear. Use after get_weather, with its figures.

    Args:
        celsius: The temperature outside.
        raining: Whether it is raining.
    """
    clothes = "a winter coat" if celsius < 5 else "a jacket" if celsius < 18 else "a T-shirt"
    return [clothes, "an umbrella"] if raining else [clothes]


def _confirm(to: str, subject: str, body: str) -> Approval:
    return Approval("user", f"Send this to {to}?\n{subject}\n{body}")


# Neither read_only nor idempotent: a mail that may have gone out is never sent a second time.
@tool(approval=_confirm, examples=["Email that to me", "把这个发到我的邮箱"])
def send_email(to: Address, subject: Subject, body: str) -> str:
    """Send an e-mail, once the user confirms it. Use only when the user asks for one.

    Args:
        to: One address, as the user gave it.
        subject: One line.
        body: Plain text.
    """
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = os.environ["MAIL_FROM"], to, subject
    message.set_content(body)
    try:
        server = smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"]), timeout=10)
    except OSError:
        raise ToolError("The mail server is not answering, so nothing was sent.") from None
    # From here on a failure is not a ToolError, because the mail may have gone.
    with server:
        server.send_message(message)
    return "Sent."
