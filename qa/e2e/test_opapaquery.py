"""What Intel's opapaquery reads, against the simulator's truth and pminfo of the same frozen image."""

import math
import re
import time

import pytest

from qa.e2e.stock import HOLD, LABELS, Stock, counters, field, focus_rows, image_id, numbers
from qa.rig.site import Site
from qa.rig.wait import wait_for

QUIET = "leaf01:6"  # no flow crosses it, so its truth stands still
CATEGORIES = {"integrity": "Integrity", "congestion": "Congestion", "sma_congestion": "SmaCongestion",
              "bubble": "Bubble", "security": "Security", "routing": "Routing"}
FIRST = {name: 800 * (n + 1) for n, name in enumerate(LABELS)}
LATER = {name: 8 * (n + 1) for n, name in enumerate(LABELS)}


def additions(counts):
    return [f"add {QUIET} {name} {count}" for name, count in counts.items()]


def sweep_apart(stock):
    """Makes an image that a time in whole seconds names, and returns its number and that time."""
    previous = stock.agent.value("image.time", "0")
    wait_for("a later second", lambda: time.time() > previous + 1.1)
    stock.agent.sweep()
    started = time.gmtime(stock.agent.value("image.time", "0"))
    return stock.newest(), time.strftime("%Y-%m-%d %H:%M:%S", started)


@pytest.fixture(scope="module")
def stock():
    """The newest image, which has all the faults, is held as pa_1."""
    with Site() as site:
        scene = Stock(site, *additions(FIRST), "flow node003 node015 45%", "flow node016 node004 15%",
                      "traffic node002 10M vl=1 size=16384", "stall leaf02:2 10%",
                      "add leaf02:8 rcv_errors 5", "device node007 profile=extended",
                      "set node007 rcv_errors 65535", "add node002 rcv_bytes 4096 vl=1",
                      "add node002 rcv_pkts 3 vl=1", "add node002 xmit_wait 77 vl=1",
                      "add node002 rcv_pkts 9 vl=0", ProcessVLCounters=1, TotalImages=4)
        scene.agent.sweep(5)
        scene.sweep_until("vl.rate.rcv_bytes", "node002")
        scene.before, scene.before_time = sweep_apart(scene)
        scene.sim.command(*additions(LATER), "dead node009 pma", "clear leaf02:8")
        scene.last, scene.last_time = sweep_apart(scene)
        assert image_id(scene.ask("freezeImage", "-n", 0)) == HOLD | scene.last
        scene.held = ["-n", hex(HOLD | scene.last)]
        scene.pcp = {name.removeprefix("frozen.pa_1."): values
                     for name, values in scene.agent.fetch("frozen.pa_1").items()}
        yield scene
        assert scene.agent.running()


def test_class_port_info_and_configuration(stock):
    assert field(stock.ask("classPortInfo"), "Capability") == 0x3D00
    text = stock.ask("pmConfig")
    config = {name.removeprefix("config."): values.get("")
              for name, values in stock.agent.fetch("config").items()}
    assert (field(text, "Sweep Interval"), field(text, "Total Images")) == (3600, 4)
    assert field(text, "Freeze Lease") * 10**6 == config["freeze_lease"]
    assert "ProcessHFICntrs=On ProcessVLCntrs=On" in text
    for label, name in {"Freeze Images": "freeze_images", "Security": "threshold.security",
                        "Routing": "threshold.routing", "Link Downed": "integrity_weight.link_downed",
                        "Rcv FECN": "congestion_weight.rcv_fecn", "MaxAttempts": "max_attempts",
                        "MinRespTimeout": "min_resp_timeout", " RespTimeout": "resp_timeout",
                        "PmaBatchSize": "pma_batch_size"}.items():
        assert field(text, label) == config[name], label


def test_lists_of_groups_and_virtual_fabrics(stock):
    assert re.findall(r"Group \d+: (.*)", stock.ask("groupList")) == ["All", "HFIs", "SWs", "ib0"]
    text = stock.ask("vfList", "-n", 0, "-O", -1)
    assert re.findall(r"VF \d+: (.*)", text) == ["Default", "storage", "pkey_0x0013"]
    assert image_id(text) == stock.before


