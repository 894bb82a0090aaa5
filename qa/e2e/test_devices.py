"""What the simulator's devices need real processes for: privilege, secrets, and the way out to pminfo."""

import os
import pwd
from pathlib import Path

import pytest

from qa.e2e.lab import FAST, needs_root
from qa.rig.agent import Refused
from qa.rig.wait import wait_for

TREE = "fattree leaves=2 spines=2 hosts=4"
PORTS = 24
KEY, WRONG_KEY = 0x5ec2e7c0ffee1234, 0x0badc0de0badc0de
NOBODY = pwd.getpwnam("nobody")


def port_of(sim, port):
    return sim.command(f"show {port}").split()[0]


def wait_for_state(agent, words):
    wait_for(f"the state to say {words!r}", lambda: words in agent.value("state"))


def wait_until_all_answer(agent):
    wait_for("every port to answer", lambda: list(agent.values("port.status").values()) == ["ok"] * PORTS)
    agent.wait_for_value("state", "ok")


def assert_unprivileged(agent):
    assert agent.running()
    status = Path(f"/proc/{agent.pid}/status").read_text()
    assert "Uid:" + f"\t{NOBODY.pw_uid}" * 4 in status


def write_for_root(path, text):
    path.touch(mode=0o600)
    path.write_text(text)
    return path


def key_file(sim, key):
    """An adapter's port GUID follows its node GUID."""
    nodes = [line.split() for line in sim.command("nodes").splitlines()]
    return "".join(f"{int(guid, 16) + (kind == 'adapter'):#018x} {key:#018x}\n\n" for guid, kind, *_ in nodes)


@needs_root
@pytest.mark.parametrize("adapter", ["node002,root", "node002,root,split"])
def test_root_only_adapter_is_reopened_after_root_is_dropped(site, adapter):
    sim = site.fabricsim(None, TREE, f"host default {adapter}", "add node006 symbol_errors 5")
    agent = site.agent(sim.environment, [*FAST, "-U", "nobody"])
    port = port_of(sim, "node006:1")
    wait_until_all_answer(agent)
    instance = agent.instances()[port].id

    for total in (7, 9):
        assert_unprivileged(agent)
        sim.command("vanish node002")
        wait_for_state(agent, "no device")
        agent.wait_for_value("port.total.symbol_errors", None, port)
        sim.command("add node006 symbol_errors 2")
        sim.command("return node002")
        wait_until_all_answer(agent)
        assert agent.value("port.total.symbol_errors", port) == total
    assert agent.instances()[port].id == instance


def test_split_adapter_discovers_by_directed_route_and_reads_on_its_other_device(site):
    sim = site.fabricsim(None, "adapter host", "router gateway", "switch big 149", "cable host big:1 4xXDR",
                         "cable big:149 gateway:1 1xXDR", "device all lidsmp=off", "host default host,split",
                         "add big:149 symbol_errors 5")
    agent = site.agent(sim.environment, FAST)
    port = port_of(sim, "big:149")
    agent.wait_for_value("port.total.symbol_errors", 5, port)
    assert list(agent.values("port.status").values()) == ["ok"] * 4
    assert agent.value("port.link.speed", port) == "XDR"
    assert agent.value("port.link.width", port) == 1
    assert agent.value("port.link.capacity", port) == 25_000_000_000


def test_no_permission_is_a_state_and_is_logged_once(site):
    sim = site.fabricsim(None, TREE, "host default node002,root")
    pcp = site.pcp()
    state = site.directory / "state"
    for directory in (pcp.logs, state):
        directory.mkdir(exist_ok=True)
        directory.chmod(0o777)
    as_nobody = ["setpriv", "--reuid", NOBODY.pw_uid, "--regid", NOBODY.pw_gid, "--clear-groups"]
    agent = site.agent(sim.environment, [*FAST, "-s", state], pcp, as_nobody if os.getuid() == 0 else ())
    wait_for_state(agent, "no permission")
    assert "mlx5_0" in agent.value("state")
    assert agent.value("ok") == 0
    assert not any(agent.fetch("port").values())

    sim.command("host default node002")
    wait_until_all_answer(agent)
    assert agent.log.read_text().count("no permission") == 1


