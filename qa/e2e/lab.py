"""A running fabric with an agent on it, and the waits that many tests share."""

from qa.rig.topology import fat_tree
from qa.rig.wait import wait_for

FAST = ("-t", "0.1")
PROMPTLY, EVENTUALLY = 2, 30  # sweeps in which a change must show
SYMBOL_ERRORS = "PortCounters.SymbolErrorCounter"
XMIT_DATA = "PortCountersExtended.PortXmitData"


def small_tree():
    """Each leaf has hosts on ports 1 to 16, spines on 17 and 18, and nothing on 19 and 20."""
    return fat_tree(leaves=2, spines=2, hosts_per_leaf=16, spare_ports=2)


class Lab:
    """ibsim and OpenSM. The agent starts separately, so that a test can prepare the fabric first."""

    def __init__(self, site, topology, wrapper=()):
        self.site = site
        self.topology = topology
        self.sim = site.ibsim(topology, wrapper)
        self.opensm = site.opensm(self.sim.environment)
        self.oracles = site.oracles(self.sim.environment)
        self.agent = None

    def start_agent(self, arguments=FAST, at=None):
        environment = self.sim.environment_at(at.id) if at else self.sim.environment
        self.agent = self.site.agent(environment, arguments)
        self.agent.wait_for_sweep(2)
        return self.agent

    def host(self, number):
        """The port of one of a fat tree's hosts. OpenSM and the agent run on number 1."""
        return self.topology[f"node{number:03} HCA-1"][1]

    def expect_within(self, sweeps, expected):
        """Waits for {(metric, port): value}, and fails on any fetch that lacks it after that many sweeps."""
        # The next sweep to finish may have begun before the change.
        last = self.agent.sweep_count() + 1 + sweeps

        def shown():
            fetched = self.agent.fetch("sweep.count", *{metric for metric, _ in expected})
            found = {(metric, port): fetched[metric].get(port.key if port else "")
                     for metric, port in expected}
            if fetched["sweep.count"][""] >= last:
                assert found == expected
            return found == expected

        wait_for(f"{expected}", shown)

    def links(self):
        """Each linked end's peer as the agent has it, in the form of ibnetdiscover_links."""
        fetched = self.agent.fetch("port.link.peer", "port.link.state")
        return {port: peer.partition(" ")[0] for port, peer in fetched["port.link.peer"].items()
                if fetched["port.link.state"][port] != "down"}

    def ibnetdiscover_links(self):
        return {port: end.peer for port, end in self.oracles.ibnetdiscover().items()}
