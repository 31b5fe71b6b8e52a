import base64
import shlex
import socketserver
import threading
from contextlib import suppress

import pytest


class Session(socketserver.BaseRequestHandler):
    """The part of RFC 3501 that a reader needs. Any command that could write is BAD."""

    def handle(self):
        with suppress(OSError):
            self.secure = self.known = self.selected = False
            self.stream = self.request.makefile("rb")
            if not self.server.starttls:
                self.encrypt()
            self.send("* OK ready")
            while line := self.stream.readline():
                tag, verb, *words = shlex.split(line.decode("ascii"))
                self.send(f"{tag} {getattr(self, f'do_{verb}', lambda *_: 'BAD no')(*words)}")
                if verb == "STARTTLS":
                    self.encrypt()

    def finish(self):
        self.stream.close()
        self.request.close()

    def encrypt(self):
        self.request = self.server.context.wrap_socket(self.request, server_side=True)
        self.stream, self.secure = self.request.makefile("rb"), True

    def send(self, text):
        self.request.sendall(text.encode() + b"\r\n")

    def do_CAPABILITY(self):
        self.send(f"* CAPABILITY IMAP4rev1 {'AUTH=PLAIN' if self.secure else 'STARTTLS'}")
        return "OK done"

    def do_STARTTLS(self):
        return "OK begin"

    def do_LOGOUT(self):
        self.send("* BYE")
        return "OK done"

    def do_LOGIN(self, user, password):
        self.server.logins += 1
        self.known = self.secure and (user, password) == ("a user", self.server.password)
        return "OK in" if self.known else f"NO [AUTHENTICATIONFAILED] not {password}"

    def do_AUTHENTICATE(self, mechanism):
        self.send("+ ")
        return self.do_LOGIN(*base64.b64decode(self.stream.readline()).decode().split("\0")[1:])

    def do_EXAMINE(self, name):
        self.selected = self.known and name == self.server.mailbox
        if not self.selected:
            return "NO no such mailbox"
        self.send(f"* FLAGS (\\Seen)\r\n* {len(self.server.mail)} EXISTS\r\n* 0 RECENT")
        self.send(f"* OK [UIDVALIDITY {self.server.validity}] valid")
        if self.server.tells_uidnext:
            self.send(f"* OK [UIDNEXT {self.server.last_uid + 1}] next")
        return "OK [READ-ONLY] done"

    def do_UID(self, verb, first, *rest):
        mail = self.server.mail
        if self.selected and verb == "SEARCH":
            start = min(int(rest[0].removesuffix(":*")), max(mail, default=0))
            self.send(" ".join(["* SEARCH", *(str(uid) for uid in mail if uid >= start)]))
        elif self.selected and verb == "FETCH" and rest[0].startswith("(BODY.PEEK["):
            for number, (uid, headers) in enumerate(mail.items(), 1):
                if str(uid) in first.split(","):
                    item = f"BODY[HEADER.FIELDS (FROM SUBJECT)] {{{len(headers.encode())}}}"
                    self.send(f"* {number} FETCH (UID {uid} {item}\r\n{headers})")
            self.send("* 1 FETCH (FLAGS (\\Seen))")
        else:
            return "BAD no"
        return "OK done"


class MailServer(socketserver.ThreadingTCPServer):
    daemon_threads, tells_uidnext, starttls = True, True, False
    password, mailbox, validity, last_uid, logins = 'p"a ss\\', "INBOX", 7, 0, 0

    def receive(self, subject, sender="shop@example.invalid"):
        self.last_uid += 3
        self.mail[self.last_uid] = f"From: {sender}\r\nSubject: {subject}\r\n\r\n"


@pytest.fixture
def server(certificate):
    with MailServer(("127.0.0.1", 0), Session) as server:
        server.context, server.trust = certificate()
        server.mail = {}
        server.receive("Old")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def reader(job, server):
    def make(*args, **env):
        env = {"IMAP_PASSWORD": server.password, "SSL_CERT_FILE": server.trust} | env
        return job("imap_new.py", f"127.0.0.1:{server.server_address[1]}", "a user", *args, **env)

    return make


@pytest.mark.parametrize("tells_uidnext", [True, False])
def test_new_mail_is_listed_once(server, reader, tells_uidnext):
    server.tells_uidnext, watch = tells_uidnext, reader()
    assert watch.tick().quiet and watch.tick().quiet
    server.receive("=?utf-8?q?Gr=C3=BC=C3=9Fe?=\r\n again")
    server.receive("naïve =?utf-8?q?a=0Ab?=", sender='"broken <@')
    assert watch.tick().report.splitlines() == [
        "New mail in INBOX:",
        "shop@example.invalid: Grüße again",
        '"broken <@: naïve a b',
    ]
    server.mail.clear()
    assert watch.tick().quiet


def test_a_flood_carries_over_to_the_next_run(server, reader):
    watch = reader()
    watch.tick()
    for number in range(52):
        server.receive(f"n{number}")
    assert "2 more" in watch.tick().lines[-1]
    assert [line[-3:] for line in watch.tick().lines[1:]] == ["n50", "n51"]


def test_renumbering_is_reported_and_the_watch_goes_on(server, reader):
    server.last_uid, watch = 900, reader()
    watch.tick()
    server.validity, server.last_uid = 8, 3
    assert "renumbered" in watch.tick().report
    server.receive("Fresh")
    assert "Fresh" in watch.tick().report


def test_starttls_with_a_password_and_mailbox_beyond_ascii(server, reader):
    server.starttls, server.password, server.mailbox = True, "pässword", "R&-D Entw&APw-rfe"
    assert reader("--starttls", "R&D Entwürfe").tick().quiet


def test_an_untrusted_server_never_gets_the_password(server, reader):
    assert "certificate verify failed" in reader(SSL_CERT_FILE="").tick().failure
    assert server.logins == 0


def test_mistakes_are_named_without_the_password(reader):
    failure = reader(IMAP_PASSWORD="wr0ng").tick().failure
    assert "AUTHENTICATIONFAILED" in failure and "wr0ng" not in failure
    assert "no such mailbox" in reader("Nope").tick().failure
    assert "--env IMAP_PASSWORD" in reader(IMAP_PASSWORD="").tick().failure
