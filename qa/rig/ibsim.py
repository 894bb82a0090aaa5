"""The stock InfiniBand simulator and its console."""

import os
import re
import sysconfig
import uuid
from pathlib import Path
from typing import Mapping, Sequence

from qa.rig.process import Argument, Daemon
from qa.rig.topology import Port

PRELOAD = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH") / "umad2sim/libumad2sim.so"
NODE_LINE = re.compile(r"^(Switch|Ca|Hca|Rt)\s+(\d+)\s", re.MULTILINE)
REFUSAL = re.compile(r"not found|cannot|can't|unknown|\bbad\b|missing|\bnot\b|# no |must be|out of range",
                     re.IGNORECASE)


class Ibsim:
    """A running ibsim. A program started with its environment sees the fabric, and needs a writable cwd."""

    def __init__(self, directory: Path, topology: Path, wrapper: Sequence[Argument] = ()) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        socket_name = {"IBSIM_SOCKNAME": f"fabric-{uuid.uuid4().hex[:12]}"}
        self.environment = {**socket_name, "LD_PRELOAD": str(PRELOAD)}
        # Open for reading too, so that ibsim never sees its console end and a write never blocks.
        os.mkfifo(directory / "console")
        self._console = os.open(directory / "console", os.O_RDWR)
        self.daemon = Daemon("ibsim", [*wrapper, "ibsim", "-s", *_limits(topology), topology.resolve()],
                             socket_name, directory, stdin=self._console)
        self._answers = self.daemon.output.open(encoding="latin-1")
        try:
            self._exchange("")
        except BaseException:
            self.stop()
            raise

    def environment_at(self, node_id: str) -> dict[str, str]:
        """For a program that runs on another node than the topology's first."""
        return {**self.environment, "SIM_HOST": node_id}

    def console(self, *commands: str) -> str:
        """Runs the commands as one step, with no packet delivered between them, and returns the answer."""
        (self.directory / "commands").write_text("".join(f"{command}\n" for command in commands))
        answer = self._exchange("!commands\n")
        if REFUSAL.search(answer):
            raise RuntimeError(f"ibsim refused one of {commands[:10]}: {answer}")
        return answer

    def set_counters(self, port: Port, values: Mapping[str, int]) -> None:
        """Keys are ibsim's, like `PortCounters.SymbolErrorCounter`."""
        self.console(*(f"PerformanceSet {port.id} {name}={value}" for name, value in values.items()))

    def unplug(self, port: Port) -> None:
        self.console(f"Unlink {port.id}")

    def plug(self, one: Port, other: Port) -> None:
        self.console(f"Link {one.id} {other.id}")

    def lose_packets(self, port: Port, percent: int) -> None:
        """Drops that share of what enters the port, while its link stays up."""
        self.console(f"Error {port.id} {percent}")

    def stop(self) -> None:
        self.daemon.stop()
        self._answers.close()
        os.close(self._console)

    def _exchange(self, line: str) -> str:
        """ibsim echoes comments, so one marks the end of the answer."""
        os.write(self._console, f"{line}# done\n".encode())
        answer = ""

        def complete() -> bool:
            nonlocal answer
            answer += self._answers.read()
            return "# done" in answer

        self.daemon.wait_for("ibsim's console", complete)
        return answer


def _limits(topology: Path) -> list[Argument]:
    """ibsim allocates its tables at start, and the default sizes suit only small fabrics."""
    nodes = NODE_LINE.findall(topology.read_text("latin-1"))
    switches = sum(kind == "Switch" for kind, _ in nodes)
    ports = sum(int(count) + 1 for _, count in nodes)
    return ["-N", len(nodes) + 1, "-S", switches + 1, "-P", ports + 1]
