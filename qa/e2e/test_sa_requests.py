"""The subnet administrator, asked as hosts' drivers and daemons ask it, with their own component masks."""

import ctypes
import errno
import ipaddress
import itertools
import random
import struct

import pytest

from qa.e2e.test_simulator_umad import Port
from qa.rig.fabricsim import PRELOAD
from qa.rig.process import run
from qa.rig.site import Site
from qa.rig.wait import wait_for

SA, GET, SET, REPORT, GET_TABLE, GET_MULTI, DELETE = 3, 1, 2, 6, 0x12, 0x14, 0x15
INFORM, NODE, PORT_INFO, SERVICE, PKEY_TABLE, PATH, MEMBER = 3, 0x11, 0x12, 0x31, 0x33, 0x35, 0x38
MULTIPATH = 0x3a
NO_RESOURCES, INVALID, NO_RECORDS, TOO_MANY, TOO_FEW_COMPONENTS, DENIED = (n << 8 for n in (1, 2, 3, 4, 6, 7))
GREATER, LESS, EXACTLY, BEST = (n << 6 for n in range(4))
RATE_10, RATE_40, RATE_100, RATE_200, MTU_1024, MTU_2048, MTU_4096 = 3, 7, 16, 17, 3, 4, 5
BY_GIDS, BROADCAST_JOIN, IPOIB_JOIN, IBACM_JOIN = 0x340c, 0x10083, 0x173f7, 0x1b3f7
HEADER = struct.Struct(">4BHHQH2xI12xQH2xQ")
SA_KEY, M_KEY = 0x5a5a, 0x1234
BROADCAST = ipaddress.IPv6Address("ff12:401b:ffff::ffff:ffff").packed
STORAGE_BROADCAST = ipaddress.IPv6Address("ff12:401b:8002::ffff:ffff").packed
SERIALS = itertools.count(1)


def guid(host):
    return 0x0002c90400000001 + 0x10 * host


def gid(host):
    return struct.pack(">QQ", 0xfe80 << 48, guid(host))


# Hosts 1 to 3 are on one leaf and 4 to 6 on the other. Hosts 3 and 6 can talk only to full members.
PARTITIONS = f"""Default=0x7fff, ipoib : ALL=full, {guid(3):#x}=limited, {guid(6):#x}=limited ;
Storage=0x8002, ipoib, sl=3 : {guid(2):#x}=full, {guid(4):#x}=limited, {guid(5):#x}=limited ;
"""


class Layout:
    """A record's wire form, to and from named fields."""

    def __init__(self, form, names):
        self.form, self.names = struct.Struct(form), names.split()

    def pack(self, **fields):
        return self.form.pack(*{**self.unpack(bytes(self.form.size)), **fields}.values())

    def unpack(self, data):
        return dict(zip(self.names, self.form.unpack_from(data)))


LAYOUTS = {
    PATH: Layout(">Q16s16sHHIBBHHBBB", "service dgid sgid dlid slid flow tclass count pkey sl mtu rate life"),
    MEMBER: Layout(">16s16sIHBBHBBIB", "mgid gid qkey mlid mtu tclass pkey rate life sl_flow state"),
    SERVICE: Layout(">Q16sH2xI16s64s", "id gid pkey lease key name"),
    INFORM: Layout(">16sHH2xBBHHII", "gid first last generic subscribe type number qp producer"),
    MULTIPATH: Layout(">5xB4xB4xBB7x64s", "count mtu sources destinations gids"),
    NODE: Layout(">H22xQ", "lid guid"),
    PORT_INFO: Layout(">HBxQ12xI", "lid port mkey capabilities"),
    PKEY_TABLE: Layout(">H6x2H", "lid first second"),
}


