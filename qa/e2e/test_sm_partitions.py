"""The manager's P_Keys, VLs, M_Keys and multicast trees, read back from the devices with stock tools."""

import ctypes
import re
import struct

import pytest

from qa.e2e.test_simulator_umad import HEADER, SA, SET, Port
from qa.rig.agent import Refused
from qa.rig.fabricsim import PRELOAD
from qa.rig.process import run
from qa.rig.wait import wait_for

TREE = "fattree leaves=3 spines=2 hosts=2 spare=16 unconfigured"
HOSTS = [f"node00{number}" for number in range(1, 7)]
SWITCHES = ["leaf01", "leaf02", "leaf03", "spine01", "spine02"]
PKEY_TABLE = "0x0016"
DELETE, MEMBER_RECORD = 0x15, 0x38
BROADCAST = bytes.fromhex("ff12401bffff000000000000ffffffff")


def port_guid(host):
    return 0x0002c90400000001 + 0x10 * int(host[4:])


def rules(text):
    return re.sub(r"node\d+", lambda name: hex(port_guid(name[0])), text)


class Fabric:
    """A small fat tree. Its manager runs on node001."""

    def __init__(self, site, *commands):
        self.site = site
        self.sim = site.fabricsim(None, TREE, *commands)
        self.oracles = site.oracles(self.sim.environment)
        self.file = site.directory / "fabric.xml"
        self.agent = None

    def write(self, partitions="Default=0x7fff, ipoib: ALL=full;", manager="", subnet=""):
        (self.site.directory / "partitions.conf").write_text(rules(partitions))
        self.file.write_text(f"<Fabric><Subnet>{subnet}</Subnet>"
                             f"<Sm><Partitions>partitions.conf</Partitions>{manager}</Sm></Fabric>")
        self.file.chmod(0o600)

    def manage(self, **settings):
        self.write(**settings)
        self.agent = self.site.agent(self.sim.environment, ["-m", "manage", "-t", "1", "-c", self.file,
                                                            "-s", self.site.directory / "state"])
        self.wait_until_active()

    def reload(self, **settings):
        self.write(**settings)
        self.agent.store("reload", "1")

    def restart(self):
        self.agent.restart()
        wait_for("the manager's first pass", lambda: self.agent.value("sm.sweeps"))

    def wait_until_active(self):
        eventually(lambda: {port["state"] for port in self.sim.show("all").values()} - {"down"}, {"active"})

    def lid(self, node):
        return int(next(iter(self.sim.show(node).values()))["lid"])

    def pkeys(self, node, port=0):
        """By index."""
        rows = re.findall(r"^ *\d+: (.*)$", self.oracles.run("smpquery", "pkeys", self.lid(node), port), re.M)
        return {index: int(key, 16) for index, key in enumerate(" ".join(rows).split()) if int(key, 16)}

    def enforces(self, switch, port):
        info = self.oracles.smpquery("portinfo", self.lid(switch), port)
        assert info["PartEnforceInb"] == info["PartEnforceOutb"]
        return info["PartEnforceInb"] == "1"

    def lanes(self, node, port):
        """The distinct SL-to-VL maps of a port, over all input ports."""
        table = self.oracles.run("smpquery", "sl2vl", self.lid(node), port)
        rows = re.findall(r"^ports: .*?\|(.*)\|", table, re.M)
        return {tuple(int(vl) for vl in row.split("|")) for row in rows}

    def check_counters_are_followed(self, host):
        [key] = self.sim.show(host)
        self.agent.wait_sweeps(2)
        before = self.agent.value("port.user.symbol_errors", key)
        self.sim.command(f"add {host} symbol_errors 5")
        self.agent.wait_for_value("port.user.symbol_errors", before + 5, key)


def eventually(probe, expected):
    try:
        wait_for("the fabric", lambda: probe() == expected)
    except TimeoutError:
        assert probe() == expected


def facing(host):
    leaf, port = divmod(int(host[4:]) - 1, 2)
    return f"leaf0{leaf + 1}", port + 1


SITE_RULES = """
Default=0x7fff, ipoib : ALL, ALL_SWITCHES=full, SELF=full ;
storage = 0x8012, defmember=full : node002, node003=limi,
    node004   # the later rule holds
    node005 ;
storage=0x12 : node004 ;
nameless : ALL_CAS, node006=full ;
0x300 : SELF=full, ALL_SWITCHES, ALL_ROUTERS, NONE ;
tenant=0x44, indx0 : node003=full, node001 ;
tenant=0x44 : node002 ;
"""


