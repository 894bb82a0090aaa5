"""Who manages the subnet, with stock OpenSM or a second agent as the other party.

States are asked of the managers over the wire with sminfo, and writes are counted by the simulator.
"""

import os
import re
import signal
from pathlib import Path

import pytest

from qa.e2e.lab import needs_root
from qa.rig.opensm import OpenSM
from qa.rig.process import Daemon, paused, run
from qa.rig.wait import wait_for

TREE = "fattree leaves=2 spines=1 hosts=3"
HOSTS = [f"node00{number}" for number in range(1, 7)]
FIRST, SECOND, BYSTANDER = "node001", "node004", "node002"
ROUTE_TO = {FIRST: "0,1,1", SECOND: "0,1,4,2,1"}  # from the bystander
GET, SET = 0x01, 0x02
PORT_INFO, FORWARDING_TABLE, SM_INFO = 0x15, 0x19, 0x20
STANDBY, MASTER = 2, 3
IS_SM = 0x2
QUICK_OPENSM = {"sminfo_polling_timeout": "200", "polling_retry_number": "4"}


class Subnet:
    def __init__(self, site, tree=f"{TREE} unconfigured"):
        self.site = site
        self.sim = site.fabricsim(None, tree)

    def agent(self, host, priority=0, settings="", mode="manage", sections="", arguments=()):
        config = self.site.directory / f"{host}.xml"
        config.touch(mode=0o600)
        config.write_text(f"<Fabric><Sm><Priority>{priority}</Priority>{settings}</Sm>{sections}</Fabric>")
        state = self.site.directory / f"{host}.state"
        return self.site.agent(self.sim.environment_at(host),
                               ["-m", mode, "-t", "0.2", "-c", config, "-s", state, *arguments])

    def opensm(self, host, priority=0, **options):
        """Unlike the rig's, it does not wait to be master."""
        environment = self.sim.environment_at(host)
        directory = self.site.directory / f"{host}.opensm"
        OpenSM(directory, environment, {"sm_priority": str(priority), **QUICK_OPENSM, **options})
        environment |= {"OSM_TMP_DIR": str(directory), "OSM_CACHE_DIR": str(directory)}
        daemon = Daemon("opensm", ["opensm", "-F", "opensm.conf"], environment, directory)
        self.site.callback(kill, daemon)
        return daemon

    def master(self, kind, host, priority=0, **options):
        started = getattr(self, kind)(host, priority, **options)
        self.wait_until_managed_by(host)
        return started

    def standby(self, kind, host, priority=0, **options):
        started = getattr(self, kind)(host, priority, **options)
        self.wait_for_state(host, STANDBY)
        return started

    def ask(self, *command, at=BYSTANDER):
        return run(command, self.sim.environment_at(at), self.site.directory, check=False).stdout

    def state(self, host):
        found = re.search(r"state (\d)", self.ask("sminfo", "-t", 100, "-D", ROUTE_TO[host]))
        return found and int(found[1])

    def wait_for_state(self, host, state):
        wait_for(f"the manager on {host} to be in state {state}", lambda: self.state(host) == state)

    def port_info(self, host, field):
        output = self.ask("smpquery", "-D", "portinfo", 0, at=host)
        return int(re.search(rf"^{field}:\.*(\w+)", output, re.MULTILINE)[1], 0)

    def lids(self):
        return {port: shown["lid"] for port, shown in self.sim.show("all").items()}

    def bounces(self):
        return {port: shown["bounces"] for port, shown in self.sim.show("all").items()}

    def wait_until_managed_by(self, host, hosts=HOSTS):
        """Every host is active, has that one as its manager, and has a route to it."""
        def managed():
            lid = self.port_info(host, "Lid")
            return lid != 0 and all(self.port_info(other, "SMLid") == lid
                                    and "state=active" in self.sim.command(f"show {other}")
                                    and "SMINFO_MASTER" in self.ask("sminfo", "-t", 100, at=other)
                                    for other in hosts)

        wait_for(f"{host} to manage the subnet", managed)

    def sent(self, sender, method, attribute=None):
        return sum(row.packets for row in self.sim.sent()
                   if (row.pid, row.method) == (sender.pid, method) and attribute in (None, row.attribute))

    def let_decide(self, host):
        """The agent decides once a second, and raises its activity count each time."""
        def activity():
            output = self.ask("sminfo", "-D", 0, at=host)
            return int(re.search(r"activity count (\d+)", output)[1])

        first = activity()
        wait_for("two more decisions", lambda: activity() >= first + 2)


def port_of(subnet, host):
    return subnet.sim.command(f"show {host}").split()[0]


def kill(daemon):
    """OpenSM takes seconds to end when asked."""
    if daemon.running():
        os.kill(daemon.pid, signal.SIGKILL)
    daemon.stop()


@pytest.fixture
def subnet(site):
    return Subnet(site)


