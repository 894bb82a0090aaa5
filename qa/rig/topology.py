"""Made-up fabrics, written in the format that ibnetdiscover prints and ibsim loads."""

from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from random import Random
from typing import NamedTuple, Optional

FIRST_GUID = 0x0002C90400000000
GUID_STEP = 0x10  # ibsim numbers an adapter's ports upwards from its node GUID


def port_key(guid: int, number: int) -> str:
    """The first word of a port's instance name."""
    return f"0x{guid:016x}:{number}"


@dataclass(eq=False)
class Node:
    name: str
    guid: int
    is_switch: bool
    ports: int
    cables: dict[int, tuple["Port", str]] = field(default_factory=dict, repr=False)

    @property
    def id(self) -> str:
        """What ibsim's console and SIM_HOST call the node."""
        return f"{'S' if self.is_switch else 'H'}-{self.guid:016x}"

    def __getitem__(self, number: int) -> "Port":
        return Port(self, number)


class Port(NamedTuple):
    node: Node
    number: int

    @property
    def key(self) -> str:
        return port_key(self.node.guid, self.number)

    @property
    def id(self) -> str:
        return f'"{self.node.id}"[{self.number}]'

    @property
    def peer(self) -> "Port":
        """The other end of the cable, as first laid."""
        return self.node.cables[self.number][0]


