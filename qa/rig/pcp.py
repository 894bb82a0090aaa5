"""A complete PCP installation in one directory, which shares only read-only files with the host's."""

import grp
import http.client
import os
import pwd
import socket
from pathlib import Path
from typing import Optional, Sequence

from qa.rig.process import BASE_ENVIRONMENT, Argument, Daemon, Environment, User, run
from qa.rig.wait import DEADLINE

HOST_SETTINGS = dict(line.split("=", 1) for line in Path("/etc/pcp.conf").read_text().splitlines()
                     if line.startswith("PCP_"))
HOST_PROGRAMS = Path(HOST_SETTINGS["PCP_BINADM_DIR"])

# Every setting that names something which PCP writes to, or starts a service from.
PRIVATE_DIRECTORIES = {
    "PCP_ARCHIVE_DIR": "log/pmlogger", "PCP_BINADM_DIR": "bin", "PCP_ETC_DIR": "etc", "PCP_LOG_DIR": "log",
    "PCP_PMDAS_DIR": "var/pmdas", "PCP_RC_DIR": "services", "PCP_RUN_DIR": "run",
    "PCP_SYSCONFIG_DIR": "etc", "PCP_SYSCONF_DIR": "etc/pcp", "PCP_SYSTEMDUNIT_DIR": "services",
    "PCP_TMPFILE_DIR": "tmp", "PCP_TMP_DIR": "var/tmp", "PCP_VAR_DIR": "var",
}
PRIVATE_FILES = {
    "PCP_PMCDCONF_PATH": "etc/pmcd.conf", "PCP_PMCDOPTIONS_PATH": "etc/pmcd.options",
    "PCP_PMPROXYOPTIONS_PATH": "etc/pmproxy.options", "PCP_TLSCONF_PATH": "etc/tls.conf",
    "PCP_PS_PROG": "bin/ps-of-tree",
}

# Install and Remove find pmcd and the agent by name. With these two they find only this tree's.
PMCD_PID = 'read -r pmcd _ <"$PCP_DIR/log/pmcd/pmcd.daemon" || exit\n'
CONFINED_PROGRAMS = {
    "ps-of-tree": PMCD_PID + 'exec ps -fww --pid "$pmcd" --ppid "$pmcd"\n',
    "pmsignal": PMCD_PID + '[ "$*" = "-a -s HUP pmcd" ] && exec kill -s HUP "$pmcd"\nexec kill "$@"\n',
}


