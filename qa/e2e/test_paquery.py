"""paquery against the agent, compared with opapaquery, pminfo and the simulator's truth."""

import fcntl
import json
import math
import os
import pty
import re
import shlex
import struct
import subprocess
import termios
import time

import pytest

from qa.e2e.lab import STEPPED
from qa.e2e.test_paquery_servers import CLASS_INFO, PAQUERY, Loopback, attribute_of, reply_to
from qa.rig.fe import READER, UTC, Fe, ask, connect_local, paquery, socket_path
from qa.rig.process import run
from qa.rig.site import Site
from qa.rig.topology import fat_tree
from qa.rig.wait import DEADLINE, wait_for

A_ROUND = 12  # sweeps in which every port has a turn at the vl set
GROWTH = [1, 2, 4]  # of one port's receive errors, in the last images
SPARE = "-N spine01:1"  # the only port whose user counters the tests look at
ODD_NAME = 'odd "a\\b" <c>'


class Fabric:
    """A fabric that stands still, with its newest image held. No test makes it sweep."""

    def __init__(self, site):
        self.site = site
        self.topology = fat_tree(leaves=2, spines=2, hosts_per_leaf=2)
        self.port = self.topology["node002 HCA-1"][1]
        self.sim = site.fabricsim(self.topology, "overhead off", "flow node002 node004 10M",
                                  "rate node003 4xNDR",
                                  "add spine01:1 rcv_errors 9", "add spine01:1 xmit_wait 7 vl=0",
                                  f"rename spine02 {shlex.quote(ODD_NAME)}")
        self.fe = Fe(site.directory)
        config = site.directory / "fabric.xml"
        config.write_text(f"<Fabric><Pm><ProcessVLCounters>1</ProcessVLCounters></Pm>"
                          f"{self.fe.element()}</Fabric>")
        self.agent = site.agent(self.sim.environment, [*STEPPED, "-c", config])
        self.agent.wait_for_sweep(1)
        self.agent.sweep(A_ROUND)
        for errors in GROWTH:
            self.sim.command(f"add node002 rcv_errors {errors}")
            self.agent.sweep()
            last_second = int(time.time())
            wait_for("the next second", lambda: time.time() >= last_second + 1)
        self.held = self.json("-o freezeImage -n 0")["image"]
        self.lid = self.agent.value("port.lid", self.port.key)

    def text(self, line, check=True):
        return paquery(self.agent, *shlex.split(line), check=check)

    def json(self, line):
        return json.loads(self.text(f"{line} --json").stdout)

    def both(self, line):
        """paquery's and opapaquery's answers for the held image."""
        line += f" -n {self.held}"
        return self.json(line), self.fe.opapaquery(*shlex.split(line)).stdout

    def frozen(self, subtree):
        prefix = f"frozen.pa_1.{subtree}"
        return {name.removeprefix(f"{prefix}."): values for name, values in self.agent.fetch(prefix).items()}


@pytest.fixture(scope="module")
def fabric():
    with Site() as site:
        yield Fabric(site)


class Plain(Loopback):
    """The agent with its mark hidden, which makes it any other PA."""

    def __init__(self, fabric):
        super().__init__()
        self.fabric = fabric

    def answer(self, request):
        with connect_local(socket_path(self.fabric.agent)) as agent:
            status, _, stride, payload = ask(agent, request)
        if attribute_of(request) == CLASS_INFO:
            payload = payload[:40] + bytes(40)
        return reply_to(request, payload, status, stride)

    def json(self, line):
        return json.loads(run([PAQUERY, *self.options, *shlex.split(line), "--json"], UTC,
                              self.fabric.site.directory).stdout)


def key(row, end=""):
    return f"{row[end + 'guid']}:{row[end + 'port']}"


def numbers(pattern, text):
    return [int(word, 16 if word.startswith("0x") else 10) for word in re.search(pattern, text).groups()]


def test_lists_of_groups_and_virtual_fabrics(fabric):
    for kind in ("group", "vf"):
        ours, theirs = fabric.both(f"-o {kind}List")
        names = [row["name"] for row in ours[f"{kind}s"]]
        assert names == re.findall(r"(?:Group|VF) \d+: (\S+)", theirs)
        assert set(names) == fabric.frozen(kind)["ports"].keys() != set()


