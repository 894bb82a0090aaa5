"""Holds and clears by Intel's opapaquery, and the vl set that it turns on."""

from qa.e2e.stock import HOLD, Stock, focus_rows, image_id
from qa.rig.fe import READER

DENIED = "Invalid Request"
RCV_ERRORS, VL_RCV_PKTS, EVERYTHING = "0x400", "0x10000000", "0xffffffe0"


def test_holds(site):
    stock = Stock(site, FreezeFrameImages=2, TotalImages=3)
    agent = stock.agent

    def held(number):
        return [*agent.values(f"frozen.pa_{number}.image.number").values()]

    agent.sweep(2)
    assert image_id(stock.ask("freezeImage", "-n", 0, "-O", -1)) == HOLD | 2
    assert image_id(stock.ask("freezeImage", "-n", hex(HOLD | 2), client=READER)) == 2 * HOLD | 2
    assert held(1) == held(2) == [2]
    assert stock.refusal("freezeImage", "-n", 0) == "Insufficient Resources"

    for output in "releaseImage", "renewImage":
        assert stock.refusal(output, "-n", hex(HOLD | 2), client=READER) == DENIED
    assert stock.refusal("moveFreeze", "-n", hex(HOLD | 2), "-m", 0, client=READER) == DENIED
    assert stock.refusal("moveFreeze", "-n", hex(HOLD | 2), "-m", 99) == "Image Not Found"
    assert image_id(stock.ask("imageInfo", "-n", hex(HOLD | 2), client=READER)) == HOLD | 2
    assert image_id(stock.ask("renewImage", "-n", hex(HOLD | 2))) == HOLD | 2

    assert image_id(stock.ask("moveFreeze", "-n", hex(HOLD | 2), "-m", hex(HOLD | 2), "-M", 1)) == HOLD | 3
    assert (held(1), held(2)) == ([3], [2])
    assert stock.refusal("imageInfo", "-n", hex(HOLD | 2)) == "Image Not Found"
    stock.ask("releaseImage", "-n", hex(HOLD | 3))
    assert agent.value("frozen.count") == 1
    assert stock.refusal("releaseImage", "-n", hex(HOLD | 3)) == "Image Not Found"
    assert image_id(stock.ask("freezeImage", "-n", 1)) == HOLD | 1


def test_only_the_owners_reads_renew_a_lease(site):
    stock = Stock(site)
    first, second = (["-n", hex(image_id(stock.ask("freezeImage", "-n", 0)))] for _ in range(2))

    def lasts_longer():
        left = stock.agent.values("hold.lease_left")
        return max(left, key=left.get)

    stock.ask("groupList", *first, client=READER)
    assert lasts_longer() == "pa_2"
    stock.ask("groupList", *first)
    assert lasts_longer() == "pa_1"
    stock.ask("renewImage", *second)
    assert lasts_longer() == "pa_2"


def test_clears_zero_only_the_users_view(site):
    stock = Stock(site, "add all rcv_errors 7", "add all xmit_discards 3")

    def cleared(counter):
        return {port for port, count in stock.agent.values(f"port.user.{counter}").items() if count == 0}

    port = stock.address("leaf01:2")
    assert stock.refusal("clrPortCounters", *port, "-s", RCV_ERRORS, client=READER) == DENIED
    assert stock.refusal("clrAllPortCounters", "-s", RCV_ERRORS, client=READER) == DENIED
    assert stock.refusal("clrPortCounters", "-l", 3, "-P", 255, "-s", RCV_ERRORS) == "Port Not Found"
    assert cleared("rcv_errors") == set()
    stock.ask("clrPortCounters", *port, "-s", RCV_ERRORS)
    assert (cleared("rcv_errors"), cleared("xmit_discards")) == ({stock.key("leaf01:2")}, set())
    stock.ask("clrPortCounters", *port[:2], "-P", 255, "-s", RCV_ERRORS)
    assert cleared("rcv_errors") == set(stock.sim.show("leaf01"))
    stock.ask("clrAllPortCounters", "-s", EVERYTHING)
    assert cleared("rcv_errors") == cleared("xmit_discards") == set(stock.ports)

    stock.sim.command("add leaf01:2 rcv_errors 2")
    stock.agent.sweep()
    assert stock.counters("leaf01:2", "-U")["rcv_errors"] == 2
    assert stock.counters("leaf01:2")["rcv_errors"] == 9


def test_a_vf_query_turns_the_vl_set_on_and_a_vf_clear_takes_one_vl(site):
    stock = Stock(site, "add node002 rcv_pkts 5 vl=1", "add node002 rcv_pkts 9 vl=0")
    select = ["vfFocusPorts", "-V", "Default", "-f", "vfutilhigh", "-S", 0, "-r", 5]
    clear = ["clrVfPortCounters", "-V", "storage", *stock.address("node002"), "-s", VL_RCV_PKTS]

    def sets():
        return stock.agent.value("control.status").partition("sets:")[2].partition(";")[0]

    assert "vl" not in sets()
    assert stock.refusal(*clear) == "No Data"
    assert stock.refusal(*select) == "No Records"
    assert "vl" in sets()
    assert stock.refusal("vfPortCounters", "-V", "storage", *stock.address("node002")) == "No Data"
    stock.sweep_until("vl.rate.rcv_pkts", "node002")
    assert focus_rows(stock.ask(*select))

    assert stock.refusal(*clear, client=READER) == DENIED
    stock.ask(*clear)
    assert [stock.counters("node002", "-U", vf=vf)["rcv_pkts"] for vf in ("storage", "Default")] == [0, 9]
    assert stock.counters("node002", vf="storage")["rcv_pkts"] == 5
    assert stock.counters("node002", "-U")["rcv_pkts"] == 14


def test_skipped_ports(site):
    stock = Stock(site, ProcessHFICounters=0)
    rows = focus_rows(stock.ask("focusPorts", "-g", "All", "-f", "skippedport", "-S", 0, "-r", 99))
    assert {row.port for row in rows} == set(stock.sim.show("adapters"))
    assert stock.refusal("portCounters", *stock.address("node003")) == "No Data"
    assert "ProcessHFICntrs=Off" in stock.ask("pmConfig")
