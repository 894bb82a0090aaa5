"""The project's own simulator. docs/simulator.md lists its commands."""

import shlex
from pathlib import Path
from typing import NamedTuple, Sequence

from qa.rig import paths
from qa.rig.process import Argument, Daemon, run

PROGRAM = paths.BUILD / "fabricsim"
PRELOAD = paths.BUILD / "libfabricsim.so"


class Sent(NamedTuple):
    """How many packets of one kind a process has sent."""

    program: str
    pid: int
    mgmt_class: int
    method: int
    attribute: int
    packets: int


def load_command(file: Path, configured: bool = True) -> str:
    return f"load {shlex.quote(str(file.resolve()))}{'' if configured else ' unconfigured'}"


class Fabricsim:
    """A running fabricsim. A program started with its environment sees the fabric."""

    def __init__(self, directory: Path, commands: Sequence[str], seed: int = 1,
                 wrapper: Sequence[Argument] = ()) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.socket = directory / "socket"
        self.environment = {"FABRICSIM_SOCKET": str(self.socket), "LD_PRELOAD": str(PRELOAD)}
        arguments = ["-s", str(self.socket), "-r", str(seed), "-f", self._script(commands)]
        self.daemon = Daemon("fabricsim", [*wrapper, PROGRAM, *arguments], {}, directory)
        try:
            self.daemon.wait_for("it listens", lambda: b"listening on" in self.daemon.output.read_bytes())
        except BaseException:
            self.stop()
            raise

    def environment_at(self, host: str) -> dict[str, str]:
        """For a program that runs on another host, or node, than the default."""
        return {**self.environment, "FABRICSIM_HOST": host}

    def command(self, *commands: str) -> str:
        """Runs the commands as one step, and returns what they print. Raises RuntimeError on a refusal."""
        script = self._script(commands)
        return run([PROGRAM, "ctl", "-s", self.socket, "-f", script], {}, self.directory).stdout

    def truth(self, ports: str, *counters: str) -> dict[str, dict[str, int]]:
        """What the ports really counted, by `GUID:PORT` and then by counter."""
        return {port: {name: int(value) for name, value in fields.items()}
                for port, fields in self._by_port(" ".join(["truth", ports, *counters])).items()}

    def show(self, ports: str) -> dict[str, dict[str, str]]:
        """Each port's LID, state, rate, peer and so on."""
        return self._by_port(f"show {ports}")

    def sent(self, reset: bool = False) -> list[Sent]:
        found = []
        for line in self.command("sent reset" if reset else "sent").splitlines():
            client, *numbers = line.split()
            program, _, pid = client.rpartition(":")
            found.append(Sent(program, int(pid), *(int(number, 0) for number in numbers)))
        return found

    def stop(self) -> None:
        self.daemon.stop()

    def _by_port(self, question: str) -> dict[str, dict[str, str]]:
        lines = [line.split() for line in self.command(question).splitlines()]
        return {port: dict(field.split("=", 1) for field in fields) for port, *fields in lines}

    def _script(self, commands: Sequence[str]) -> str:
        script = self.directory / "commands"
        script.write_text("".join(f"{command}\n" for command in commands), encoding="latin-1")
        return str(script)