class Host:
    def __init__(self, fabric, number):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("FABRICSIM_HOST", f"node{number:03}")
            self.port = Port(fabric.library)
        self.client, self.listener = self.port.register(SA), self.port.register(SA, REPORT)
        self.number, self.manager, self.notices = number, fabric.lid("node001"), []

    def send(self, method, attribute, mask, data, key=0, modifier=0, timeout=30000):
        header = HEADER.pack(1, SA, 2, method, 0, 0, next(SERIALS), attribute, modifier, key, 0, mask)
        self.port.send(self.client, self.manager, (header + data).ljust(256, b"\0"), timeout)

    def receive(self):
        """The next answer. A Report is acknowledged, and its trap number and details are kept."""
        message = self.port.receive(room=1 << 16)
        if message.agent != self.listener:
            return message
        self.port.send(self.listener, message.lid, message.mad[:3] + b"\x86" + message.mad[4:], timeout=0)
        self.notices.append(struct.unpack_from(">4xH10x16s", message.mad, HEADER.size))
        return None

    def ask(self, method, attribute, mask, sa_key=0, modifier=0, **fields):
        """Returns the status and the records."""
        self.send(method, attribute, mask, LAYOUTS[attribute].pack(**fields), sa_key, modifier)
        message = wait_for("an answer", self.receive)
        *_, answered, status, _, _, kind, _, key, words, _ = HEADER.unpack_from(message.mad)
        assert (message.status, answered, key) == (0, 0x80 | (GET if method == SET else method), 0)
        end = len(message.mad) if method in (GET_TABLE, GET_MULTI) else HEADER.size + 1
        starts = range(HEADER.size, end, 8 * words) if status == 0 else []
        return status, [LAYOUTS[kind].unpack(message.mad[start:]) for start in starts]

    def status(self, *arguments, **fields):
        return self.ask(*arguments, **fields)[0]

    def table(self, *arguments, **fields):
        status, records = self.ask(GET_TABLE, *arguments, **fields)
        assert status == 0
        return records

    def one(self, *arguments, **fields):
        status, records = self.ask(*arguments, **fields)
        assert status == 0
        return records[0]

    def path(self, to, mask=BY_GIDS, pkey=0xffff, **fields):
        found = self.table(PATH, mask, sgid=gid(self.number), dgid=gid(to), pkey=pkey, count=1, **fields)
        return found[0] if found else None

    def membership(self, method, mgid, mask=BROADCAST_JOIN, **fields):
        usual = dict(gid=gid(self.number), pkey=0xffff, state=0x21, qkey=0xb1b, mtu=EXACTLY | MTU_2048,
                     rate=EXACTLY | RATE_10)
        status, records = self.ask(method, MEMBER, mask, mgid=mgid, **{**usual, **fields})
        return status or records[0]

    def subscribe(self, number, subscribe=1):
        return self.status(SET, INFORM, 0, first=0xffff, generic=1, subscribe=subscribe, type=0xffff,
                           number=number, producer=0xffffff)

    def wait_for_notice(self, number, subject=None):
        while not any(seen == number and subject in (None, about) for seen, about in self.notices):
            assert self.receive() is None


class Fabric:
    def __init__(self, site, patch):
        self.site = site
        self.sim = site.fabricsim(None, "fattree leaves=2 spines=1 hosts=3 unconfigured")
        self.partitions = site.directory / "partitions.conf"
        self.partitions.write_text(PARTITIONS)
        config = site.directory / "fabric.xml"
        config.write_text(f"<Fabric><Sm><Partitions>partitions.conf</Partitions><SAKey>{SA_KEY:#x}</SAKey>"
                          f"</Sm><Subnet><MKey>{M_KEY:#x}</MKey></Subnet></Fabric>")
        self.agent = site.agent(self.sim.environment, ["-m", "manage", "-t", "1", "-c", config])
        self.agent.wait_for_value("sm.multicast_groups", 2)
        self.library = ctypes.CDLL(str(PRELOAD), use_errno=True)
        patch.setenv("FABRICSIM_SOCKET", str(self.sim.socket))
        self.hosts = {number: Host(self, number) for number in range(2, 7)}
        for host in self.hosts.values():
            site.callback(host.port.close)

    def lid(self, node):
        return int(next(iter(self.sim.show(node).values()))["lid"])

    def multicast_ports(self, switch, mlid):
        """Read from the switch itself."""
        command = ["ibroute", "-y", M_KEY, "-M", self.lid(switch), hex(mlid), hex(mlid)]
        lines = run(command, self.sim.environment, self.site.directory).stdout.splitlines()
        numbers = next(line for line in lines if "Ports:" in line)
        return {int(numbers[column]) for line in lines if line.startswith(hex(mlid))
                for column in range(6, len(line)) if line[column] == "x"}