def test_image_info(stock):
    text = stock.ask("imageInfo", *stock.held)
    assert image_id(text) == HOLD | stock.last
    for label, name, truth in [("SW Ports", "switch_ports", 32), ("HFI Ports", "adapter_ports", 24),
                               ("SWs", "switches", 4), ("Links", "links", 28), ("SMs", "managers", 1),
                               ("NoResp Nodes", "silent_nodes", 1), ("NoResp Ports", "silent_ports", 1),
                               ("Clear Ports", "cleared_ports", 1), ("Master SM: LID", "master.lid", 1)]:
        assert [field(text, label)] == [*stock.pcp[f"image.{name}"].values()] == [truth], label
    assert "Name: node001 HCA-1" in text and "PortGuid: 0002c90400000011" in text
    assert f"ImageSweepStart: {time.asctime(time.gmtime(*stock.pcp['image.time'].values()))}" in text


def test_images_by_offset_number_and_time(stock):
    assert image_id(stock.ask("imageInfo", "-n", 0, "-O", -1)) == stock.before
    assert image_id(stock.ask("imageInfo", *stock.held, "-O", -2)) == stock.last - 2
    assert image_id(stock.ask("imageInfo", "-n", stock.before, "-O", 1)) == stock.last
    assert image_id(stock.ask("imageInfo", "-y", stock.before_time)) == stock.before
    assert image_id(stock.ask("groupInfo", "-g", "All", "-y", stock.last_time)) == stock.last


def test_images_on_disk(stock):
    stock.agent.wait_for_value("history.images", stock.last)
    for number in [*range(1, 7), 2]:  # more than stay loaded
        assert stock.counters(QUIET, "-n", number) == FIRST
    rows = focus_rows(stock.ask("focusPorts", "-g", "HFIs", "-f", "utilhigh", "-S", 0, "-r", 2, "-n", 2))
    assert {frozenset(row[:2]) for row in rows} == {
        frozenset({stock.key(host), stock.ports[stock.key(host)]["peer"]}) for host in ("node003", "node015")}
    assert stock.refusal("portCounters", *stock.address(QUIET), "-d", 1, "-n", 1) == "No Data"


def test_port_counters(stock):
    key = stock.key(QUIET)
    truth = stock.sim.truth(QUIET, *LABELS)[key]
    assert stock.counters(QUIET, "-d", 0) == stock.counters(QUIET, "-U") == truth
    assert stock.counters(QUIET, "-d", 1) == LATER
    assert stock.counters(QUIET, "-n", 0, "-O", -1) == stock.counters(QUIET, "-q", stock.before_time) == FIRST
    assert stock.counters(QUIET, "-j", stock.before_time, "-q", stock.last_time) == LATER
    assert stock.counters(QUIET, "-j", stock.before_time) == LATER
    for view, delta in ("total", 0), ("delta", 1):
        expected = {name: stock.pcp[f"port.{view}.{name}"][stock.key("node003")] for name in LABELS}
        expected["xmit_bytes"] -= expected["xmit_bytes"] % 8
        assert stock.counters("node003", "-d", delta, *stock.held) == expected
        assert expected["xmit_bytes"] > 0


def test_no_zero_passes_for_a_reading(stock):
    assert stock.counters("node007", "-d", 1)["rcv_errors"] == 2**64 - 1
    assert stock.refusal("portCounters", *stock.address("node009")) == "Bad Data"
    cleared = stock.ask("portCounters", *stock.address("leaf02:8"))
    assert "Unexpected Clear" in cleared and counters(cleared)["rcv_errors"] == 5
    assert re.search(r"Link Quality Ind +7\n", cleared)
    assert "Unexpected Clear" not in stock.ask("portCounters", *stock.address(QUIET))


def test_vf_port_counters(stock):
    truth = stock.sim.truth("node002", "rcv_bytes", "rcv_pkts", "xmit_wait", "vl=1")[stock.key("node002")]
    assert truth == {"rcv_bytes": 4096, "rcv_pkts": 3, "xmit_wait": 77}
    assert truth.items() <= stock.counters("node002", *stock.held, vf="storage").items()
    assert stock.counters("node002", vf="Default")["rcv_pkts"] == 9
    for vf, shared in ("Default", True), ("storage", False):
        assert ("be shared" in stock.ask("vfPortCounters", "-V", vf, *stock.address("node002"))) == shared


def check_load(text, pcp):
    throughput, bands, packets, silent = map(numbers, text.splitlines()[1:5])
    for printed, name, unit in (throughput, "bytes", 1e6), (packets, "packets", 1e3):
        expected = [pcp(f"{name}.{part}") / unit for part in ("total", "max", "min", "avg")]
        assert printed == pytest.approx(expected, abs=0.501)
    assert bands == [pcp(f"utilization.band{n}") for n in range(10)]
    assert silent == [pcp("silent_ports"), 0]