@pytest.mark.parametrize("in_file", [False, True], ids=["MKey", "MKeyFile"])
def test_keys_in_private_files_work_and_are_never_shown(site, in_file):
    sim = site.fabricsim(None, TREE, f"device all mkey={KEY:#x}")
    keys, config = site.directory / "guid2mkey", site.directory / "fabric.xml"

    def configure(key):
        write_for_root(keys, key_file(sim, key))
        element = f"<MKeyFile>{keys}</MKeyFile>" if in_file else f"<MKey>{key:#x}</MKey>"
        tester = f"<Administrators><User>{os.getuid()}</User></Administrators>"
        write_for_root(config, f'<Fabric><Subnet Name="ib0">{element}</Subnet>{tester}</Fabric>')

    def everything():
        return agent.pcp.run("pminfo", "-fl", "fabric") + agent.log.read_text()

    configure(WRONG_KEY)
    agent = site.agent(sim.environment, [*FAST, "-U", "nobody", "-c", config])
    wait_for_state(agent, "M_Key")
    assert agent.value("ok") == 0
    shown = everything()

    configure(KEY)
    agent.store("reload", "now")
    wait_until_all_answer(agent)
    shown += everything()

    # A slip of the finger in a key must not get the rest of it quoted.
    path = keys if in_file else config
    path.write_text(path.read_text().replace(f"{KEY:x}", f"{KEY:x}z"))
    with pytest.raises(Refused, match=path.name):
        agent.store("reload", "now")
    shown += everything()

    for key in (KEY, WRONG_KEY):
        assert f"{key:x}" not in shown.lower()
        assert str(key) not in shown


def test_every_profile_shows_what_it_has_and_nothing_else(site):
    amounts = {"xmit_bytes": 4000, "symbol_errors": 7, "multicast_xmit_pkts": 11, "xmit_wait": 13,
               "qp1_dropped": 17, "fec_corrected_blocks": 19, "fec_corrected_symbols": 23}
    # Each offers that many of the counters above, from the first on.
    devices = {"node002": ("profile=basic", 2), "node003": ("profile=noietf", 2),
               "node004": ("profile=extended shared=on", 4), "node005": ("fecmode=firecode", 6),
               "node006": ("redirect=on", 7), "node007": ("profile=modern", 7)}
    sim = site.fabricsim(None, f"{TREE} rate=4xXDR", "overhead off",
                         *(f"device {node} {settings}" for node, (settings, _) in devices.items()),
                         *(f"add adapters {counter} {amount}" for counter, amount in amounts.items()),
                         "stall leaf02:5 25%")
    config = site.directory / "fabric.xml"
    config.write_text(f"<Fabric><Administrators><User>{os.getuid()}</User></Administrators></Fabric>")
    agent = site.agent(sim.environment, [*FAST, "-c", config])
    agent.store("enable", "fec")

    for node, (_, offered) in reversed(devices.items()):
        port = port_of(sim, f"{node}:1")
        expected = {f"port.total.{counter}": amount for counter, amount in list(amounts.items())[:offered]}

        def shown():
            fetched = agent.fetch(*(f"port.total.{counter}" for counter in amounts))
            return {metric: values[port] for metric, values in fetched.items() if port in values}

        wait_for(f"{node} to show {expected}", lambda: shown() == expected)
    assert set(agent.values("port.link.speed").values()) == {"XDR"}
    assert set(agent.values("port.link.capacity").values()) == {100_000_000_000}
    stalled = port_of(sim, "leaf02:5")
    wait_for("the stall", lambda: agent.value("port.stall", stalled) == pytest.approx(25, rel=0.05))