@pytest.fixture
def fabric():
    with Site() as site, pytest.MonkeyPatch.context() as patch:
        made = Fabric(site, patch)
        yield made
        assert made.agent.running()


def group(number):
    return BROADCAST[:12] + struct.pack(">I", number)


def test_paths_for_each_kind_of_client(fabric):
    host, lids = fabric.hosts[2], (fabric.lid("node002"), fabric.lid("node005"))
    request = dict(service=0x1060000, sgid=gid(2), dgid=gid(5), slid=lids[0], dlid=lids[1], pkey=0xffff,
                   count=0x81)
    masks = {"IPoIB": 0x340c, "RDMA-CM": 0x380f, "RDMA-CM, IPv4": 0x780f, "RDMA-CM, IPv6": 0x3c0f,
             "SRP": 0x300f, "srp_daemon, by LID": 0x2030, "srp_daemon": 0x124c, "ibacm": 0x383c}
    for client, mask in masks.items():
        assert host.one(GET, PATH, mask, **request) == {
            **request, "service": request["service"] if mask & 3 else 0, "flow": 0, "tclass": 0, "sl": 0,
            "count": 0x80, "mtu": EXACTLY | MTU_4096, "rate": EXACTLY | RATE_200, "life": EXACTLY | 18,
        }, client
    assert host.status(GET, PATH, BY_GIDS, **{**request, "dgid": gid(9)}) == NO_RECORDS
    assert host.status(GET, PATH, 0x8, **request) == TOO_MANY
    assert host.one(GET, PATH, 0xc, sgid=gid(2), dgid=BROADCAST)["dlid"] == 0xc000


def test_one_request_gives_the_paths_of_several_pairs(fabric):
    request = dict(sources=2, destinations=2, gids=gid(2) + gid(3) + gid(5) + gid(6), mtu=LESS | MTU_2048)
    _, paths = fabric.hosts[2].ask(GET_MULTI, MULTIPATH, 0x180c00, **request)
    assert [(path["sgid"], path["dgid"], path["mtu"]) for path in paths] == [
        (gid(source), gid(to), EXACTLY | MTU_1024) for source, to in [(2, 5), (2, 6), (3, 5)]]
    assert fabric.hosts[2].ask(GET_MULTI, MULTIPATH, 0x180c40, count=2, **request) == (0, paths[:2])


def test_a_path_is_as_fast_as_its_slowest_link_and_obeys_selectors(fabric):
    host = fabric.hosts[2]
    fabric.sim.command("rate leaf02:4 4xEDR")
    wait_for("the slower link", lambda: (host.path(5) or {}).get("rate") == EXACTLY | RATE_100)
    assert host.path(3)["rate"] == EXACTLY | RATE_200
    for field, asked, given in [
            ("rate", GREATER | RATE_40, RATE_100), ("rate", GREATER | RATE_100, None),
            ("rate", EXACTLY | RATE_40, RATE_40), ("rate", EXACTLY | RATE_200, None),
            ("rate", LESS | RATE_40, 4), ("rate", BEST, RATE_100), ("mtu", LESS | MTU_2048, MTU_1024),
            ("mtu", GREATER | MTU_4096, None), ("mtu", LESS | 1, None)]:
        path = host.path(5, BY_GIDS | (0x30000 if field == "mtu" else 0xc0000), **{field: asked})
        assert (path and path[field]) == (given and EXACTLY | given), (field, asked)


