"""Has bare_loop.c send the requests of one of the agent's sweeps."""

from collections import defaultdict, deque

from qa.bench.samples import Cost
from qa.bench.testbed import PROGRAMS, Testbed
from qa.rig.oracles import LinkEnd

PORT_COUNTERS = 0x12
PORT_COUNTERS_EXTENDED = 0x1D
PORT_INFO = 0x15


def _routes(testbed: Testbed) -> dict[int, str]:
    """The shortest directed route to each node, by GUID."""
    local = testbed.oracles.smpquery("nodeinfo", "-D", 0)
    origin = int(local["Guid"], 16)
    exits: dict[int, list[LinkEnd]] = defaultdict(list)
    for end in testbed.ports.values():
        if end.kind == "Switch" or (end.guid, end.number) == (origin, int(local["LocalPort"])):
            exits[end.guid].append(end)
    routes, queue = {origin: "0"}, deque([origin])
    while queue:
        for end in exits[queue.popleft()]:
            if (peer := testbed.ports[end.peer].guid) not in routes:
                routes[peer] = f"{routes[end.guid]},{end.number}"
                queue.append(peer)
    return routes


class BareLoop:
    def __init__(self, testbed: Testbed) -> None:
        self._testbed = testbed
        self._routes = _routes(testbed)
        self._ends = list(testbed.ports.values())
        attributes = [PORT_COUNTERS_EXTENDED] if testbed.modern else [PORT_COUNTERS, PORT_COUNTERS_EXTENDED]
        self._counter_reads = [f"{end.lid} {attribute} {end.number}\n"
                               for end in self._ends for attribute in attributes]

    def measure(self, requests: int) -> Cost:
        """One pass of that many requests, after a pass to warm up.

        They read every linked port's counters. What is left of the number stands for the agent's topology
        upkeep: PortInfo by directed route, spread evenly over the ports.
        """
        upkeep = requests - len(self._counter_reads)
        if upkeep < 0:
            raise RuntimeError(f"{requests} requests are too few to read {len(self._ends)} ports")
        checked = [self._ends[n * len(self._ends) // upkeep] for n in range(upkeep)]
        checks = [f"{end.lid} {PORT_INFO} {end.number} {self._routes[end.guid]}\n" for end in checked]
        file = self._testbed.directory / "requests"
        file.write_text("".join(self._counter_reads + checks))
        last_pass = self._testbed.run(PROGRAMS / "bare_loop", file, 2).splitlines()[-1]
        return Cost(*map(float, last_pass.split()))
