"""Through libfabricsim.so, the simulator treats a program as the kernel would."""

import ctypes
import errno
import fcntl
import os
import select
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from qa.e2e.lab import needs_root
from qa.rig.fabricsim import PRELOAD, PROGRAM, Fabricsim
from qa.rig.process import User, run
from qa.rig.wait import DEADLINE, wait_for

SMP, DIRECTED, SA, PERF = 0x01, 0x81, 0x03, 0x04
GET, SET, GET_TABLE, GET_RESPONSE, GET_TABLE_RESPONSE = 0x01, 0x02, 0x12, 0x81, 0x92
CLASS_PORT_INFO = 1
UMAD = struct.Struct("=5I")  # agent, status, timeout, retries, length
ADDRESS = struct.Struct(">IIH34x")  # QP, Q_Key, LID
HEADER = struct.Struct(">4BHHQH6x")
HEAD_SIZE = UMAD.size + ADDRESS.size
PATIENT = int(DEADLINE * 1000)
NOBODY = User(54321, 54321)


class Message(NamedTuple):
    agent: int
    status: int
    lid: int
    mad: bytes

    @property
    def tid(self):
        return HEADER.unpack_from(self.mad)[6]

    @property
    def mad_status(self):
        return HEADER.unpack_from(self.mad)[4]


def packet(mgmt_class, method, tid, body=bytes(232)):
    return HEADER.pack(1, mgmt_class, 2 if mgmt_class == SA else 1, method, 0, 0, tid, CLASS_PORT_INFO) + body


def table(tid, records):
    return packet(SA, GET_TABLE_RESPONSE, tid, bytes([1, 1, 1]) + bytes(29) + records)  # RMPP is active


class Port:
    """Failures are raised as OSError, with errno as the library left it."""

    def __init__(self, library, adapter=None):
        self.library = library
        self.fd = self._check(library.umad_open_port(adapter, 0))
        self.needed = 0

    def register(self, mgmt_class, *methods, version=None):
        mask = (ctypes.c_uint64 * 2)(sum(1 << method for method in methods))
        version = version or (2 if mgmt_class == SA else 1)
        return self._check(self.library.umad_register(self.fd, mgmt_class, version, mgmt_class == SA, mask))

    def send(self, agent, lid, mad, timeout=PATIENT, retries=0):
        buffer = ctypes.create_string_buffer(bytes(UMAD.size) + ADDRESS.pack(1, 0x80010000, lid) + mad)
        self._check(self.library.umad_send(self.fd, agent, buffer, len(mad), timeout, retries))

    def receive(self, room=256, timeout=PATIENT):
        buffer, length = ctypes.create_string_buffer(HEAD_SIZE + room), ctypes.c_int(room)
        agent = self.library.umad_recv(self.fd, buffer, ctypes.byref(length), timeout)
        self.needed = length.value
        return Message(self._check(agent), UMAD.unpack_from(buffer)[1],
                       ADDRESS.unpack_from(buffer, UMAD.size)[2], buffer[HEAD_SIZE:HEAD_SIZE + length.value])

    def close(self):
        self.library.umad_close_port(self.fd)

    @staticmethod
    def _check(result):
        if result < 0:
            raise OSError(ctypes.get_errno(), "libibumad")
        return result


def failure(function, *arguments, **options):
    with pytest.raises(OSError) as raised:
        function(*arguments, **options)
    return raised.value.errno