def test_partitions_decide_who_sees_and_reaches_whom(fabric):
    hosts = fabric.hosts
    assert hosts[4].path(2, pkey=0x8002)["sl"] == 3
    assert hosts[4].path(5, pkey=0x8002) is None  # both are limited members
    assert hosts[2].path(3, pkey=0x8002) is None
    assert hosts[3].path(2, 0xc)["pkey"] == 0x7fff
    assert hosts[3].path(6, 0xc) is None
    everyone = {node["guid"] for node in hosts[2].table(NODE, 0)}
    assert len(everyone) == 9
    assert {node["guid"] for node in hosts[3].table(NODE, 0)} == everyone - {guid(6)}
    assert {node["guid"] for node in hosts[3].table(NODE, 0, sa_key=SA_KEY)} == everyone
    assert [record["mgid"] for record in hosts[3].table(MEMBER, 0)] == [BROADCAST]
    assert hosts[3].membership(SET, STORAGE_BROADCAST, pkey=0x8002) == INVALID
    assert hosts[4].membership(SET, STORAGE_BROADCAST, pkey=0x8002)["sl_flow"] >> 28 == 3


def test_secrets_need_the_sa_key(fabric):
    host, lid = fabric.hosts[2], fabric.lid("node004")
    assert host.one(GET, PORT_INFO, 1, lid=lid)["mkey"] == 0
    assert host.one(GET, PORT_INFO, 1, lid=lid, sa_key=SA_KEY)["mkey"] == M_KEY
    assert host.table(PORT_INFO, 0x8, mkey=M_KEY) == []
    assert host.status(GET_TABLE, PKEY_TABLE, 1, lid=lid) == INVALID
    assert host.table(PKEY_TABLE, 1, lid=lid, sa_key=SA_KEY)[0] == dict(lid=lid, first=0xffff, second=2)
    host.send(GET_TABLE, NODE, 0, b"", key=1, timeout=200)
    assert host.receive().status == errno.ETIMEDOUT


def test_joins_reach_the_switches_and_only_their_owner_ends_them(fabric):
    hosts = fabric.hosts
    joined = hosts[2].membership(SET, BROADCAST, qkey=0, mtu=0, rate=0)
    assert joined == dict(mgid=BROADCAST, gid=gid(2), qkey=0xb1b, mlid=0xc000, mtu=EXACTLY | MTU_2048,
                          tclass=0, pkey=0xffff, rate=EXACTLY | RATE_10, life=EXACTLY | 18, sl_flow=0,
                          state=0x21)
    assert hosts[2].membership(SET, group(1)) == TOO_FEW_COMPONENTS
    mlid = hosts[2].membership(SET, group(1), IPOIB_JOIN, state=8)["mlid"]
    assert hosts[5].membership(SET, group(1), IBACM_JOIN)["mlid"] == mlid
    assert hosts[4].membership(SET, group(1), IPOIB_JOIN, qkey=7) == INVALID
    wait_for("the tree", lambda: fabric.multicast_ports("leaf02", mlid) == {2, 4})

    assert hosts[4].membership(DELETE, group(1), gid=gid(5)) == INVALID
    assert hosts[4].membership(SET, group(1), gid=gid(6)) == DENIED
    assert hosts[4].table(MEMBER, 3, mgid=group(1), gid=gid(5)) == []
    members = hosts[4].table(MEMBER, 1, mgid=group(1), sa_key=SA_KEY)
    assert {member["gid"] for member in members} == {gid(2), gid(5)}
    assert hosts[4].membership(DELETE, group(1), gid=gid(5), sa_key=SA_KEY)["state"] == 0x20
    assert hosts[2].membership(DELETE, group(1), state=8)["state"] == 0x20
    assert hosts[2].table(MEMBER, 1, mgid=group(1)) == []
    wait_for("the tree to go", lambda: not fabric.multicast_ports("leaf02", mlid))


def test_a_reload_changes_the_groups_and_cuts_off_former_members(fabric):
    mlid = fabric.hosts[4].membership(SET, STORAGE_BROADCAST, pkey=0x8002)["mlid"]
    for number in 2, 5:
        fabric.hosts[number].membership(SET, STORAGE_BROADCAST, pkey=0x8002)
    wait_for("the tree", lambda: fabric.multicast_ports("leaf02", mlid) == {1, 2, 4})
    fabric.partitions.write_text(PARTITIONS.replace(f", {guid(5):#x}=limited", "") + "New=3, ipoib : ALL ;")
    fabric.agent.store("reload", "1")
    wait_for("host 5 to be cut off", lambda: fabric.multicast_ports("leaf02", mlid) == {1, 4})
    assert [record["pkey"] for record in fabric.hosts[5].table(MEMBER, 0)] == [0xffff, 0x8003]


