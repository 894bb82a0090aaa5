"""What a subnet manager needs of the simulator, shown with stock OpenSM, osmtest and infiniband-diags."""

import pytest

from qa.rig.osmtest import Osmtest
from qa.rig.process import run

TREE = "fattree leaves=2 spines=2 hosts=2 unconfigured"


def test_osmtest_passes_against_opensm(site):
    sim = site.fabricsim(None, TREE)
    manager = site.opensm(sim.environment)
    osmtest = Osmtest(site.directory / "osmtest", sim.environment_at("node003"))
    osmtest.run("c")
    assert osmtest.inventory.read_text().count("DEFINE_NODE") == 8
    osmtest.run("a")  # includes v, m and s

    sim.command("unplug node004")
    manager.sweep()
    with pytest.raises(RuntimeError, match="osmtest -f v failed"):
        osmtest.run("v")


def test_a_switch_misbehaves_as_told(site):
    sim = site.fabricsim(None, TREE, "device leaf01 external_pkeys=reject fdbtop=0xc000",
                         "device leaf02 stuck_fdbtop=0xc000")

    def ask(*words):
        done = run(["smpquery", "-e", "-D", *words], sim.environment, site.directory, check=False)
        return done.stdout + done.stderr

    leaf01, leaf02 = "0,1", "0,1,3,2"
    assert "0xffff" in ask("pkeys", leaf01, "0")
    assert "error status 0x1c" in ask("pkeys", leaf01, "1")
    assert "0xffff" in ask("pkeys", leaf02, "1")
    assert "49152\nDefPort" in ask("switchinfo", leaf01)
    sim.command("device leaf01 external_pkeys=on", "device leaf02 stuck_fdbtop=0")
    site.opensm(sim.environment)
    assert ".8\nDefPort" in ask("switchinfo", leaf01)
    assert ".8\nDefPort" in ask("switchinfo", leaf02)
    sim.command("device leaf02 stuck_fdbtop=0xc000")
    assert "49152\nDefPort" in ask("switchinfo", leaf02)


def test_sets_bounces_reregistrations_and_lost_traps_are_seen(site):
    sim = site.fabricsim(None, TREE)
    manager = site.opensm(sim.environment)

    def host(field):
        [port] = sim.show("node003").values()
        return port[field]

    def traps_repressed():
        return sum(sent.packets for sent in sim.sent() if sent.method == 0x07)

    assert (host("bounces"), host("reregisters")) == ("0", "1")
    assert "0x0019 1\n" in sim.command("sets leaf01")
    assert "0x0019 4\n" in sim.command("sets all reset")
    assert sim.command("sets all") == ""

    before = traps_repressed()
    sim.command("device all traploss=100%", "flap node003")
    manager.sweep()
    assert (host("state"), host("bounces"), traps_repressed()) == ("active", "1", before)
    sim.command("device all traploss=0", "refuse node003 on", "flap node003")
    manager.daemon.wait_for("a trap", lambda: traps_repressed() > before)
    assert all(int(port["traps"]) > 0 for port in sim.show("leaf02").values())
    manager.daemon.wait_for("the refusal", lambda: "status 0x1c" in manager.log.read_text("latin-1").lower())
    assert host("state") == "init"
    sim.command("refuse node003 off")
    manager.sweep()
    assert host("state") == "active"
