"""The agent's PA server as its clients meet it: certificates, <Fe>, opapaquery, paquery and raw frames.

    fe = Fe(site.directory)
    agent = lab.start_configured(fe.element())
    fe.opapaquery("-o", "groupList").stdout
    paquery(agent, "-o", "groupList").stdout
"""

import socket
import ssl
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple, Optional, Sequence

from qa.rig import paths
from qa.rig.agent import Agent
from qa.rig.process import Argument, User, run
from qa.rig.wait import DEADLINE

LOOPBACK = "127.0.0.1"
ADMIN, READER = "admin", "reader"
MAKE_CERTIFICATES = paths.SOURCE / "scripts/make-certificates"
MAGIC = 0x31E0CC01
GET, SET, GET_TABLE = 0x01, 0x02, 0x12
UTC = {"TZ": "UTC"}

Finished = subprocess.CompletedProcess[str]


class Reply(NamedTuple):
    status: int
    transaction: int
    stride: int
    payload: bytes


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def socket_path(agent: Agent) -> Path:
    """Of an agent that was given no state directory."""
    return agent.pcp.directory / "var/fabric/pa.socket"


def paquery(agent: Agent, *arguments: Argument, check: bool = True, user: Optional[User] = None) -> Finished:
    """paquery as it finds the local agent by itself."""
    return run([paths.BUILD / "paquery", *arguments], {**agent.pcp.environment, **UTC}, agent.pcp.directory,
               check, user=user)


def connect_local(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(DEADLINE)
    connection.connect(str(path))
    return connection


def frame(attribute: int = 0x01, method: int = GET, payload: bytes = b"", transaction: int = 1) -> bytes:
    """A request as opapaquery sends it; by default for ClassPortInfo."""
    mad = struct.pack(">4B4xQH19x3s16x", 0x80, 0x32, 0x80, method, transaction, attribute, b"\x00\x06\x6a")
    mad += payload
    return struct.pack(">4I8x", MAGIC, 24 + len(mad) + 12, 0x80, len(mad)) + mad + bytes(12)


def _receive(connection: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        piece = connection.recv(size - len(data))
        if not piece:
            raise ConnectionAbortedError("the server closed the connection")
        data += piece
    return bytes(data)


def read_reply(connection: socket.socket) -> Reply:
    magic, length = struct.unpack(">II", _receive(connection, 8))
    if magic != MAGIC:
        raise ValueError(f"a reply starts with {magic:#x}")
    mad = _receive(connection, length - 8)[16:]
    status, transaction, stride = struct.unpack_from(">4xH2xQ28xH", mad)
    return Reply(status, transaction, 8 * stride, mad[56:])


def ask(connection: socket.socket, request: bytes = frame()) -> Reply:
    connection.sendall(request)
    return read_reply(connection)


class Fe:
    """A free loopback port, and certificates for ADMIN, who may clear, and READER, who may not."""

    def __init__(self, directory: Path, tls: bool = True, name: str = "certificates") -> None:
        self.directory = directory / name
        self.tls = tls
        self.port = free_port()
        self.directory.mkdir()
        if tls:
            run([MAKE_CERTIFICATES, self.directory, ADMIN, READER], {}, directory)

    def element(self, administrators: Sequence[str] = (f"CN={ADMIN}",), **more: Argument) -> str:
        """<Fe>. Keywords add elements to it or replace them."""
        settings: dict[str, Argument] = {"Listen": f"{LOOPBACK}:{self.port}"}
        if self.tls:
            settings.update(Certificate=self.directory / "server.pem",
                            PrivateKey=self.directory / "server.key", CaCertificate=self.directory / "ca.pem")
        elements = [*{**settings, **more}.items()]
        elements += [("Administrator", subject) for subject in administrators if self.tls]
        return "<Fe>" + "".join(f"<{name}>{value}</{name}>" for name, value in elements) + "</Fe>"

    def parameters(self, client: str = ADMIN) -> Path:
        """The file for -T."""
        return self.directory / f"{client}.xml"

    def options(self, client: str = ADMIN) -> list[Argument]:
        tls: list[Argument] = ["-T", self.parameters(client)] if self.tls else []
        return ["-b", LOOPBACK, "-p", self.port, *tls]

    def opapaquery(self, *arguments: Argument, client: str = ADMIN, check: bool = True) -> Finished:
        return run(["opapaquery", *self.options(client), *arguments], UTC, self.directory, check)

    def paquery(self, *arguments: Argument, client: str = ADMIN, check: bool = True) -> Finished:
        return run([paths.BUILD / "paquery", *self.options(client), *arguments], UTC, self.directory, check)

    def connect_tcp(self) -> socket.socket:
        return socket.create_connection((LOOPBACK, self.port), DEADLINE)

    def connect(self, client: Optional[str] = ADMIN,
                version: Optional[ssl.TLSVersion] = None) -> socket.socket:
        """With TLS, if the server has it. With None for the client, it shows no certificate."""
        if not self.tls:
            return self.connect_tcp()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.load_verify_locations(self.directory / "ca.pem")
        if version:
            context.minimum_version = context.maximum_version = version
        if client:
            context.load_cert_chain(self.directory / f"{client}.pem", self.directory / f"{client}.key")
        return context.wrap_socket(self.connect_tcp())