def test_subscribers_hear_of_changes_and_a_lost_port_loses_its_registrations(fabric):
    listener, outsider, leaver = fabric.hosts[2], fabric.hosts[3], fabric.hosts[6]
    assert listener.subscribe(0xffff) == outsider.subscribe(65) == 0
    leaver.membership(SET, group(1), IPOIB_JOIN)
    leaver.one(SET, SERVICE, 0x3, id=1, gid=gid(6))
    listener.wait_for_notice(66, group(1))
    fabric.sim.command("unplug node006")
    for notice in (128, None), (67, group(1)), (65, gid(6)):
        listener.wait_for_notice(*notice)
    fabric.sim.command("plug node006", "unplug node005")
    listener.wait_for_notice(64, gid(6))
    assert listener.table(SERVICE, 0) == []
    outsider.wait_for_notice(65, gid(5))
    assert set(outsider.notices) == {(65, gid(5))}  # it shares no partition with host 6
    assert (listener.subscribe(0xffff, 0), listener.subscribe(0xffff, 0)) == (0, INVALID)


def test_a_service_belongs_to_its_port_until_its_lease_ends(fabric):
    owner, other = fabric.hosts[2], fabric.hosts[4]
    service = dict(id=7, gid=gid(2), pkey=0x8002, lease=0xffffffff, key=b"k" * 16, name=b"n" * 64)
    assert other.status(SET, SERVICE, 0x77, **service) == DENIED
    owner.one(SET, SERVICE, 0x77, **service)
    assert other.table(SERVICE, 0) == [{**service, "key": bytes(16)}]
    assert other.table(SERVICE, 0, sa_key=SA_KEY) == [service]
    assert fabric.hosts[3].table(SERVICE, 0) == []
    assert other.status(DELETE, SERVICE, 0x7, **service) == NO_RECORDS
    owner.one(SET, SERVICE, 0x77, **{**service, "lease": 1})
    wait_for("the lease to end", lambda: not other.table(SERVICE, 0))


def test_one_port_cannot_use_up_the_registrations(fabric):
    greedy, other = fabric.hosts[2], fabric.hosts[4]
    for limit, register in [
            (32, lambda host, n: host.subscribe(1000 + n)),
            (256, lambda host, n: host.status(SET, SERVICE, 0x3, id=n, gid=gid(host.number))),
            (512, lambda host, n: host.status(SET, MEMBER, 0x130c7, mgid=group(n), gid=gid(host.number),
                                              pkey=0xffff, state=1))]:
        assert [register(greedy, n) for n in range(limit + 1)] == [0] * limit + [NO_RESOURCES]
        assert register(greedy, 0) == register(other, limit) == 0
    greedy.membership(DELETE, group(0))
    assert greedy.membership(SET, BROADCAST)["mlid"] == 0xc000


def test_malformed_requests_are_all_answered(fabric):
    host, chance = fabric.hosts[2], random.Random(1)
    assert host.status(GET_MULTI, MULTIPATH, 0x180000, sources=200, destinations=200) == INVALID
    attributes = [*range(1, 4), *range(0x11, 0x21), *range(0x30, 0x3b), 0xf3]
    for _ in range(1500):
        mask = chance.choice([0, chance.getrandbits(64), 1 << chance.randrange(64), IPOIB_JOIN])
        data = chance.choice([chance.randbytes(200), b"\xff" * 200, b"", BROADCAST + gid(2) + b"\xff" * 24])
        host.send(chance.choice([GET, SET, GET_TABLE, GET_MULTI, DELETE]), chance.choice(attributes), mask,
                  data, key=chance.choice([0, SA_KEY]))
        assert wait_for("an answer", host.receive).status == 0
    assert host.path(5)["dlid"] == fabric.lid("node005")
