"""A running fabric with an agent on it, and the waits that many tests share."""

import os

import pytest

from qa.rig.agent import Refused
from qa.rig.topology import fat_tree
from qa.rig.wait import wait_for
from qa.rig.wiretap import PERFORMANCE_CLASS, Wiretap

FAST = ("-t", "0.1")
STEPPED = ("-t", "1hour")  # it sweeps at its start, and then only when told to
PROMPTLY, EVENTUALLY = 2, 30  # sweeps in which a change must show
SYMBOL_ERRORS = "PortCounters.SymbolErrorCounter"
XMIT_DATA = "PortCountersExtended.PortXmitData"
RCV_ERRORS = "PortCounters.PortRcvErrors"

# What pmstore prints for each kind of refusal.
MALFORMED, UNKNOWN = "Bad input to pmstore", "No such file or directory"
FORBIDDEN, FULL = "No permission to perform requested operation", "No space left on device"

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can run commands as other users")


def small_tree():
    """Each leaf has hosts on ports 1 to 16, spines on 17 and 18, and nothing on 19 and 20."""
    return fat_tree(leaves=2, spines=2, hosts_per_leaf=16, spare_ports=2)


def refused(agent, control, value, error, **caller):
    """Makes a store that must fail with that error, and returns the agent's explanation."""
    with pytest.raises(Refused) as caught:
        agent.store(control, value, **caller)
    assert caught.value.error == error, (control, value, caught.value.reason)
    return caught.value.reason


def nonzero(values):
    return {key: value for key, value in values.items() if value}


class Lab:
    """ibsim and OpenSM. The agent starts separately, so that a test can prepare the fabric first."""

    def __init__(self, site, topology, wrapper=()):
        self.site = site
        self.topology = topology
        self.sim = site.ibsim(topology, wrapper)
        self.opensm = site.opensm(self.sim.environment)
        self.oracles = site.oracles(self.sim.environment)
        self.config = site.directory / "fabric.xml"
        self.agent = None

    def start_agent(self, arguments=FAST, at=None):
        environment = self.sim.environment_at(at.id) if at else self.sim.environment
        self.agent = self.site.agent(environment, arguments)
        self.agent.wait_for_sweep(2)
        return self.agent

    def configure(self, elements="", administrators="", **pm):
        """Writes the configuration. Keywords are the elements of <Pm>. Whoever runs the tests administers."""
        settings = "".join(f"<{name}>{value}</{name}>" for name, value in pm.items())
        tester = f"<User>{os.getuid()}</User>" if os.getuid() != 0 else ""
        self.config.write_text(f"<Fabric>\n<Pm>{settings}</Pm>\n{elements}\n"
                               f"<Administrators>{tester}{administrators}</Administrators>\n</Fabric>\n")

    def start_configured(self, elements="", schedule=STEPPED, **settings):
        """The agent, two sweeps in, on what configure() makes of the other arguments."""
        self.configure(elements, **settings)
        self.agent = self.site.agent(self.sim.environment, [*schedule, "-c", self.config])
        self.agent.wait_for_sweep(1)
        self.agent.sweep()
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


class TappedLab(Lab):
    def __init__(self, site, topology):
        self.tap = Wiretap(site.directory / "wiretap")
        super().__init__(site, topology, self.tap.wrapper)

    def mads(self):
        """All but OpenSM's, which was the first to connect."""
        mads = self.tap.mads()
        return [mad for mad in mads if mad.client != mads[0].client]

    def counter_requests(self, sweeps):
        """Orders that many sweeps of a stepped agent, and counts each one's PerfMgt requests on the wire."""
        def sent():
            return sum(mad.management_class == PERFORMANCE_CLASS for mad in self.mads())

        totals = [sent()]
        for _ in range(sweeps):
            self.agent.sweep()
            totals.append(sent())
        return [after - before for before, after in zip(totals, totals[1:])]
