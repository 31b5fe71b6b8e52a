"""A real Dovecot on loopback ports, with one user whose mail is a Maildir."""

import getpass
import grp
import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path

import pytest
import trustme
from imapclient import IMAPClient

from tests.support.http import LoopbackServer, Response
from tests.support.installed import eventually

USER, PASSWORD, TOKEN = "me@example.org", 'sésame "ouvre" toi', "ya29.a-current-token"
_CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{root}/server.pem
ssl_key = <{root}/server.pem
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{root}/mail
mail_fsync = never
mailbox_idle_check_interval = 1s
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {root}/oauth2.conf
}}
passdb {{
  driver = passwd-file
  mechanisms = plain
  args = {root}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={root}/mail allow_all_users=yes
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {plain}
  }}
  inet_listener imaps {{
    port = {tls}
  }}
}}
"""


def mail(subject, body="Hello.", sender="Ada <ada@example.org>", sent=None):
    message = EmailMessage()
    message["Subject"], message["From"], message["To"] = subject, sender, USER
    message["Date"], message["Message-ID"] = formatdate(sent), make_msgid(domain="example.org")
    message.set_content(body)
    return message


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Dovecot:
    def __init__(self):
        self._program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self._program:
            pytest.skip("needs Dovecot")
        # Its sockets need a short path, and it keeps no mail as root.
        self.root, self._names = Path(tempfile.mkdtemp(dir="/tmp")), itertools.count(10**9)
        self._user = pwd.getpwnam(getpass.getuser() if os.getuid() else "nobody")
        self.plain, self.tls = _free_port(), _free_port()
        self.address = f"imaps://{USER}@127.0.0.1:{self.tls}/INBOX"
        self._tokens = LoopbackServer(self._token_info).start()
        authority, self.authority = trustme.CA(), self.root / "authority.pem"
        authority.cert_pem.write_to_path(self.authority)
        server = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        server.write_to_path(self.root / "server.pem")
        (self.root / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        (self.root / "oauth2.conf").write_text(f"tokeninfo_url = {self._tokens.url}/?token=\n")
        names = {"user": self._user.pw_name, "group": grp.getgrgid(self._user.pw_gid).gr_name}
        config = _CONFIG.format(root=self.root, plain=self.plain, tls=self.tls, **names)
        (self.root / "dovecot.conf").write_text(config)
        self.root.chmod(0o755)
        for folder in ("mail", "mail/new", "mail/cur", "mail/tmp"):
            (self.root / folder).mkdir()
            self._own(self.root / folder)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        self._tokens.stop()
        shutil.rmtree(self.root, ignore_errors=True)

    def start(self):
        self._process = subprocess.Popen([self._program, "-F", "-c", self.root / "dovecot.conf"])
        eventually(self._is_up)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    @property
    def dotenv(self):
        return f"IMAP_PASSWORD='{PASSWORD}'\nSSL_CERT_FILE={self.authority}\n"

    @property
    def log(self):
        return (self.root / "log").read_text()

    def client(self):
        client = IMAPClient("127.0.0.1", self.plain, ssl=False, timeout=60)
        client.plain_login(USER, PASSWORD)
        return client

    def deliver(self, *messages, arrived=None):
        for message in messages:
            file = self.root / "mail/tmp" / f"{next(self._names)}.test"
            file.write_bytes(message if isinstance(message, bytes) else message.as_bytes())
            self._own(file)
            os.utime(file, (arrived or time.time(),) * 2)
            file.rename(self.root / "mail/new" / file.name)

    def renumber(self, *, reverse=False, arrived=None):
        """As after a restore from a backup: the same mails, with new UIDs and a new UIDVALIDITY."""
        with self.client() as client:
            before = client.select_folder("INBOX", readonly=True)[b"UIDVALIDITY"]
        files = sorted(self.root.glob("mail/[nc][eu][wr]/*"), key=lambda file: file.name)
        for file in reversed(files) if reverse else files:
            if arrived:
                os.utime(file, (arrived, arrived))
            file.rename(self.root / "mail/new" / f"{next(self._names)}.test")
        for file in self.root.glob("mail/dovecot*"):
            file.unlink()
        (uids := self.root / "mail/dovecot-uidlist").write_text(f"3 V{before + 1} N1\n")
        self._own(uids)
        with self.client() as client:
            assert client.select_folder("INBOX", readonly=True)[b"UIDVALIDITY"] != before

    def _own(self, path):
        os.chown(path, self._user.pw_uid, self._user.pw_gid)

    def _is_up(self):
        assert self._process.poll() is None, "Dovecot did not start"
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.plain))

    def _token_info(self, request):
        json = {"Content-Type": "application/json"}
        if TOKEN in repr(request):
            return Response(200, f'{{"email": "{USER}"}}', json)
        return Response(401, '{"error": "invalid_token"}', json)