@pytest.mark.parametrize("other", ["opensm", "agent"])
def test_writes_nothing_in_standby_and_takes_over_from_a_killed_master(subnet, other):
    master = subnet.master(other, FIRST, 1)
    lids, bounces = subnet.lids(), subnet.bounces()
    agent = subnet.standby("agent", SECOND)
    subnet.let_decide(SECOND)
    assert agent.value("sm.state") == "standby"
    assert subnet.sent(agent, SET) == 0

    os.kill(master.pid, signal.SIGKILL)
    subnet.wait_until_managed_by(SECOND)
    assert (subnet.lids(), subnet.bounces()) == (lids, bounces)


def test_higher_priority_writes_nothing_under_a_master_that_does_not_hand_over(site):
    subnet = Subnet(site, TREE)  # the simulator's stand-in manager
    agent = subnet.standby("agent", SECOND, 15)
    subnet.let_decide(SECOND)
    assert agent.value("sm.manager.priority", port_of(subnet, FIRST)) < 15
    assert subnet.sent(agent, SET) == 0

    subnet.sim.command("manager stop")
    subnet.wait_until_managed_by(SECOND)


PAIRS = [("opensm", "agent"), ("agent", "opensm"), ("agent", "agent")]


@pytest.mark.parametrize("old, new", PAIRS)
def test_master_hands_over_to_a_higher_priority(subnet, old, new):
    subnet.master(old, FIRST)
    lids, bounces = subnet.lids(), subnet.bounces()
    getattr(subnet, new)(SECOND, 1)
    subnet.wait_until_managed_by(SECOND)
    subnet.wait_for_state(FIRST, STANDBY)
    assert (subnet.lids(), subnet.bounces()) == (lids, bounces)
    for log in subnet.site.directory.rglob("opensm.log"):
        assert not re.search("ERR 2F|non-matching", log.read_text())  # its complaints about SMInfo


@pytest.mark.parametrize("old, new", PAIRS[:2])
def test_lower_guid_wins_at_equal_priority(subnet, old, new):
    subnet.master(old, SECOND)
    getattr(subnet, new)(FIRST)
    subnet.wait_until_managed_by(FIRST)
    subnet.wait_for_state(SECOND, STANDBY)


def test_takes_over_from_a_hung_master_and_gives_back_when_it_wakes(subnet):
    master = subnet.master("opensm", FIRST, 1, sweep_interval="1")
    lids, bounces = subnet.lids(), subnet.bounces()
    subnet.standby("agent", SECOND)
    with paused(master.pid):
        subnet.wait_until_managed_by(SECOND)
    subnet.wait_for_state(SECOND, STANDBY)
    subnet.wait_until_managed_by(FIRST)
    assert (subnet.lids(), subnet.bounces()) == (lids, bounces)


def test_opensm_stands_by_and_takes_over(subnet):
    agent = subnet.master("agent", FIRST)
    lids = subnet.lids()
    opensm = subnet.standby("opensm", SECOND)
    polls = subnet.sent(opensm, GET, SM_INFO)
    wait_for("more polls than it takes to give up", lambda: subnet.sent(opensm, GET, SM_INFO) > polls + 5)
    assert subnet.sent(opensm, SET) == 0

    agent.stop()
    subnet.wait_until_managed_by(SECOND)
    assert subnet.lids() == lids


@pytest.mark.parametrize("loser, winner", PAIRS)
def test_one_master_is_left_after_subnets_are_joined(subnet, loser, winner):
    subnet.sim.command("unplug leaf02:4")
    getattr(subnet, loser)(FIRST)
    getattr(subnet, winner)(SECOND, 1)
    subnet.wait_until_managed_by(FIRST, HOSTS[:3])
    subnet.wait_until_managed_by(SECOND, HOSTS[3:])

    subnet.sim.command("plug leaf02:4")
    subnet.wait_for_state(FIRST, STANDBY)
    subnet.wait_until_managed_by(SECOND)
    assert len(set(subnet.lids().values())) == len(HOSTS) + 3


def test_order_with_a_wrong_key_is_not_obeyed(subnet):
    """sminfo always sends the key 0."""
    subnet.master("agent", FIRST, 1)
    agent = subnet.standby("agent", SECOND)
    for order in (1, 3):  # hand over, disable
        subnet.ask("sminfo", "-D", "-s", MASTER, ROUTE_TO[SECOND], order)
    assert sum(row.packets for row in subnet.sim.sent() if (row.program, row.method) == ("sminfo", SET)) == 2
    subnet.let_decide(SECOND)
    assert subnet.state(SECOND) == STANDBY
    assert subnet.sent(agent, SET) == 0


def test_no_handover_to_a_manager_with_a_wrong_key(subnet):
    master = subnet.master("agent", FIRST)
    stranger = subnet.standby("agent", SECOND, 15, settings="<SMKey>0x77</SMKey>")
    master.wait_for_value("sm.manager.state", "standby", port_of(subnet, SECOND))
    subnet.let_decide(FIRST)
    assert subnet.state(FIRST) == MASTER
    assert subnet.sent(master, SET, SM_INFO) == subnet.sent(stranger, SET) == 0