@pytest.mark.parametrize("line", ["-o groupConfig -g All", "-o vfConfig -V Default"])
def test_members(fabric, line):
    ours, theirs = fabric.both(line)
    lids = {key(row): row["lid"] for row in ours["ports"]}
    assert lids == fabric.frozen("port")["lid"] and len(lids) == 16
    assert lids == {f"{guid}:{port}": int(lid, 16)
                    for lid, port, guid in re.findall(r"LID:(\w+) +Port:(\d+) +GUID:(\w+)", theirs)}


@pytest.mark.parametrize("line, kind, name", [("-o groupInfo -g All", "group", "All"),
                                              ("-o vfInfo -V Default", "vf", "Default")])
def test_summaries(fabric, line, kind, name):
    ours, theirs = fabric.both(line)
    pcp = {metric.removeprefix("internal."): values.get(name)
           for metric, values in fabric.frozen(kind).items()}
    scores = {row["score"]: row["max"] for row in ours["scores"] if row["side"] == "internal"}
    assert scores == pytest.approx({score: pcp[f"{score}.max"] for score in scores})
    assert scores["integrity"] > 0 and scores["bubble"] is None
    assert ours["sides"][0]["ports"] == pcp["ports"] == 16
    assert ours["sides"][0]["max_capacity"] == pcp["capacity.max"] == 50e9
    assert ours["load"][0]["byte_rate"] == pytest.approx(pcp["bytes.total"])
    assert numbers(r"Util: Tot +(\d+)", theirs) == [round(ours["load"][0]["byte_rate"] / 1e6)]
    assert numbers(r"Integrity +Max +(\d+)", theirs) == [math.ceil(scores["integrity"])]


def test_nodes_and_links(fabric):
    ours, theirs = fabric.both("-o groupNodeInfo -g All")
    assert {row["guid"] for row in ours["nodes"]} == set(re.findall(r"0x0002c9\w{10}", theirs))
    assert {row["node"]: row["ports"] for row in ours["nodes"] if row["type"] == "switch"} == {
        "leaf01": "1-4", "leaf02": "1-4", "spine01": "1-2", ODD_NAME: "1-2"}
    pcp = fabric.frozen("port.link")
    links = fabric.json(f"-o groupLinkInfo -g All -n {fabric.held}")["links"]
    assert {key(link, end) for link in links for end in ("", "peer_")} == pcp["peer"].keys()
    for link in links:
        assert key(link, "peer_") == pcp["peer"][key(link)].split()[0]
        assert [link["speed"], link["lanes"], link["capacity"]] == [
            pcp[name][key(link)] for name in ("speed", "width", "capacity")]
    assert re.search(r"NDR +400 Gb/s", fabric.text("-o groupLinkInfo -g All -N node003").stdout)