def check_health(text, pcp):
    for name, label in CATEGORIES.items():
        assert numbers(re.search(rf" {label} +Max(.*)", text)[1]) == [
            math.ceil(pcp(f"{name}.max")), *(pcp(f"{name}.band{n}") for n in range(5))], name
    utilization = float(re.search(r"Utilization: +([\d.]+)", text)[1])
    assert utilization == pytest.approx(pcp("utilization.max"), abs=0.051)


def figures(stock, prefix, instance):
    """The wire has 0 where PCP has no value."""
    return lambda name: stock.pcp[f"{prefix}.{name}"].get(instance, 0)


@pytest.mark.parametrize("group, internal, external", [("All", 56, 0), ("HFIs", 0, 24), ("SWs", 8, 24)])
def test_group_info(stock, group, internal, external):
    text = stock.ask("groupInfo", "-g", group, *stock.held)
    assert (field(text, "internal ports"), field(text, "external ports")) == (internal, external)
    assert "MinRate: 100g MaxRate: 100g MaxMiBps: 12500" in text
    loads = text.split("utilization statistics")[1:]
    for flow, section in zip(["internal", "send", "recv"], loads, strict=True):
        check_load(section, figures(stock, f"group.{flow}", group))
    for side, section in zip(["internal", "external"], text.split("Error Summary")[1:], strict=True):
        check_health(section, figures(stock, f"group.{side}", group))


@pytest.mark.parametrize("vf, ports", [("Default", 56), ("storage", 10)])
def test_vf_info(stock, vf, ports):
    text = stock.ask("vfInfo", "-V", vf, *stock.held)
    assert field(text, "NumPorts") == ports
    check_load(text.split("utilization statistics")[1], figures(stock, "vf", vf))
    check_health(text, figures(stock, "vf", vf))


def members(text):
    return [(int(lid, 16), int(port), f"{guid}:{port}")
            for lid, port, guid in re.findall(r"LID:(\w+) Port:(\d+) +GUID:(\w+)", text)]


def addresses(ports):
    return sorted((int(shown["lid"]), int(key.partition(":")[2]), key) for key, shown in ports.items())


def test_members(stock):
    assert members(stock.ask("groupConfig", "-g", "All")) == addresses(stock.ports)
    assert members(stock.ask("groupConfig", "-g", "SWs")) == addresses(stock.sim.show("switches"))
    ends = {**stock.sim.show("spine01"), **stock.sim.show("spine02"), **stock.sim.show("node002")}
    ends.update({shown["peer"]: stock.ports[shown["peer"]] for shown in ends.values()})
    assert members(stock.ask("vfConfig", "-V", "storage")) == addresses(ends)


def test_nodes(stock):
    def nodes(*options):
        return re.findall(r"Type: +(\w+) +Name: (.*?) *\n.*NodeGuid: (\w+).*\n.*ports?: (\S+)",
                          stock.ask("groupNodeInfo", "-g", "All", *options))

    guid = stock.key("leaf02:1").partition(":")[0]
    assert len(nodes()) == 28
    assert nodes("-G", guid) == nodes("-D", "leaf02") == [("SW", "leaf02", guid, "1-14")]
    assert nodes("-l", 3) == [("FI", "node003 HCA-1", stock.key("node003").partition(":")[0], "1")]
    assert nodes("-l", 3, "-G", guid) == []


def test_links(stock):
    def links(*options):
        text = stock.ask("groupLinkInfo", "-g", "All", *options)
        found = re.findall(r"LID: (\w+) -> (\w+) Port: +(\d+) -> +(\d+)\s+MTU: +4096 txRate: 100g", text)
        return [((int(lid, 16), int(port)), (int(far, 16), int(far_port)))
                for lid, far, port, far_port in found]

    place = {key: (lid, port) for lid, port, key in addresses(stock.ports)}
    ends = [(own, place[stock.ports[key]["peer"]]) for key, own in place.items()]
    lid = place[stock.key(QUIET)][0]
    assert links() == [link for link in ends if link[0] < link[1]]
    assert links("-l", lid, "-P", 255) == [link for link in ends if link[0][0] == lid]
    assert links("-l", lid, "-P", 6) == [link for link in ends if link[0] == (lid, 6)]


def check_focus(stock, text, prefix, group):
    def column(name):
        return [value for rank, value in stock.pcp[f"{prefix}.{name}"].items()
                if rank.startswith(f"{group}/")]

    rows = focus_rows(text)
    assert rows and [row[:2] for row in rows] == [
        (port.partition(" ")[0], peer.partition(" ")[0])
        for port, peer in zip(column("port"), column("peer"))]
    values = [value for row in rows for value in row.values]
    if "util" in prefix:
        assert values == pytest.approx(column("value"), abs=0.051)
    elif "pktrate" in prefix:
        assert values == pytest.approx([value / 1000 for value in column("value")], abs=0.501)
    else:
        assert values == [math.ceil(value) for value in column("value")]