def test_pkey_tables_hold_what_opensm_sets_from_the_same_file(site):
    ours, theirs = Fabric(site), Fabric(site)
    ours.manage(partitions=SITE_RULES)
    site.opensm(theirs.sim.environment, {"partition_config_file": str(site.directory / "partitions.conf")})
    assert sorted(theirs.pkeys("node003").values()) == [0x0001, 0x0012, 0x7fff, 0x8044]
    for node in HOSTS + SWITCHES:
        found, expected = ours.pkeys(node), theirs.pkeys(node)
        assert (found[0], sorted(found.values())) == (expected[0], sorted(expected.values())), node
    for host in HOSTS:
        assert sorted(ours.pkeys(*facing(host)).values()) == sorted(theirs.pkeys(*facing(host)).values())
        assert ours.enforces(*facing(host))
    assert not ours.enforces("leaf01", 3)
    ours.check_counters_are_followed("node006")  # with another partition at the agent's index 0

    before = ours.pkeys("leaf02", 1)
    ours.sim.command("reboot leaf02")
    ours.wait_until_active()
    assert ours.pkeys("leaf02", 1) == before


def test_a_reload_moves_no_key_and_enforcement_follows(site):
    fabric = Fabric(site)
    fabric.manage()
    assert (fabric.pkeys("node003"), fabric.enforces("leaf02", 1)) == ({0: 0xffff}, False)

    fabric.reload(partitions="a=1: node003; b=2: node003; c=3: node003;")
    eventually(lambda: fabric.pkeys("node003"), {0: 0x7fff, 1: 1, 2: 2, 3: 3})
    eventually(lambda: fabric.enforces("leaf02", 1), True)
    fabric.reload(partitions="d=4: node003; c=3: node003=full; b=2: node003;")
    kept = {0: 0x7fff, 2: 2, 3: 0x8003, 4: 4}
    eventually(lambda: fabric.pkeys("node003"), kept)
    eventually(lambda: set(fabric.pkeys("leaf02", 1).values()), set(kept.values()))
    assert {port["bounces"] for port in fabric.sim.show("all").values()} == {"0"}

    fabric.sim.command("flap node003")
    fabric.wait_until_active()
    assert fabric.pkeys("node003") == kept
    fabric.sim.command("sets all reset")
    fabric.restart()
    assert PKEY_TABLE not in fabric.sim.command("sets adapters")

    with pytest.raises(Refused, match=r"partitions\.conf:2: .*no port GUID"):
        fabric.reload(partitions="a=1: ALL;\nb=2: everyone;")
    assert fabric.pkeys("node003") == kept
    fabric.reload()
    eventually(lambda: (fabric.pkeys("node003"), fabric.enforces("leaf02", 1)), ({0: 0xffff}, False))


def test_a_key_left_far_down_the_table_is_removed(site):
    fabric = Fabric(site, f"device node003 pkeys=0xffff,{'0,' * 69}0x8099,0x8001")
    fabric.manage(partitions="a=1: node003=full;")
    assert fabric.pkeys("node003") == {0: 0x7fff, 71: 0x8001}


def test_service_levels_map_to_the_lanes_that_a_link_has(site):
    fabric = Fabric(site, "device node004 vls=2")
    fabric.manage(manager="<SLToVL>0 1 2 3 1</SLToVL>")
    for node, port in ("node003", 1), ("leaf02", 1), ("spine01", 2):
        assert fabric.lanes(node, port) == {(0, 1, 2, 3, 1) + (0,) * 11}
    for node, port in ("node004", 1), ("leaf02", 2):
        assert fabric.lanes(node, port) == {(0, 1, 0, 1, 1) + (0,) * 11}
    arbitration = fabric.oracles.run("smpquery", "vlarb", fabric.lid("leaf02"), 1)
    assert re.search(r"VL *: \|0x0 \|0x1 \|0x2 \|0x3 \|.*\nWEIGHT: (\|0x40){4}\|0x0 ", arbitration)

    fabric.reload(manager="<SLToVL>3 2</SLToVL>")
    for node, port in ("node003", 1), ("leaf02", 1), ("spine02", 3):
        eventually(lambda: fabric.lanes(node, port), {(3, 2) + (0,) * 14})


@pytest.mark.parametrize("before", [None, "", "<MKey>0x77</MKey>"], ids=["at start", "added", "changed"])
def test_an_m_key_shuts_others_out_but_not_the_agent(site, before):
    fabric = Fabric(site)
    keyed = {"subnet": "<MKey>0x5ec2e7</MKey>"}
    fabric.manage(**(keyed if before is None else {"subnet": before}))
    if before is not None:
        fabric.reload(**keyed)

    def answers(node, *options):
        command = ["smpquery", "-t", 20, *options, "nodeinfo", fabric.lid(node)]
        return run(command, fabric.sim.environment, site.directory, check=False).returncode == 0

    def violations():
        return sum(int(port["mkey_violations"]) for port in fabric.sim.show("all").values())

    def key_of(node):
        command = ["smpquery", "-t", 20, "-K", "-y", "0x5ec2e7", "portinfo", fabric.lid(node)]
        info = run(command, fabric.sim.environment, site.directory, check=False).stdout
        return re.findall(r"^(?:Mkey|ProtectBits):\.+(\w+)", info, re.M)

    for node in HOSTS + SWITCHES:
        eventually(lambda: key_of(node), ["0x00000000005ec2e7", "2"])
    early = violations()  # of smpquery, where it came before the new key
    fabric.restart()
    fabric.sim.command("flap node005")
    fabric.wait_until_active()
    fabric.check_counters_are_followed("node005")
    assert violations() == early and (early == 0 or before)
    assert not answers("node005") and not answers("spine01")
    assert violations() > early


