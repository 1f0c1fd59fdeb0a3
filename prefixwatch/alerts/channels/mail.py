"""E-mail by SMTP."""

import smtplib
import ssl
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import formatdate
from typing import ClassVar
from urllib.parse import unquote, urlsplit

import msgspec

from prefixwatch.alerts.channels.channel import TIMEOUT, Message, Undelivered
from prefixwatch.core.display import printable
from prefixwatch.core.usage import Json

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Mail:
    kind: ClassVar[str] = "email"
    pause: ClassVar[float] = 0

    url: str = field(repr=False)
    """`smtp://` or `smtps://`, with a user and a password if the server wants them."""
    sender: str
    recipients: tuple[str, ...]
    timeout: float = TIMEOUT

    def payload(self, message: Message) -> Json:
        return {"subject": message.subject, "text": message.text, "html": message.html}

    def send(self, identity: str, payload: str) -> None:
        try:
            refused = self._hand_over(self._letter(identity, msgspec.json.decode(payload)))
        except smtplib.SMTPRecipientsRefused as error:
            is_final = all(code >= 500 for code, _ in error.recipients.values())
            raise Undelivered("the server refused every recipient", is_final=is_final) from None
        except smtplib.SMTPResponseException as error:
            is_final = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
            raise Undelivered(f"SMTP {error.smtp_code}", is_final=is_final) from None
        except OSError as error:
            raise Undelivered(f"the connection failed ({type(error).__name__})") from None
        if refused:
            # The others have it, so it is not sent again.
            raise Undelivered(f"sent, but not to {', '.join(refused)}", is_final=True)

    def _letter(self, identity: str, parts: Json) -> EmailMessage:
        letter = EmailMessage()
        letter["Subject"] = " ".join(printable(parts["subject"]).split()).replace("=?", "= ?")
        letter["From"] = self.sender
        letter["To"] = ", ".join(self.recipients)
        letter["Date"] = formatdate()
        letter["Message-ID"] = f"<{identity}@prefixwatch>"
        letter["Auto-Submitted"] = "auto-generated"
        letter.set_content(parts["text"], cte="quoted-printable")
        letter.add_alternative(parts["html"], subtype="html", cte="quoted-printable")
        return letter

    def _hand_over(self, letter: EmailMessage) -> list[str]:
        """The recipients that were refused."""
        url = urlsplit(self.url)
        host, is_local = url.hostname or "", url.hostname in _THIS_MACHINE
        server: smtplib.SMTP
        if url.scheme == "smtps":
            context = ssl.create_default_context()
            server = smtplib.SMTP_SSL(host, url.port or 465, timeout=self.timeout, context=context)
        else:
            server = smtplib.SMTP(host, url.port or 25, timeout=self.timeout)
        with closing(server):
            server.ehlo_or_helo_if_needed()
            if url.scheme == "smtp" and not is_local:
                if server.has_extn("starttls"):
                    server.starttls(context=ssl.create_default_context())
                elif url.username:
                    raise Undelivered("the server offers no TLS, so the password was not sent")
            if url.username:
                server.login(unquote(url.username), unquote(url.password or ""))
            refused = server.send_message(letter)
            with suppress(OSError):
                server.quit()
        return list(refused)