class Bench:
    """A small fabric, and the library loaded into the test's own process."""

    def __init__(self, site, monkeypatch):
        self.site, self.monkeypatch = site, monkeypatch
        self.sim = site.fabricsim(None, "fattree leaves=2 spines=1 hosts=2")
        self.library = ctypes.CDLL(str(PRELOAD), use_errno=True)
        monkeypatch.setenv("FABRICSIM_SOCKET", str(self.sim.socket))

    def lid(self, node):
        return int(next(iter(self.sim.show(node).values()))["lid"])

    def open(self, host="node001", adapter=None):
        self.monkeypatch.setenv("FABRICSIM_HOST", host)
        port = Port(self.library, adapter)
        self.site.callback(lambda: port.fd >= 0 and port.close())
        return port

    def client(self, mgmt_class, *methods, host="node001"):
        port = self.open(host)
        return port, port.register(mgmt_class, *methods)

    def issm_path(self, host):
        self.monkeypatch.setenv("FABRICSIM_HOST", host)
        path = ctypes.create_string_buffer(256)
        assert self.library.umad_get_issm_path(None, 0, path, len(path)) == 0
        return path.value

    def is_sm(self, node):
        return "IsSM\n" in self.site.oracles(self.sim.environment).run("smpquery", "pi", self.lid(node), 1)


@pytest.fixture
def bench(site, monkeypatch):
    return Bench(site, monkeypatch)


def test_each_agent_gets_its_own_replies_though_they_use_one_tid(bench):
    (one, first), (other, second) = bench.client(PERF), bench.client(PERF)
    lids = bench.lid("node002"), bench.lid("node003")
    one.send(first, lids[0], packet(PERF, GET, 0xABCDEF01_00000007))
    other.send(second, lids[1], packet(PERF, GET, 0xABCDEF01_00000007))
    replies = one.receive(), other.receive()
    assert [(reply.lid, reply.status, reply.tid & 0xFFFFFFFF, len(reply.mad)) for reply in replies] == [
        (lid, 0, 7, 256) for lid in lids]
    assert len({0xABCDEF01, *(reply.tid >> 32 for reply in replies)}) == 3


def test_a_tid_is_refused_only_while_it_is_in_flight(bench):
    bench.sim.command("dead node003")
    port, agent = bench.client(PERF)
    port.send(agent, bench.lid("node003"), packet(PERF, GET, 1))
    assert failure(port.send, agent, bench.lid("node002"), packet(PERF, GET, 1)) == errno.EINVAL
    for _ in range(2):  # the second finds the first answered, though not read
        port.send(agent, bench.lid("node002"), packet(PERF, GET, 2))
        assert select.select([port.fd], [], [], DEADLINE)[0]
    assert [port.receive().tid & 0xFFFFFFFF for _ in range(2)] == [2, 2]


def test_a_timeout_returns_the_header_after_every_retry(bench):
    bench.sim.command("dead node003")
    port, agent = bench.client(PERF)
    port.send(agent, bench.lid("node003"), packet(PERF, GET, 5), timeout=5, retries=2)
    lost = port.receive()
    assert (lost.status, lost.lid, len(lost.mad), lost.mad[3]) == (110, bench.lid("node003"), 24, GET)
    assert [sent[1:] for sent in bench.sim.sent(reset=True)] == [(os.getpid(), PERF, GET, CLASS_PORT_INFO, 3)]
    assert bench.sim.sent() == []


def test_late_and_unawaited_replies_are_dropped(bench):
    bench.sim.command("slow node003 20ms")  # it answers in order, so the last reply follows the others
    port, agent = bench.client(PERF)
    lid = bench.lid("node003")
    for tid, timeout in ((1, 1), (2, 0), (3, PATIENT)):
        port.send(agent, lid, packet(PERF, GET, tid), timeout)
    assert [(got.tid & 0xFF, got.status) for got in (port.receive(), port.receive())] == [(1, 110), (3, 0)]
    assert failure(port.receive, timeout=0) == errno.EAGAIN
    assert failure(port.receive, timeout=1) == errno.ETIMEDOUT
    assert fcntl.fcntl(port.fd, fcntl.F_GETFL) & os.O_NONBLOCK


