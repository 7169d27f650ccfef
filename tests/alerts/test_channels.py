"""Simulated bots, which check signatures by their own arithmetic, and a real SMTP server."""

import base64
import email
import email.policy
import hmac
import ssl
import time

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from flow.http_flows import stored_bytes
from support.http_server import Reply
from support.processes import reserve_port
from vendors.flows import write_all

SECRET, TOKEN = "SEC-of-the-bot", "0f3a9c1e-77aa-4c0e-9d1b-5a5a5a5a5a5a"
HOSTILE = (
    '<at user_id="all"></at> <@boss> @all <a href="http://x">[pay](http://x)\r\nBcc: x@y.z\n.\n'
)


def signed(key, text):
    return base64.b64encode(hmac.digest(key.encode(), text.encode(), "sha256")).decode()


def dingtalk(request):
    query = request.query
    assert abs(int(query["timestamp"]) / 1000 - time.time()) < 3600
    is_right = query["sign"] == signed(SECRET, f"{query['timestamp']}\n{SECRET}")
    return wecom(request) if is_right else {"errcode": 310000, "errmsg": "sign not match"}


def feishu(request):
    body = request.json
    assert (body["msg_type"], abs(int(body["timestamp"]) - time.time()) < 3600) == ("text", True)
    is_right = body["sign"] == signed(f"{body['timestamp']}\n{SECRET}", "")
    return {"code": 0} if is_right else {"code": 19021, "msg": "sign not match"}


def wecom(request):
    assert request.json.keys() == {"msgtype", "text"}
    assert len(request.json["text"]["content"].encode()) <= 2048
    return {"errcode": 0, "errmsg": "ok"}


BOTS = {
    "dingtalk_bot": ("/robot/send", f"?access_token={TOKEN}", dingtalk),
    "feishu_bot": (f"/open-apis/bot/v2/hook/{TOKEN}", "", feishu),
    "wecom_bot": ("/cgi-bin/webhook/send", f"?key={TOKEN}", wecom),
}
each_bot = pytest.mark.parametrize("vendor", BOTS)


def bot(desk, vendor, *answers, secret=SECRET, **keys):
    path, query, answer = BOTS[vendor]
    url = desk.server.route(path, *answers, answer) + query
    return {
        "vendor": vendor,
        "url": url,
        **({"secret": secret} if vendor != "wecom_bot" and secret else {}),
        **keys,
    }


def heard(desk, vendor):
    bodies = desk.messages(BOTS[vendor][0])
    return [
        body["content"]["text"] if "content" in body else body["text"]["content"] for body in bodies
    ]


@each_bot
def test_a_bot_gets_text_that_fits_and_mentions_no_one(desk, vendor):
    flows = [
        desk.flow({f"{n}{m}": f"{HOSTILE}{'原因' * 60 if m else ''}{n}{m}" for m in ("", "x")}, n)
        for n in "abcdefgh"
    ]
    assert "alert" not in desk.run(*desk.alert(bot(desk, vendor)), *flows).stderr
    (text,) = heard(desk, vendor)
    assert "＜＠boss＞ ＠all" in text
    assert not any(mark in text for mark in ("<", "@", "](", "\r", "\nBcc"))
    assert text.endswith("more. See: tenon alert problems")


@pytest.mark.parametrize("vendor", ["dingtalk_bot", "feishu_bot"])
def test_a_refusal_shows_the_bots_words_and_neither_token_nor_secret(tenon, desk, vendor):
    path = write_all(
        tenon, *desk.alert(bot(desk, vendor, Reply("gone", 404), secret="SEC-another"))
    )
    shown = tenon.run("alert", "test", path, expect=1).stderr
    assert not tenon.store.exists()
    shown += tenon.run("apply", path).stdout + tenon.run("export").stdout
    shown += tenon.run("alert", "test", "on-call", "--debug", expect=1).stderr
    assert "gone" in shown
    assert "sign not match" in shown
    kept = stored_bytes(tenon)
    assert not any(part in shown or part.encode() in kept for part in (TOKEN, "SEC-another"))


@each_bot
def test_a_bot_needs_no_secret(tenon, desk, vendor):
    connection = bot(desk, vendor, {"errcode": 0, "code": 0}, secret=None)
    tenon.run("alert", "test", write_all(tenon, *desk.alert(connection)))
    assert heard(desk, vendor) == ["tenon alert on-call: this is a test"]
    assert "sign" not in desk.server.requests[0].target + desk.server.requests[0].body.decode()


def test_the_simulators_sign_as_the_sdks_do():
    assert (
        signed("SECdemo", "1700000000000\nSECdemo")
        == "lOvVf9TQCVugV68mGbSZCg0gzOl1SVjxWi1MyVZCUuA="
    )
    assert signed("1661860880\nxxx", "") == "QnWVTSBe6FmQDE0bG6X0mURbI+DnvVyu1h+j5dHOjrU="