def test_focus_lists_are_those_of_pcp(stock):
    window = ["-S", 0, "-r", 20, *stock.held]
    for select in "utilhigh", "utillow", "pktrate", "integrity", "congestion", "security", "routing":
        text = stock.ask("focusPorts", "-g", "SWs", "-f", select, *window)
        check_focus(stock, text, f"focus.{select}", "SWs")
    for select, prefix in [("utilhigh", "vf.focus.utilhigh"), ("integrity", "vf.focus.integrity"),
                           *((name, f"focus.{name}") for name in ("vfutilhigh", "vfutillow", "vfpktrate"))]:
        text = stock.ask("vfFocusPorts", "-V", "Default", "-f", select, *window)
        check_focus(stock, text, prefix, "Default")


def focus(stock, *options, start=0, count=100):
    return focus_rows(stock.ask("focusPorts", "-g", "All", "-S", start, "-r", count, *options))


def test_focus_windows_reach_beyond_the_ranks_of_pcp(stock):
    every = focus(stock, "-f", "utilhigh")
    assert len({frozenset(row[:2]) for row in every}) == len(every) == 28
    assert [row.values for row in every] == sorted((row.values for row in every), reverse=True)
    assert focus(stock, "-f", "utilhigh", count=2**31 - 1) == every
    for start, count in (0, 3), (18, 5), (27, 9):
        assert focus(stock, "-f", "utilhigh", start=start, count=count) == every[start:start + count]


def test_status_lists(stock):
    silent, = focus(stock, "-f", "norespport")
    cleared, = focus(stock, "-f", "unexpclrport")
    assert (silent.port, cleared.port) == (stock.key("node009"), stock.key("leaf02:8"))
    assert silent.statuses == ["PMA Failure", "OK"] and cleared.statuses == ["Unexp Clear", "OK"]
    assert focus(stock, "-f", "skippedport") == []


def test_tuples(stock):
    def links(*options):
        return {frozenset(row[:2]) for row in focus(stock, *options)}

    def having(metric, passes):
        return {frozenset({key, stock.ports[key]["peer"]}) for key, value in stock.pcp[metric].items()
                if passes(value)}

    busy = having("port.utilization", lambda percent: percent > 5)
    faulty = having("port.score.integrity", lambda score: score >= 1)
    both = ["-Q", "utilization:GT:50", "-Q", "integrity:GE:1", "-Z"]
    assert busy and faulty and links("-Q", "utilization:GT:50") == busy
    assert links(*both, "or") == busy | faulty
    assert links(*both, "and") == set()
    row, = focus(stock, "-Q", "routing:GT:0", "-Q", "security:GE:1", "-Z", "and")
    assert row.port == stock.key(QUIET)
    assert row.values == [math.ceil(stock.pcp[f"port.score.{name}"][row.port])
                          for name in ("routing", "security")]


def test_statuses(stock):
    window = ["-g", "All", "-f", "utilhigh", "-r", 5]
    for status, *request in [
        ("Group Not Found", "groupInfo", "-g", "all"),
        ("Group Not Found", "groupConfig", "-g", "storage"),
        ("Virtual Fabric Not Found", "vfInfo", "-V", "All"),
        ("Virtual Fabric Not Found", "vfPortCounters", "-V", "storage", *stock.address("node003")),
        ("Port Not Found", "portCounters", "-l", 999, "-P", 1),
        ("Port Not Found", "portCounters", "-l", 3, "-P", 2),
        ("Image Not Found", "imageInfo", "-n", 0, "-O", 1),
        ("Image Not Found", "imageInfo", "-n", 0, "-O", -1000),
        ("Image Not Found", "imageInfo", "-n", hex(2 * HOLD | stock.last)),
        ("Image Not Found", "imageInfo", "-n", hex(HOLD | stock.before)),
        ("Image Not Found", "imageInfo", "-y", "2 days ago"),
        ("Image Not Found", "releaseImage", "-n", stock.last),
        ("No Records", "focusPorts", *window, "-S", 28),
        ("No Records", "focusPorts", "-g", "All", "-f", "bubbles", "-S", 0, "-r", 5),
        ("Invalid Parameter", "focusPorts", "-g", "All", "-f", "norespport", "-S", 1, "-r", 5),
        ("Invalid Parameter", "portCounters", *stock.address(QUIET), "-U", "-n", stock.before),
        ("Invalid Parameter", "clrAllPortCounters", "-s", "0x1f"),
    ]:
        assert stock.refusal(*request) == status, request