def test_requests_go_by_class_version_and_method_or_are_refused(bench):
    server, getter = bench.client(SA, GET, host="node003")
    rival = bench.open("node003")
    assert failure(rival.register, SA, GET, GET_TABLE) == errno.EINVAL
    rival.register(SA, GET, SET, version=1)
    lister = rival.register(SA, GET_TABLE)
    port, agent = bench.client(SA)
    for tid, method in enumerate((GET, GET_TABLE, SET)):
        port.send(agent, bench.lid("node003"), packet(SA, method, tid))
    assert [(got.agent, got.mad[3], got.lid) for got in (server.receive(), rival.receive())] == [
        (getter, GET, bench.lid("node001")), (lister, GET_TABLE, bench.lid("node001"))]
    refusal = port.receive()
    assert (refusal.tid & 0xFF, refusal.mad[3], refusal.mad_status) == (2, GET_RESPONSE, 0x0C)


def test_a_reply_from_another_lid_is_dropped(bench):
    server, answerer = bench.client(SA, GET, host="node003")
    bystander, stray = bench.client(SA, host="node004")
    port, agent = bench.client(SA)
    port.send(agent, bench.lid("node003"), packet(SA, GET, 1))
    request = server.receive()
    bystander.send(stray, request.lid, packet(SA, GET_RESPONSE, request.tid), timeout=0)
    lid = bench.lid("node003")  # a command comes after all that was sent before it
    server.send(answerer, request.lid, packet(SA, GET_RESPONSE, request.tid), timeout=0)
    assert port.receive().lid == lid