def test_handover_both_ways_on_a_fabric_with_m_keys(subnet):
    def wait_for_states(ours, opensm_s):
        agent.wait_for_value("sm.manager.state", opensm_s, port_of(subnet, SECOND))
        agent.wait_for_value("sm.state", ours)

    keys = '<Subnet Name="ib0"><MKey>0x5ec2e7</MKey></Subnet>'
    agent = subnet.agent(FIRST, 1, sections=keys)
    wait_for("its first pass", lambda: agent.value("sm.sweeps"))
    opensm = subnet.opensm(SECOND, 2, m_key="0x5ec2e7", m_key_protection_level="2")
    wait_for_states("standby", "master")
    wait_for("OpenSM's writes", lambda: subnet.sent(opensm, SET, PORT_INFO))

    agent.stop()
    agent = subnet.agent(FIRST, 3, sections=keys)
    wait_for_states("master", "standby")


def test_opensm_on_the_same_port_is_named_and_succeeded(subnet):
    opensm = subnet.master("opensm", FIRST)
    agent = subnet.agent(FIRST, 15)
    agent.wait_for_value("state", "cannot manage: another subnet manager uses mlx5_0 port 1")
    assert agent.value("ok") == 0
    assert subnet.sent(agent, SET) == 0

    kill(opensm)
    agent.wait_for_value("sm.state", "master")
    agent.wait_for_value("state", "ok")
    subnet.wait_until_managed_by(FIRST)


def test_observer_is_no_manager_and_lists_those_that_are(subnet):
    subnet.master("opensm", FIRST, 7)
    subnet.standby("agent", SECOND, 3)
    observer = subnet.agent(BYSTANDER, mode="observe")
    observer.wait_for_value("sm.managers", 2)
    found = observer.fetch("sm.manager")
    for host, priority, state in ((FIRST, 7, "master"), (SECOND, 3, "standby")):
        port = port_of(subnet, host)
        facts = [found[f"sm.manager.{fact}"][port] for fact in ("name", "lid", "guid", "priority", "state")]
        assert facts == [f"{host} HCA-1", subnet.port_info(host, "Lid"), int(port[:18], 16) + 1, priority,
                         state]
        assert subnet.port_info(host, "CapMask") & IS_SM
    assert not subnet.port_info(BYSTANDER, "CapMask") & IS_SM
    assert observer.value("sm.state") == "off"
    assert subnet.sent(observer, SET) == 0


def test_restart_disturbs_nothing_and_has_hosts_register_again(subnet):
    def reregistrations():
        return [int(shown["reregisters"]) for shown in subnet.sim.show("adapters").values()]

    agent = subnet.master("agent", FIRST)
    assert subnet.sent(agent, SET, FORWARDING_TABLE) > 0
    lids, bounces, before = subnet.lids(), subnet.bounces(), reregistrations()
    agent.restart()
    wait_for("its first pass", lambda: agent.value("sm.sweeps"))
    subnet.wait_until_managed_by(FIRST)
    assert (subnet.lids(), subnet.bounces()) == (lids, bounces)
    assert subnet.sent(agent, SET, FORWARDING_TABLE) == 0
    assert reregistrations() == [count + 1 for count in before]


def test_lids_from_opensm_s_file_and_then_its_own_survive_power_cycles(subnet):
    def power_cycle():
        subnet.sim.command("reboot all")
        assert set(subnet.lids().values()) == {"0"}

    opensm = subnet.master("opensm", SECOND)
    cache = subnet.site.directory / f"{SECOND}.opensm/guid2lid"
    wait_for("OpenSM's file", lambda: cache.exists() and cache.read_text().count("0x") == 3 * 9)
    lids = subnet.lids()
    assert lids[port_of(subnet, FIRST)] != "1"  # as the agent would choose by itself
    kill(opensm)

    for _ in ("OpenSM's file", "its own"):
        power_cycle()
        agent = subnet.master("agent", FIRST, settings=f"<Guid2Lid>{cache}</Guid2Lid>")
        assert subnet.lids() == lids
        agent.stop()
        cache.unlink(missing_ok=True)


@needs_root
def test_manages_through_root_only_devices_after_dropping_root(subnet):
    subnet.sim.command(f"host guarded {FIRST},root")
    agent = subnet.agent("guarded", arguments=["-U", "nobody"])
    subnet.wait_until_managed_by(FIRST)
    assert Path(f"/proc/{agent.pid}/status").read_text().split("Uid:")[1].split()[:4].count("0") == 0

    subnet.sim.command(f"vanish {FIRST}")
    wait_for("it to miss the adapter", lambda: "no device" in agent.value("state"))
    subnet.sim.command(f"return {FIRST}")
    subnet.wait_until_managed_by(FIRST)
    assert subnet.port_info(FIRST, "CapMask") & IS_SM