@pytest.mark.parametrize("flags, kind, errors", [("", "total", sum(GROWTH)), ("-d 1", "delta", GROWTH[-1])])
def test_port_counters(fabric, flags, kind, errors):
    ours, theirs = fabric.both(f"-o portCounters -l {fabric.lid} -P 1 {flags}")
    counts, pcp = ours["counters"], fabric.frozen(f"port.{kind}")
    assert {name: counts[name] for name in pcp} == {name: pcp[name].get(fabric.port.key) for name in pcp}
    assert (ours["kind"], counts["rcv_errors"], counts["rcv_fecn"]) == (kind, errors, None)
    assert ours["quality"] is None
    assert numbers(r"(?s)\((\d+) Flits.*?Xmit Pkts +(\d+).*Rcv Errors +(\d+)", theirs) == [
        counts["xmit_bytes"] // 8, counts["xmit_pkts"], errors]
    table = fabric.text(f"-o portCounters -l {fabric.lid} -P 1 {flags}").stdout
    assert re.search(rf"xmit_bytes +{counts['xmit_bytes']} \([\d.]+ [kMG]B\)", table)
    assert re.search(r"rcv_fecn +-\n", table)


@pytest.mark.parametrize("line", ["-o focusPorts -g All -f integrity",
                                  "-o vfFocusPorts -V Default -f integrity",
                                  "-o focusPorts -g All -Z and -Q integrity:gt:0 -Q routing:lt:5"])
def test_focus(fabric, line):
    ours, theirs = fabric.both(f"{line} -S 0 -r 1")
    (worst,) = ours["links"]
    assert (key(worst), key(worst, "peer_")) == (fabric.port.key, fabric.port.peer.key)
    assert worst["integrity"] == pytest.approx(fabric.frozen("focus.integrity")["value"]["All/1"])
    assert numbers(r"(?s)LID:(\w+).*?Value\w*: +(\d+)", theirs) == [fabric.lid, math.ceil(worst["integrity"])]


def test_image_configuration_and_class(fabric):
    ours, theirs = fabric.both("-o imageInfo")
    pcp = {name: next(iter(values.values()), None) for name, values in fabric.frozen("image").items()}
    sizes = [ours["switches"], ours["links"]]
    assert sizes == [pcp["switches"], pcp["links"]] == numbers(r"SWs: (\d+) +Links: (\d+)", theirs) == [4, 8]
    assert ours["managers"][0]["node"] == pcp["master.name"] and int(ours["number"], 16) == pcp["number"]
    config = fabric.json("-o pmConfig")
    assert config["interval"] == 3600
    for table in ("threshold", "integrity_weight", "congestion_weight"):
        assert config[f"{table}s"] == {name.rpartition(".")[2]: values[""]
                                       for name, values in fabric.agent.fetch(f"config.{table}").items()}
    assert all(fabric.json("-o classPortInfo")["capabilities"].values())


def test_holds(fabric):
    newest = int(fabric.json("-o imageInfo")["number"], 16)
    hold = fabric.json("-o freezeImage -n 0 -O -1")["image"]
    assert fabric.json(f"-o renewImage -n {hold}")["image"] == hold
    moved = fabric.json(f"-o moveFreeze -n {hold} -m {newest} -M -2")["image"]
    assert int(fabric.json(f"-o imageInfo -n {moved}")["number"], 16) == newest - 2
    assert fabric.agent.value("frozen.count") == 2
    fabric.json(f"-o releaseImage -n {moved}")
    assert fabric.agent.value("frozen.count") == 1


def test_clears_over_tls(fabric):
    def user(line, counter):
        return fabric.json(f"{line} -U")["counters"][counter]

    def clear(line, **how):
        return fabric.fe.paquery(*shlex.split(line), **how)

    port, vf = f"-o portCounters {SPARE}", f"-o vfPortCounters -V Default {SPARE}"
    refused = clear(f"-o clrPortCounters {SPARE} -s 0x400", client=READER, check=False)
    assert refused.returncode == 1 and "not permitted" in refused.stderr
    assert (user(port, "rcv_errors"), user(vf, "xmit_wait")) == (9, 7)
    assert re.search("cleared +rcv_errors\n", clear(f"-o clrPortCounters {SPARE} -s 0x400").stdout)
    clear(f"-o clrVfPortCounters -V Default {SPARE} -s 0x02000000")
    assert (user(port, "rcv_errors"), user(vf, "xmit_wait")) == (0, 0)
    assert user("-o portCounters -N node002", "rcv_errors") == sum(GROWTH)
    clear("-o clrAllPortCounters -s 0x400")
    assert user("-o portCounters -N node002", "rcv_errors") == 0
    assert fabric.json(vf)["counters"]["xmit_wait"] == 7


def test_tls_needs_the_right_authority(fabric):
    other = Fe(fabric.site.directory, name="other")
    other.port = fabric.fe.port
    done = other.paquery(check=False)
    assert done.returncode == 1 and "the server's certificate is refused" in done.stderr
    other.tls = False
    done = other.paquery(check=False)
    assert done.returncode == 1 and "TLS (-T)" in done.stderr


def test_names(fabric):
    for name in ("node002", "node002:1", "node002 -P 1", "'node002 HCA-1'", fabric.port.key,
                 f"'{fabric.port.key} node002 HCA-1'"):
        found = fabric.json(f"-o portCounters -N {name}")
        assert (found["lid"], found["name"]) == (fabric.lid, f"{fabric.port.key} node002 HCA-1"), name
    assert [row["node"] for row in fabric.json("-o groupNodeInfo -g All -N leaf02")["nodes"]] == ["leaf02"]
    for name, count in (("leaf01", 4), ("leaf01:3", 1), ("leaf01 -P 3", 1), ("leaf01 -P 255", 4)):
        assert len(fabric.json(f"-o groupLinkInfo -g All -N {name}")["links"]) == count, name
    for name, reason in (("nobody:1", 'is called "nobody:1"'), ("leaf01", "has 4 ports")):
        done = fabric.text(f"-o portCounters -N {name}", check=False)
        assert done.returncode == 1 and reason in done.stderr


def test_subnet_choice(fabric):
    assert fabric.json("-h 1 -p 1") == fabric.json("-h 0 -p 0") == fabric.json("")
    for line in ("-h 2", "-p 2"):
        done = fabric.text(line, check=False)
        assert done.returncode == 1 and "names no subnet" in done.stderr


def test_interval_and_series(fabric):
    port = "-o portCounters -N node002"
    whole = fabric.json(f"{port} -j -3")
    rows = fabric.json(f"{port} -j -3 --series")["series"]
    assert [row["rcv_errors"] for row in rows] == GROWTH
    assert whole["counters"]["rcv_errors"] == sum(GROWTH)
    assert whole["counters"]["xmit_bytes"] == sum(row["xmit_bytes"] for row in rows) > 0
    for row in rows:
        assert row["xmit_byte_rate"] == pytest.approx(row["xmit_bytes"] / row["duration"])
    assert len(fabric.json(f"{port} -j '1 day ago' --series")["series"]) == A_ROUND + len(GROWTH)
    table = fabric.text(f"{port} -j -3 --series").stdout
    assert "rcv_errors" in table and "link_downed" not in table


def test_steps_and_times_choose_images(fabric):
    port = "-o portCounters -N node002"
    stepped = fabric.json(f"{port} -j -2 --step 1hour")
    (row,) = stepped["series"]
    assert row["time"] - stepped["begin_time"] == pytest.approx(row["duration"], abs=1e-5)
    assert row["rcv_errors"] == sum(GROWTH[1:])
    rows = fabric.json(f"{port} -j -3 --step 1s")["series"]
    assert len(rows) > 1 and sum(row["rcv_errors"] for row in rows) == sum(GROWTH)
    refused = fabric.text(f"{port} -j '1 day ago' --step 1s", check=False)
    assert refused.returncode == 1 and "longer --step" in refused.stderr
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(fabric.json("-o imageInfo -O -2")["time"]))
    theirs = fabric.fe.opapaquery("-o", "imageInfo", "-y", when).stdout
    image = fabric.json(f"-o imageInfo -y '{when}'")["image"]
    assert [int(image, 16)] == numbers(r"ImageNumber: (\w+)", theirs)
    assert fabric.json(f"{port} -j '{when}'") == fabric.json(f"{port} -j {image}")


