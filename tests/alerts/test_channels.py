import email
import email.policy
import json
import threading
from dataclasses import replace

import pytest
from aiosmtpd.controller import Controller
from standardwebhooks import Webhook as Verifier

from prefixwatch.alerts.channels.mail import Mail
from prefixwatch.alerts.channels.slack import Slack
from prefixwatch.alerts.channels.webhook import Webhook, signing_keys
from prefixwatch.alerts.incidents import Notice
from prefixwatch.alerts.message import message_of
from prefixwatch.alerts.outbox import CLAIM, channel_health, deliver_next, enqueue
from prefixwatch.alerts.state import Alert, Sign
from prefixwatch.core.clock import MINUTE, SECOND
from tests.support.loopback import Answer, loopback
from tests.support.processes import free_port, run
from tests.support.records import START

SECRET = "whsec_" + "A" * 43 + "="
NAME = "<!channel> <script>alert(1)</script>\r\nBcc: x@example.com"
EACH_POSTING = pytest.mark.parametrize("kind", [Slack, Webhook])


def message(names=(NAME,)):
    sign = Sign(0.1, 0.8, START, 0.9, 50)
    alerts = [Alert("template", name, "hit_rate", sign, START, "warning") for name in names]
    return message_of(Notice("firing", "1", alerts, []), "https://watch.example", None, START)


@pytest.fixture
def outbox(service, clock):
    class Outbox:
        def add(self, channel, news=None):
            self.channel = channel
            with service.store.state.begin() as connection:
                enqueue(connection, "one", news or message(), {"team": channel}, clock.now)

        def turn(self, after=0):
            clock.now += after
            deliver_next(service.store.state, "team", self.channel, clock)
            return channel_health(service.store.state, {"team": self.channel})[0]

    return Outbox()


@pytest.fixture
def smtp():
    class Inbox:
        letters, troubles = [], []

        async def handle_DATA(self, server, session, envelope):
            if self.troubles:
                return self.troubles.pop(0)
            self.letters.append(
                email.message_from_bytes(envelope.content, policy=email.policy.SMTP)
            )
            return "250 OK"

    server = Controller(inbox := Inbox(), "127.0.0.1", free_port())
    server.start()
    inbox.channel = Mail(f"smtp://127.0.0.1:{server.port}", "a@example.com", ("b@example.com",))
    yield inbox
    server.stop()


@EACH_POSTING
def test_a_message_outlasts_429_500_and_a_timeout(outbox, kind):
    answers = [
        Answer(status=429, headers={"retry-after": "120"}),
        Answer(status=500),
        None,
        Answer(),
    ]
    released = threading.Event()

    def answer(_):
        return answers.pop(0) or (released.wait(30) and Answer())

    with loopback(answer) as receiver:
        outbox.add(kind(f"{receiver.url}/secret", timeout=0.5))
        assert outbox.turn()["error"] == "HTTP 429 Too Many Requests"
        outbox.turn(119 * SECOND)
        assert len(receiver.received) == 1
        assert outbox.turn(2 * SECOND)["error"].startswith("HTTP 500")
        assert outbox.turn(MINUTE)["error"] == "no answer in 0.5 s"
        health = outbox.turn(MINUTE)
        released.set()
    assert (health["sent"], health["pending"], health["error"]) == (1, 0, None)
    assert len({(each.headers["webhook-id"], each.body) for each in receiver.received}) == 1


@EACH_POSTING
def test_no_redirect_is_followed(outbox, kind):
    with loopback(lambda _: Answer(status=307, headers={"location": "/elsewhere"})) as receiver:
        outbox.add(kind(receiver.url))
        assert "redirects are not followed" in outbox.turn()["error"]
    assert len(receiver.received) == 1


@pytest.mark.parametrize("kind", [Slack, Webhook, Mail])
def test_a_delivery_that_died_with_its_process_is_made_again(outbox, kind, smtp, monkeypatch):
    def die(*_):
        raise SystemExit

    with loopback() as receiver:
        outbox.add(smtp.channel if kind is Mail else kind(receiver.url))
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(kind, "send", die)
            outbox.turn()
        assert outbox.turn()["pending"] == 1
        assert outbox.turn(CLAIM)["sent"] == 1
    assert len(receiver.received + smtp.letters) == 1


def test_the_standard_library_verifies_our_signature(outbox):
    with loopback() as receiver:
        outbox.add(Webhook(receiver.url, signing_keys(f"whsec_{'B' * 32} {SECRET}")))
        outbox.turn()
    [sent] = receiver.received
    assert Verifier(SECRET).verify(sent.body, dict(sent.headers))["template"] == NAME


def test_slack_gets_names_as_text_and_blocks_within_its_limits():
    payload = message([NAME + "&" * 450 + str(n) for n in range(200)]).slack
    assert "<!channel>" not in json.dumps(payload)
    assert "&lt;!channel&gt;" in payload["blocks"][1]["text"]["text"]
    header, *sections = (block["text"]["text"] for block in payload["blocks"])
    assert len(header) <= 150
    assert max(map(len, sections)) <= 3000
    assert len(sections) < 50
    assert "190 more" in sections[-1]


def test_mail_outlasts_busy_and_silent_servers_and_keeps_names_as_text(outbox, smtp):
    smtp.troubles += ["451 Try again later"]
    with loopback() as mute:  # It waits for a request, and so never greets.
        outbox.add(replace(smtp.channel, url=mute.url.replace("http", "smtp"), timeout=0.2))
        assert "connection failed" in outbox.turn()["error"]
    outbox.channel = smtp.channel
    assert outbox.turn(MINUTE)["error"] == "SMTP 451"
    assert outbox.turn(MINUTE)["sent"] == 1
    [letter] = smtp.letters
    assert letter["Bcc"] is None
    assert "&lt;script&gt;" in (page := letter.get_body("html").get_content())
    assert "<script>" not in page


def test_the_test_command_shows_a_failure_by_the_channels_name_and_hides_its_url(monkeypatch):
    with loopback(lambda sent: Answer(status=404 if "secret" in sent.path else 200)) as receiver:
        monkeypatch.setenv("PREFIXWATCH_SLACK_URL", f"{receiver.url}/secret")
        monkeypatch.setenv("PREFIXWATCH_WEBHOOK_URL", receiver.url)
        done = run("alerts", "test", status=1)
    assert done.stdout == "slack: failed: HTTP 404 Not Found\nwebhook: sent\n"
    assert "secret" not in done.stderr + run("alerts", "list").stdout