class Topology:
    """Nodes and cables. A simulator's clients attach to the first node unless told otherwise."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []

    def __getitem__(self, name: str) -> Node:
        return next(node for node in self.nodes if node.name == name)

    def switch(self, name: str, ports: int) -> Node:
        return self._add(name, True, ports)

    def host(self, name: str, plugged_into: Optional[Port] = None, rate: str = "4xHDR",
             ports: int = 1) -> Node:
        host = self._add(name, False, ports)
        if plugged_into:
            self.cable(host[1], plugged_into, rate)
        return host

    def cable(self, one: Port, other: Port, rate: str = "4xHDR") -> None:
        one.node.cables[one.number] = (other, rate)
        other.node.cables[other.number] = (one, rate)

    def uncable(self, port: Port) -> None:
        """A host that is left without a cable goes too."""
        for end in (port.peer, port):
            del end.node.cables[end.number]
            if not end.node.cables:
                self.nodes.remove(end.node)

    def cabled_ports(self) -> list[Port]:
        return [node[number] for node in self.nodes for number in sorted(node.cables)]

    def write(self, path: Path) -> Path:
        path.write_text("\n".join(_describe(node) for node in self.nodes), encoding="latin-1")
        return path

    def _add(self, name: str, is_switch: bool, ports: int) -> Node:
        self.nodes.append(Node(name, FIRST_GUID + GUID_STEP * (len(self.nodes) + 1), is_switch, ports))
        return self.nodes[-1]


def _describe(node: Node) -> str:
    # ibsim has no escapes, but takes a description without quotes around it, up to the word "lid".
    name = f"{node.name} lid 0" if '"' in node.name else f'"{node.name}"'
    if node.is_switch:
        lines = [f"switchguid=0x{node.guid:x}", f'Switch {node.ports} "{node.id}" # {name} lid 0 lmc 0']
    else:
        lines = [f"caguid=0x{node.guid:x}", f'Ca {node.ports} "{node.id}" # {name}']
    own_lid = "" if node.is_switch else "lid 0 lmc 0 "
    for number, (peer, rate) in sorted(node.cables.items()):
        lines.append(f'[{number}] {peer.id} # {own_lid}"{peer.node.id}" lid 0 {rate}')
    return "\n".join(lines) + "\n"


def fat_tree(leaves: int, spines: int, hosts_per_leaf: int, pods: int = 1, cores_per_spine: int = 0,
             spare_ports: int = 0) -> Topology:
    """Pods in which each leaf is cabled to each spine, joined by core switches.

    Counts are per pod. A leaf has its hosts on ports 1 and up, then its spines, then the spare ports.
    Names count from `leaf01`, `spine01`, `core01` and `node001 HCA-1`.
    """
    topology = Topology()
    hosts = [topology.host(f"node{n + 1:03} HCA-1") for n in range(pods * leaves * hosts_per_leaf)]
    cores = [topology.switch(f"core{n + 1:02}", pods) for n in range(spines * cores_per_spine)]
    for pod in range(pods):
        pod_spines = [topology.switch(f"spine{pod * spines + n + 1:02}", leaves + cores_per_spine)
                      for n in range(spines)]
        for n, core in enumerate(cores):
            topology.cable(core[pod + 1], pod_spines[n // cores_per_spine][leaves + n % cores_per_spine + 1])
        for position in range(leaves):
            index = pod * leaves + position
            leaf = topology.switch(f"leaf{index + 1:02}", hosts_per_leaf + spines + spare_ports)
            for n in range(hosts_per_leaf):
                topology.cable(leaf[n + 1], hosts[index * hosts_per_leaf + n][1])
            for n, spine in enumerate(pod_spines):
                topology.cable(leaf[hosts_per_leaf + n + 1], spine[position + 1])
    return topology


def _cable_next(topology: Topology, one: Node, other: Node) -> None:
    topology.cable(one[len(one.cables) + 1], other[len(other.cables) + 1])


def _switches_with_hosts(topology: Topology, count: int, hosts_each: int, links: int) -> list[Node]:
    hosts = [topology.host(f"node{n + 1:03} HCA-1") for n in range(count * hosts_each)]
    switches = [topology.switch(f"switch{n + 1:02}", hosts_each + links) for n in range(count)]
    for n, host in enumerate(hosts):
        _cable_next(topology, switches[n // hosts_each], host)
    return switches


def trunked_tree(leaves: int, spines: int, hosts_per_leaf: int, trunk: int) -> Topology:
    """Two levels, with `trunk` cables from each leaf to each spine."""
    topology = Topology()
    lower = _switches_with_hosts(topology, leaves, hosts_per_leaf, spines * trunk)
    for n in range(spines):
        spine = topology.switch(f"spine{n + 1:02}", leaves * trunk)
        for leaf in lower:
            for _ in range(trunk):
                _cable_next(topology, leaf, spine)
    return topology


def torus(rows: int, columns: int, hosts_per_switch: int) -> Topology:
    topology = Topology()
    switches = _switches_with_hosts(topology, rows * columns, hosts_per_switch, 4)
    for n, switch in enumerate(switches):
        _cable_next(topology, switch, switches[n - n % columns + (n + 1) % columns])
        _cable_next(topology, switch, switches[(n + columns) % len(switches)])
    return topology


def dragonfly(group_size: int, hosts_per_switch: int) -> Topology:
    """Fully meshed groups, one more than a group has switches, with one cable between any two groups."""
    topology = Topology()
    switches = _switches_with_hosts(topology, group_size * (group_size + 1), hosts_per_switch, group_size)
    groups = [switches[first:first + group_size] for first in range(0, len(switches), group_size)]
    for group in groups:
        for one, other in combinations(group, 2):
            _cable_next(topology, one, other)
    for low, high in combinations(range(len(groups)), 2):
        _cable_next(topology, groups[low][high - 1], groups[high][low])
    return topology


def worn(topology: Topology, hosts: int, cables: int, seed: int) -> Topology:
    """Takes away hosts (never the first) and cables between switches, at random."""
    random = Random(seed)
    for host in random.sample([node for node in topology.nodes[1:] if not node.is_switch], hosts):
        topology.uncable(host[1])
    between = [port for port in topology.cabled_ports()
               if port.node.is_switch and port.peer.node.is_switch and port.node.guid < port.peer.node.guid]
    for port in random.sample(between, cables):
        topology.uncable(port)
    return topology
