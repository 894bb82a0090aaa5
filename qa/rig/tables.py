"""Forwarding tables as the switches hold them, whichever manager wrote them."""

import copy
import re
from collections import Counter
from pathlib import Path
from random import Random

from qa.rig.oracles import LinkEnd, Oracles
from qa.rig.process import run
from qa.rig.topology import port_key

TABLE_TITLE = re.compile(r"^Unicast lids .*? guid (0x\w+) .*$", re.MULTILINE)
ENTRY = re.compile(r"^(0x\w{4}) (\d{3}) ", re.MULTILINE)
NO_ROUTE = 0xff
IBDMCHK_TIMEOUT = 600


class Tables:
    """A snapshot by ibnetdiscover and dump_fts.

    `adapters` are the end ports on switches. `hosts` leaves out those that are part of a switch.
    """

    def __init__(self, oracles: Oracles) -> None:
        self.ends = oracles.ibnetdiscover()
        self.adapters = [end for end in self.ends.values()
                         if end.kind != "Switch" and self.ends[end.peer].kind == "Switch"]
        self.hosts = [end for end in self.adapters if "Aggregation Node" not in end.name]
        size = max(end.lid for end in self.ends.values()) + 1
        _, *parts = TABLE_TITLE.split(oracles.run("dump_fts", "-n"))
        self.by_switch = {int(guid, 16): _parse_table(text, size)
                          for guid, text in zip(parts[::2], parts[1::2])}

    def link_loads(self) -> dict[str, int]:
        """Ordered pairs of hosts on each link between switches, by the `GUID:PORT` that they leave from.

        Raises ValueError if a route does not arrive.
        """
        beyond = {(end.guid, end.number): self.ends[end.peer].guid for end in self.ends.values()
                  if end.kind == self.ends[end.peer].kind == "Switch"}
        loads = dict.fromkeys(beyond, 0)
        senders = Counter(self.ends[host.peer].guid for host in self.hosts)
        for host in self.hosts:
            last = self.ends[host.peer]
            if self.by_switch[last.guid][host.lid] != last.number:
                raise ValueError(f"{host.peer} is not the way to LID {host.lid} on its own switch")
            self._carry(dict(senders), host.lid, last.guid, beyond, loads)
        return {port_key(*link): load for link, load in loads.items()}

    def busiest_link(self) -> int:
        return max(self.link_loads().values(), default=0)

    def sampled(self, adapters: int) -> "Tables":
        """All switches, but at most that many adapters: ibdmchk's time grows with the pairs."""
        dropped = set(Random(1).sample(self.adapters, max(0, len(self.adapters) - adapters)))
        sample = copy.copy(self)
        sample.ends = {key: end for key, end in self.ends.items()
                       if end not in dropped and self.ends[end.peer] not in dropped}
        sample.adapters = [end for end in self.adapters if end not in dropped]
        sample.hosts = [end for end in self.hosts if end not in dropped]
        return sample

    def ibdmchk(self, directory: Path) -> str:
        """Returns ibdmchk's report. It crashes after its verdict, so the exit status says nothing."""
        directory.mkdir(parents=True, exist_ok=True)
        self.write_ibdmchk_files(directory)
        command = ["stdbuf", "-oL", "ibdmchk", "-s", "subnet.lst", "-f", "fdbs", "-m", "mcfdbs", "-a"]
        return run(command, {}, directory, check=False, timeout=IBDMCHK_TIMEOUT).stdout

    def write_ibdmchk_files(self, directory: Path) -> None:
        """subnet.lst, fdbs, and an mcfdbs without groups."""
        ports: dict[int, int] = {}
        for end in self.ends.values():
            ports[end.guid] = max(end.number, ports.get(end.guid, 0))
        described = {key: _describe(end, ports[end.guid]) for key, end in self.ends.items()}
        (directory / "subnet.lst").write_text("".join(
            f"{described[key]} {described[end.peer]} PHY=4x LOG=ACT SPD=2.5\n"
            for key, end in self.ends.items()))
        lids = sorted({end.lid for end in self.ends.values()})
        with (directory / "fdbs").open("w") as file:
            for guid, table in self.by_switch.items():
                file.write(f"dump_ucast_routes: Switch 0x{guid:016x}\nLID    : Port : Hops : Optimal\n")
                file.writelines(f"0x{lid:04X} : {table[lid]:03}  : 00   : yes\n"
                                for lid in lids if table[lid] != NO_ROUTE)
        (directory / "mcfdbs").write_text("")

    def _carry(self, flows: dict[int, int], lid: int, last: int, beyond: dict[tuple[int, int], int],
               loads: dict[tuple[int, int], int]) -> None:
        """Moves all that is bound for one LID a hop at a time."""
        for _ in self.by_switch:
            flows.pop(last, None)
            if not flows:
                return
            arrived: dict[int, int] = {}
            for guid, flow in flows.items():
                link = guid, self.by_switch[guid][lid]
                if link not in beyond:
                    raise ValueError(f"the route to LID {lid} ends at {port_key(*link)}")
                loads[link] += flow
                arrived[beyond[link]] = arrived.get(beyond[link], 0) + flow
            flows = arrived
        raise ValueError(f"the route to LID {lid} goes in a circle")


def _parse_table(text: str, size: int) -> bytes:
    ports = {int(lid, 16): int(port) for lid, port in ENTRY.findall(text)}
    return bytes(ports.get(lid, NO_ROUTE) for lid in range(size))


def _describe(end: LinkEnd, ports: int) -> str:
    """ibdmchk merges nodes of one name, so each is named by its GUID."""
    kind, port_guid = ("SW", end.guid) if end.kind == "Switch" else ("CA", end.guid + (end.number << 56))
    return (f"{{ {kind} Ports:{ports:02X} SystemGUID:{end.guid:016x} NodeGUID:{end.guid:016x} "
            f"PortGUID:{port_guid % 2**64:016x} VenID:000000 DevID:0000 Rev:00000000 "
            f"{{n{end.guid:016x} HCA-1}} LID:{end.lid:04X} PN:{end.number:02X} }}")