def test_server_without_the_extension(fabric):
    with Plain(fabric) as plain:
        assert not plain.json("-o classPortInfo")["capabilities"]["extension"]
        for line in ("", "-o groupConfig -g All", "-o groupNodeInfo -g All -N leaf01", "-o vfList"):
            assert plain.json(line) == fabric.json(line)
        line = "-o portCounters -N 'node002 HCA-1' -j -3"
        exact, counts = fabric.json(line)["counters"], plain.json(line)["counters"]
        assert len(counts) == 27 and "symbol_errors" in exact.keys() - counts.keys()
        assert counts["rcv_errors"] == sum(GROWTH) and abs(counts["xmit_bytes"] - exact["xmit_bytes"]) < 8
        (worst,) = plain.json("-o focusPorts -g All -f pktrate -S 0 -r 1")["links"]
        (exact,) = fabric.json("-o focusPorts -g All -f pktrate -S 0 -r 1")["links"]
        assert worst["pktrate"] == pytest.approx(exact["pktrate"], abs=1000) and worst["pktrate"] > 0
        assert len(plain.json("-o groupLinkInfo -g All -N leaf01:3")["links"]) == 1
        assert plain.json("-o imageInfo")["subnet"] is None
        assert {request[44:48] for request in plain.requests} == {bytes(4)}
        assert all(attribute_of(request) <= 0xB8 for request in plain.requests)


def test_watch(fabric):
    lines = fabric.text("-o vfList --json --watch=0.1 --count 3").stdout.splitlines()
    assert [json.loads(line) for line in lines] == 3 * [fabric.json("-o vfList")]
    assert "\033" not in fabric.text("--watch --count 1").stdout
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as reader, open(terminal, "wb", 0) as writer:
        fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 10, 80, 0, 0))
        subprocess.run([PAQUERY, "--socket", socket_path(fabric.agent), "-o", "groupConfig", "-g", "All",
                        "--watch=0.1", "--count", "2"], stdout=writer, check=True, timeout=DEADLINE)
        os.write(terminal, b"END")
        shown = b""
        while not shown.endswith(b"END"):
            shown += reader.read(4096)
    assert [frame.count(b"\n") for frame in shown.split(b"\033[H\033[J")] == [0, 9, 9]