@pytest.mark.parametrize("size", [8, 201, 3_000_001])
def test_a_table_arrives_whole_and_waits_for_room(bench, size):
    server, lister = bench.client(SA, GET_TABLE, host="node003")
    port, agent = bench.client(SA)
    port.send(agent, bench.lid("node003"), packet(SA, GET_TABLE, 1))
    request = server.receive()
    reply = table(request.tid, bytes(range(251)) * (size // 251) + bytes(size % 251))
    server.send(lister, request.lid, reply, timeout=0)
    for _ in range(2 if len(reply) > 256 else 0):
        assert (failure(port.receive), port.needed) == (errno.ENOSPC, len(reply))
        assert select.select([port.fd], [], [], DEADLINE)[0]
    assert port.receive(max(len(reply), 256)).mad == reply


def test_bad_writes_and_a_33rd_agent_are_refused(bench):
    port, agent = bench.client(PERF)
    for user, mad in ((agent + 1, packet(PERF, GET, 1)), (agent, packet(PERF, GET, 1, bytes(233))),
                      (agent, packet(PERF, GET, 1, b""))):
        assert failure(port.send, user, 1, mad) == errno.EINVAL
    assert [port.register(PERF) for _ in range(31)] == list(range(1, 32))
    assert failure(port.register, PERF) == errno.ENOMEM
    assert bench.library.umad_unregister(port.fd, agent) == 0
    assert failure(port.send, agent, 1, packet(PERF, GET, 1)) == errno.EINVAL


@pytest.mark.parametrize("adapter, taken, refused", [
    (b"smi0", [SMP, DIRECTED], [PERF, SA]), (b"mlx5_0", [PERF, SA], [SMP, DIRECTED])])
def test_a_split_adapter_takes_each_class_on_one_device(bench, adapter, taken, refused):
    bench.sim.command("host planes node002,split")
    port = bench.open("planes", adapter)
    assert [port.register(mgmt_class) for mgmt_class in taken] == [0, 1]
    assert {failure(port.register, mgmt_class) for mgmt_class in refused} == {errno.EPROTONOSUPPORT}


def test_issm_is_exclusive_and_sets_is_sm_while_open(bench):
    path = bench.issm_path("node003")
    assert not bench.is_sm("node003")
    first = bench.library.open(path, os.O_RDWR)
    assert bench.is_sm("node003")
    assert (bench.library.open(path, os.O_RDWR | os.O_NONBLOCK), ctypes.get_errno()) == (-1, errno.EAGAIN)
    with ThreadPoolExecutor() as pool:
        second = pool.submit(bench.library.open, path, os.O_RDWR)
        waited = bench.is_sm("node003") and not second.done()
        os.close(first)
        assert waited and bench.is_sm("node003")
        os.close(second.result(DEADLINE))
    assert not bench.is_sm("node003")


def test_descriptors_die_with_the_adapter_and_stay_dead(bench):
    port, agent = bench.client(PERF, host="node002")
    request = bench.lid("node003"), packet(PERF, GET, 1)
    port.send(agent, *request)
    bench.sim.command("vanish node002")
    assert failure(bench.open, "node002") == errno.ENODEV
    bench.sim.command("return node002")
    assert failure(port.receive) == failure(port.send, agent, *request) == errno.EIO
    port, agent = bench.client(PERF, host="node002")
    port.send(agent, *request)
    assert port.receive().status == 0


def test_a_client_that_does_not_read_holds_up_nobody_and_loses_nothing(bench):
    idle, agent = bench.client(PERF)
    lid, count = bench.lid("node003"), 20000
    for tid in range(count):
        idle.send(agent, lid, packet(PERF, GET, tid))
    assert "PortXmitData" in bench.site.oracles(bench.sim.environment).run("perfquery", lid, 1)
    assert [idle.receive().tid & 0xFFFFFFFF for _ in range(count)] == list(range(count))
    for tid in range(count):
        idle.send(agent, lid, packet(PERF, GET, tid))
    idle.close()
    idle.fd = -1
    assert [sent.packets for sent in bench.sim.sent() if sent.pid == os.getpid()] == [2 * count]


def test_threads_share_a_descriptor(bench):
    port, agent = bench.client(PERF)
    lid = bench.lid("node003")

    def exchange(tid):
        port.send(agent, lid, packet(PERF, GET, tid))
        while True:
            try:
                return port.receive().tid & 0xFFFFFFFF
            except BlockingIOError:  # another thread was woken by the same reply
                pass

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(exchange, range(2000))) == list(range(2000))


@needs_root
def test_other_users_reach_the_fabric_but_no_root_only_device_and_no_command(bench):
    bench.sim.command("host guarded node002,root")
    directory = bench.site.directory
    library, program = shutil.copy(PRELOAD, directory), shutil.copy(PROGRAM, directory)

    def query(host, user):
        environment = {**bench.sim.environment_at(host), "LD_PRELOAD": library}
        return run(["perfquery"], environment, directory, check=False, user=user).returncode == 0

    assert (query("node002", NOBODY), query("guarded", NOBODY), query("guarded", None)) == (True, False, True)
    refused = run([program, "ctl", "-s", bench.sim.socket, "summary"], {}, directory, False, user=NOBODY)
    assert refused.returncode == 1 and "only root and the user who started" in refused.stderr


def test_the_library_exports_only_what_it_replaces(site):
    listing = run(["nm", "-D", "--defined-only", "--format=just-symbols", PRELOAD], {}, site.directory).stdout
    assert {name for name in listing.split() if "umad_" not in name.lower()} == {
        "open", "open64", "__open_2", "__open64_2"}


def test_a_refused_command_names_its_line_and_ends_the_script(site):
    script = site.directory / "script"
    script.write_bytes(b"\xef\xbb\xbf# a title\r\nswitch one 8\r\n\r\nswitch\r\nswitch two 8\r\n")
    start = run([PROGRAM, "-s", "socket", "-f", script], {}, site.directory, check=False)
    assert start.returncode == 1 and f"{script}:4: " in start.stderr
    sim = site.fabricsim()
    later = run([PROGRAM, "ctl", "-f", script], {"FABRICSIM_SOCKET": str(sim.socket)}, site.directory, False)
    assert later.returncode == 1 and ":4: " in later.stderr
    assert "switches=1 " in sim.command("summary")


def test_one_server_a_socket_and_nothing_left_after_a_signal(site):
    sim = site.fabricsim()
    second = run([PROGRAM, "-s", sim.socket, "summary"], {}, site.directory, check=False)
    assert second.returncode == 1 and "already in use" in second.stderr
    os.kill(sim.daemon.pid, 9)
    wait_for("the simulator to die", lambda: not sim.daemon.running())
    heir = Fabricsim(sim.directory, [])
    heir.stop()
    assert list(sim.directory.glob("socket*")) == [] and heir.daemon.errors.read_text() == ""