@pytest.mark.parametrize(
    ("vendor", "reply"),
    [
        ("dingtalk_bot", {"errcode": 410100}),
        ("feishu_bot", {"code": 11232}),
        ("wecom_bot", {"errcode": 45009}),
    ],
)
def test_a_throttled_message_is_sent_after_a_pause(desk, vendor, reply):
    desk.run(
        *desk.alert(bot(desk, vendor, reply, quota={"pause": "300ms"})), desk.flow({"A": "no"})
    )
    throttled, again = desk.server.received(BOTS[vendor][0])
    assert again.received_at - throttled.received_at >= 0.3


def test_alerts_that_share_a_bot_keep_to_its_twenty_a_minute(tenon, desk):
    connection, alert = desk.alert(bot(desk, "wecom_bot"))
    alerts = [alert | {"alert": f"a{n}"} for n in range(23)]
    desk.run(connection, *alerts, desk.flow({"A": "no"}))
    assert len(heard(desk, "wecom_bot")) == 20
    assert sum(row["unsent"] for row in tenon.json("alert", "list", expect=3)) == 3


def test_a_directory_is_not_taken_for_its_bot(tenon, desk):
    directory = {"vendor": "wecom", "url": desk.server.url, "corp_id": "a", "secret": "b"}
    path = write_all(tenon, *desk.alert(directory))
    assert "wecom_bot" in tenon.run("alert", "test", path, expect=2).stderr
    assert desk.server.requests == []


class MailServer:
    def __init__(self):
        self.letters, self.answers = [], []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone"):
            return "550 5.1.1 no such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.answers:
            return self.answers.pop(0)
        letter = email.message_from_bytes(envelope.content, policy=email.policy.strict)
        self.letters.append((envelope.rcpt_tos, letter))
        return "250 OK"


@pytest.fixture
def post(cleanup, certificate):
    """Starts a server, with `tls` none, "starttls" or "implicit", and gives its connection."""

    def authenticate(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"pa55-of-the-mailbox", handled=False)

    def start(tls=None, to=("ops@example.com",), password="pa55-of-the-mailbox"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate.path, certificate.key)
        options = {
            "starttls": {"tls_context": context, "require_starttls": True, "auth_required": True},
            "implicit": {"ssl_context": context, "auth_require_tls": False},
        }.get(tls, {})
        server, port = MailServer(), cleanup.enter_context(reserve_port()).getsockname()[1]
        controller = Controller(
            server,
            "127.0.0.1",
            port,
            authenticator=authenticate,
            server_hostname="mail.test",
            ready_timeout=30,
            **options,
        )
        controller.start()
        cleanup.callback(controller.stop)
        connection = {"url": f"smtp{'s' * (tls == 'implicit')}://127.0.0.1:{port}"}
        connection["mail"] = {"from": "tenon@example.com", "to": list(to)}
        if tls:
            connection["tls"] = {"ca": str(certificate.path)}
            connection["auth"] = {"basic": {"user": "tenon", "password": password}}
        return server, connection

    return start


@pytest.mark.parametrize("tls", [None, "starttls", "implicit"])
def test_mail_arrives_as_plain_text_with_no_header_but_its_own(tenon, desk, post, tls):
    server, connection = post(tls, ["ops@example.com", "gone@example.com", "cfo@example.com"])
    server.answers = ["451 try later"]
    name = "值班" * 9
    definitions = [*desk.alert(connection, alert=name), desk.flow({"A": HOSTILE + "缺货"})]
    tenon.run("check", "--connect", write_all(tenon, *definitions))
    desk.run(*definitions)
    ((recipients, letter),) = server.letters
    assert recipients == ["ops@example.com", "cfo@example.com"]
    assert letter["Subject"] == f"tenon alert {name}: 1 problem"
    assert abs(letter["Date"].datetime.timestamp() - time.time()) < 120
    assert (letter.get_content_type(), letter["Bcc"]) == ("text/plain", None)
    (line,) = [line for line in letter.get_content().splitlines() if "Bcc" in line]
    assert line.startswith('- 1 × <at user_id="all">')
    assert line.endswith("缺货 (as for A)")


def test_mail_that_cannot_go_says_why(tenon, desk, post, certificate):
    def complaint(connection):
        return tenon.run(
            "alert", "test", write_all(tenon, *desk.alert(connection)), expect=1
        ).stderr

    assert "no such mailbox" in complaint(post(to=["ops@example.com", "gone@example.com"])[1])
    assert "535" in complaint(post("starttls", password="wrong")[1])
    server, plain = post()
    assert "STARTTLS" in complaint(plain | {"tls": {"ca": str(certificate.path)}})
    assert "certificate" in complaint(post("implicit")[1] | {"tls": {}})
    assert server.letters == []
