import ipaddress
import json
import os
import ssl
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cron.gates.wake_line import read_wake_line
from gateway.config.bundle import bundled


@dataclass
class Tick:
    code: int
    output: str
    error: str
    lines: list
    gate: dict

    @property
    def quiet(self):
        return self.code == 0 and self.gate.get("wakeAgent") is False and not self.lines

    @property
    def report(self):
        assert self.code == 0 and self.gate["wakeAgent"] is True, self
        return "\n".join(self.lines)

    @property
    def failure(self):
        assert self.code != 0 and "Traceback" not in self.error, self
        return self.error


class Job:
    """Runs an example as the gateway does, handing each run the last state."""

    def __init__(self, folder, name, *args, **env):
        self.folder, self.args, self.env, self.state = folder, args, env, None
        # -S leaves only the standard library.
        runner = ["bash"] if name.endswith(".sh") else [sys.executable, "-S"]
        self.command = [*runner, bundled("scripts") / name]

    def tick(self):
        env = {
            "PATH": os.environ["PATH"],
            "HOME": self.folder,
            "WAKEGATE_HOME": self.folder,
            "WAKEGATE_STATE": "" if self.state is None else json.dumps(self.state),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": self.folder.parent,
        }
        done = subprocess.run(
            [*self.command, *self.args],
            cwd=self.folder,
            env=env | self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        output = done.stdout.decode()
        lines, gate = output.splitlines(), {}
        if done.returncode == 0 and lines and lines[-1].startswith('{"wakeAgent"'):
            gate = json.loads(lines.pop())
            verdict = read_wake_line(output)
            assert verdict.closed is not gate["wakeAgent"] and not verdict.warning
        self.state = gate.get("state", self.state)
        return Tick(done.returncode, output, done.stderr.decode(), lines, gate)


@pytest.fixture
def job(tmp_path):
    return lambda name, *args, **env: Job(tmp_path, name, *args, **env)


@pytest.fixture
def certificate(tmp_path):
    """Makes a self-signed certificate for 127.0.0.1: a server's context, and the file to trust."""

    def make(days=90):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        name = x509.Name.from_rfc4514_string("CN=loopback")
        address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
        signed = (
            x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=30))
            .not_valid_after(now + timedelta(days=days))
            .add_extension(x509.SubjectAlternativeName([address]), critical=False)
            .sign(key, hashes.SHA256())
        )
        pem, file = serialization.Encoding.PEM, tmp_path / "certificate.pem"
        private = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        file.write_bytes(signed.public_bytes(pem) + key.private_bytes(pem, *private))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context, file

    return make