class Groups:
    """Joins and leaves IPoIB's broadcast group as hosts do, and reads its tree from the switches."""

    def __init__(self, fabric, monkeypatch):
        self.fabric, self.monkeypatch = fabric, monkeypatch
        self.library = ctypes.CDLL(str(PRELOAD), use_errno=True)
        self.mlid = None
        self.sound_uplink = 3
        monkeypatch.setenv("FABRICSIM_SOCKET", str(fabric.sim.socket))

    def ask(self, method, host):
        mgid_port_and_state = 0x10003
        record = BROADCAST + struct.pack(">QQ16xB", 0xfe80 << 48, port_guid(host), 1)
        mad = HEADER.pack(1, SA, 2, method, 0, 0, 1, MEMBER_RECORD)
        mad += struct.pack(">24xQ", mgid_port_and_state)
        self.monkeypatch.setenv("FABRICSIM_HOST", host)
        port = Port(self.library)
        try:
            port.send(port.register(SA), self.fabric.lid("node001"), (mad + record).ljust(256, b"\0"))
            reply = port.receive()
        finally:
            port.close()
        assert (reply.status, reply.mad_status) == (0, 0)
        if method == SET:
            [self.mlid] = struct.unpack_from(">H", reply.mad, 56 + 36)

    def marked_ports(self, switch):
        """Read by directed route, since routes by LID break for a moment when a cable fails."""
        number = int(switch[-1])
        beyond_leaf01 = f",{2 + number}" if "spine" in switch else f",{self.sound_uplink},{number}"
        table = self.fabric.oracles.run("ibroute", "-M", "-D", f"0,1{beyond_leaf01}")
        [ports] = re.findall(r"^ *Ports: .*$", table, re.M)
        row = "".join(re.findall(rf"^{self.mlid:#x} .*$", table, re.M))
        return [(mark.start() - ports.index("0")) // 2 for mark in re.finditer(r"(?<= )x", row)]

    def reached(self):
        """The hosts at the ends of the tree, or what keeps it from being a tree."""
        show = self.fabric.sim.show
        peers = {key: port["peer"] for key, port in show("all").items()}
        names = {key: host for host in HOSTS for key in show(host)}
        marked = {key for switch in SWITCHES for number in self.marked_ports(switch)
                  for key in show(f"{switch}:{number}")}
        hosts = {names[peers[key]] for key in marked if peers[key] in names}
        inner = {key for key in marked if peers[key] not in names}
        if any(peers[key] not in inner for key in inner):
            return "a link is down, or marked at one end"
        owners = [key.split(":")[0] for key in marked]
        joined = set(owners[:1])
        for _ in SWITCHES:
            joined |= {peers[key].split(":")[0] for key in inner if key.split(":")[0] in joined}
        if joined != set(owners) or len(inner) != 2 * max(len(joined) - 1, 0):
            return "split, or with a loop"
        if len(hosts) > 1 and any(owners.count(owner) < 2 for owner in owners):
            return "a branch leads to nobody"
        return hosts


def test_multicast_tables_form_a_tree_over_the_members(site, monkeypatch):
    fabric = Fabric(site, "move leaf03:2 leaf03:19")  # a mask covers 16 ports
    fabric.manage()
    groups = Groups(fabric, monkeypatch)
    members = {"node002", "node003", "node004", "node006"}
    for host in sorted(members):
        groups.ask(SET, host)
    eventually(groups.reached, members)

    [uplink] = [port for port in groups.marked_ports("leaf02") if port > 2]
    groups.sound_uplink = 4 if uplink == 3 else 3
    fabric.sim.command(f"unplug leaf02:{uplink}")
    eventually(groups.reached, members)
    fabric.sim.command("reboot spine01", "reboot spine02")
    fabric.wait_until_active()
    for host in sorted(members):  # those that were cut off have lost their membership
        groups.ask(SET, host)
    eventually(groups.reached, members)
    groups.ask(DELETE, "node006")
    eventually(groups.reached, {"node002", "node003", "node004"})
    fabric.sim.command("unplug node002")
    eventually(groups.reached, {"node003", "node004"})
    groups.ask(DELETE, "node003")
    groups.ask(DELETE, "node004")
    eventually(groups.reached, set())