class PcpTree:
    """pmcd, pmlogger and pmproxy for the calling user, listening on loopback only. stop() ends them all."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.socket = directory / "run/pmcd.socket"
        self.logs = directory / "log/pmcd"
        self.pmcd: Optional[Daemon] = None
        self._user = pwd.getpwuid(os.getuid()).pw_name
        self._clients: list[Daemon] = []
        self._reserved: list[socket.socket] = []
        self._agents: dict[str, str] = {}
        self._namespaces: list[Path] = []
        self._proxy_port = self._reserve_port()
        self.environment = {
            "PCP_DIR": str(directory), "PCP_CONF": str(directory / "etc/pcp.conf"), "HOME": str(directory),
            "PMCD_SOCKET": str(self.socket), "PMCD_PORT": str(self._reserve_port()),
            "PMLOGGER_LOCAL": "1", "PMLOGGER_PORT": str(self._reserve_port()),
            "PATH": f"{directory}/bin:{BASE_ENVIRONMENT['PATH']}",
        }
        self.tcp_host = f"127.0.0.1:{self.environment['PMCD_PORT']}"
        self._write_settings()
        self._link_programs()
        self._add_pmcd_agent()

    def run(self, *command: Argument, cwd: Optional[Path] = None, user: Optional[User] = None) -> str:
        """Runs a PCP tool, which talks to this tree's pmcd, and returns what it printed."""
        return run(command, self.environment, cwd or self.directory, user=user).stdout

    def add_agent(self, name: str, domain: int, command: Sequence[Argument], environment: Environment,
                  namespace: Path) -> None:
        """Has the next pmcd run a pipe agent. namespace is its `root` file; only it gets the environment."""
        settings = [f"{key}={value}" for key, value in environment.items()]
        words = " ".join(f'"{word}"' for word in [*settings, *command])
        self._agents[name] = f"{name} {domain} pipe binary /usr/bin/env {words}"
        self._add_namespace(name, namespace)

    def start_pmcd(self, environment: Optional[Environment] = None) -> None:
        """Starts pmcd with the agents added so far. Those installed later inherit the environment."""
        access = '[access]\ndisallow ".*" : store;\ndisallow ":*" : store;\nallow "local:*" : all;\n'
        (self.directory / "etc/pmcd.conf").write_text("\n".join([*self._agents.values(), access]))
        self.pmcd = Daemon("pmcd", ["pmcd", *self._server_options(), "-s", self.socket],
                           {**self.environment, **(environment or {})}, self.logs)
        self.pmcd.wait_for("pmcd to answer", lambda: self.socket.exists() and run(
            ["pminfo", "-f", "pmcd.pid"], self.environment, self.directory, check=False).returncode == 0)

    def stop_pmcd(self) -> None:
        if self.pmcd:
            self.pmcd.stop()
        self.pmcd = None

    def start_logger(self, metrics: Sequence[str], interval: str, archive: Path) -> Daemon:
        """Starts pmlogger. The archive is complete once the returned process is stopped."""
        config = archive.with_suffix(".config")
        config.write_text(f"log mandatory on {interval} {{ {' '.join(metrics)} }}\n")
        command: list[Argument] = ["pmlogger", "-U", self._user, "-c", config, archive]
        self._clients.append(Daemon("pmlogger", command, self.environment, self.directory / "log/pmlogger"))
        return self._clients[-1]

    def start_proxy(self) -> None:
        """Starts pmproxy for its HTTP interface alone, with no key server behind it."""
        nobody_listens = f"enabled = false\nservers = 127.0.0.1:{self._reserve_port()}\n"
        config = self.directory / "etc/pmproxy.conf"
        config.write_text("[pmproxy]\npcp.enabled = false\nredis.enabled = false\nsecure.enabled = false\n"
                          + "".join(f"[{part}]\n{nobody_listens}" for part in ("redis", "keys"))
                          + "".join(f"[{part}]\nenabled = false\n"
                                    for part in ("discover", "pmsearch", "pmseries")))
        command = ["pmproxy", *self._server_options(), "-c", str(config), "-p", str(self._proxy_port),
                   "-s", str(self.directory / "run/pmproxy.socket")]
        self._clients.append(Daemon("pmproxy", command, self.environment, self.directory / "log/pmproxy"))
        self._clients[-1].wait_for("pmproxy to listen", self._proxy_listens)

    def http_get(self, path: str) -> str:
        """Asks pmproxy. urllib would send `Connection: close`, on which PCP 6.0 cuts replies short."""
        connection = http.client.HTTPConnection("127.0.0.1", self._proxy_port, timeout=DEADLINE)
        try:
            connection.request("GET", path)
            reply = connection.getresponse()
            body = reply.read().decode("latin-1")
        finally:
            connection.close()
        if reply.status != http.client.OK:
            raise RuntimeError(f"GET {path}: {reply.status} {body}")
        return body

    def stop(self) -> None:
        for client in self._clients:
            client.stop()
        self.stop_pmcd()
        for reservation in self._reserved:
            reservation.close()

    def _server_options(self) -> list[str]:
        """In the foreground, not advertised on the network, on loopback, as the calling user."""
        return ["-f", "-A", "-i", "127.0.0.1", "-U", self._user, "-x", "/dev/stderr"]

    def _proxy_listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._proxy_port)) == 0

    def _reserve_port(self) -> int:
        """A socket that is bound but not listening keeps its port from all but a server that asks for it."""
        reservation = socket.socket()
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        self._reserved.append(reservation)
        return int(reservation.getsockname()[1])

    def _write_settings(self) -> None:
        for folder in [*PRIVATE_DIRECTORIES.values(), "log/pmcd", "var/pmns", "var/config/pmda",
                       "var/tmp/pmlogger", "var/tmp/pmproxy", "etc/pcp/labels"]:
            (self.directory / folder).mkdir(parents=True, exist_ok=True)
        private = PRIVATE_DIRECTORIES | PRIVATE_FILES
        settings = {
            **HOST_SETTINGS, **{key: f"{self.directory}/{path}" for key, path in private.items()},
            "PCP_USER": self._user, "PCP_GROUP": grp.getgrgid(os.getgid()).gr_name,
            "PCP_PYTHON_PROG": "/usr/bin/python3",
        }
        lines = [f"{key}={value}\n" for key, value in settings.items()]
        (self.directory / "etc/pcp.conf").write_text("".join(lines))
        (self.directory / "etc/pcp.env").symlink_to("/etc/pcp.env")

    def _link_programs(self) -> None:
        for program in HOST_PROGRAMS.iterdir():
            if program.name not in CONFINED_PROGRAMS:
                (self.directory / "bin" / program.name).symlink_to(program)
        for name, script in CONFINED_PROGRAMS.items():
            (self.directory / "bin" / name).write_text(f"#!/bin/sh\n{script}")
            (self.directory / "bin" / name).chmod(0o755)

    def _add_pmcd_agent(self) -> None:
        """pmlogger and Install both ask pmcd about itself."""
        self._agents["pmcd"] = f"pmcd 2 dso pmcd_init {HOST_SETTINGS['PCP_PMDAS_DIR']}/pmcd/pmda_pmcd.so"
        host_names = Path(HOST_SETTINGS["PCP_VAR_DIR"]) / "pmns"
        domains = [line.split() for line in (host_names / "stdpmid.pcp").read_text().splitlines()]
        macros = [f"#define {row[0]} {row[1]}\n" for row in domains if len(row) == 2 and row[1].isdigit()]
        (self.directory / "var/pmns/stdpmid").write_text("".join(macros))
        self._add_namespace("pmcd", host_names / "root_pmcd")

    def _add_namespace(self, name: str, namespace: Path) -> None:
        # Each is expanded in its own directory first, because that is where its includes are looked for.
        expanded, merged = self.directory / f"var/pmns/root_{name}", self.directory / "var/pmns/root"
        expanded.unlink(missing_ok=True)
        self.run("pmnsmerge", "-f", namespace.name, expanded, cwd=namespace.parent)
        if expanded not in self._namespaces:
            self._namespaces.append(expanded)
        merged.unlink(missing_ok=True)
        self.run("pmnsmerge", "-f", *self._namespaces, merged)
