"""What infiniband-diags says about a simulated fabric: the truth that the agent is compared with."""

import re
from pathlib import Path
from typing import NamedTuple

from qa.rig.process import Argument, Environment, run
from qa.rig.topology import port_key

NODE_LINE = re.compile(r'(Switch|Ca|Rt)\s+\d+ "\w-(\w+)"\s+# "(.*)"(?: \w+ port 0 lid (\d+) lmc \d+)?')
PORT_LINE = re.compile(r'\[(\d+)\]\S*\s+"\w-(\w+)"\[(\d+)\][^#]*# (?:lid (\d+) )?.* lid \d+ (\d+)x(\S+)')
FIELD_LINE = re.compile(r"^(\w+):\.*(.*)$", re.MULTILINE)


class LinkEnd(NamedTuple):
    guid: int
    number: int
    kind: str  # Switch, Ca or Rt
    name: str
    lid: int
    peer: str
    width: int
    speed: str


class Oracles:
    def __init__(self, directory: Path, environment: Environment) -> None:
        self._directory = directory
        self._environment = environment

    def run(self, *command: Argument) -> str:
        return run(command, self._environment, self._directory).stdout

    def ibnetdiscover(self) -> dict[str, LinkEnd]:
        """Both ends of every link, by `GUID:PORT`."""
        ends = {}
        for line in self.run("ibnetdiscover", "-o", 32).split("\n"):
            if found := NODE_LINE.match(line):
                kind, guid, name, switch_lid = found[1], int(found[2], 16), found[3], found[4]
            elif found := PORT_LINE.match(line):
                ends[port_key(guid, int(found[1]))] = LinkEnd(
                    guid, int(found[1]), kind, name, int(switch_lid or found[4]),
                    port_key(int(found[2], 16), int(found[3])), int(found[5]), found[6])
            elif line.startswith("["):
                raise RuntimeError(f"ibnetdiscover: cannot read {line!r}")
        return ends

    def perfquery(self, end: LinkEnd, extended: bool = False) -> dict[str, int]:
        return self.perfquery_with(end, *(["-x"] if extended else []))

    def perfquery_with(self, end: LinkEnd, *options: str) -> dict[str, int]:
        output = self.run("perfquery", *options, end.lid, end.number)
        return {name: int(value, 0) for name, value in FIELD_LINE.findall(output)}

    def clear_errors(self, end: LinkEnd) -> None:
        """Resets PortCounters, as an operator would."""
        self.run("perfquery", "-R", end.lid, end.number)

    def smpquery(self, attribute: str, *address: Argument) -> dict[str, str]:
        return dict(FIELD_LINE.findall(self.run("smpquery", attribute, *address)))
