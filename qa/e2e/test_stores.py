"""A bad store is refused with a fitting error and its cause, and changes nothing."""

import pytest

from qa.e2e.lab import MALFORMED, SYMBOL_ERRORS, UNKNOWN, Lab, refused, small_tree
from qa.rig.agent import Refused
from qa.rig.site import Site

NINE_TESTS = " and ".join(["integrity>0"] * 9)

# The control, its value, the error, and what last_error must mention.
BAD_STORES = [
    ("freeze", "", MALFORMED, "name"), ("freeze", "9lives", MALFORMED, "9lives"),
    ("freeze", "a.b", MALFORMED, "a.b"), ("freeze", "n" * 33, MALFORMED, "up to 31"),
    ("freeze", "count", MALFORMED, "count"), ("freeze", "%s%n", MALFORMED, "%s%n"),
    ("freeze", "x whenever", MALFORMED, "whenever"), ("freeze", "x 0xg", MALFORMED, "0xg"),
    ("freeze", "x 25:61", MALFORMED, "25:61"), ("freeze", "x 2027-02-30 10:00", MALFORMED, "2027-02-30"),
    ("freeze", "x 3 fortnights ago", MALFORMED, "fortnights"), ("freeze", "x -1 -2", MALFORMED, "-1 -2"),
    ("freeze", "x -1..", MALFORMED, "names no image"), ("freeze", "x now..-1", MALFORMED, "interval"),
    ("freeze", "x -999", UNKNOWN, "image"), ("freeze", "x +1", UNKNOWN, "image"),
    ("freeze", "x 0xabcdef", UNKNOWN, "image"), ("freeze", "x -999..now", UNKNOWN, "image"),
    ("move", "", MALFORMED, "name"), ("move", "kept", MALFORMED, "when"),
    ("move", "kept sideways", MALFORMED, "sideways"), ("move", "absent -1", UNKNOWN, "absent"),
    ("renew", "", MALFORMED, "name"), ("renew", "absent", UNKNOWN, "absent"),
    ("renew", "kept twice", MALFORMED, "twice"), ("release", "", MALFORMED, "name"),
    ("release", "absent", UNKNOWN, "absent"), ("release", "kept asked", MALFORMED, "asked"),
    *((control, *rest) for control in ("clear", "clear_hardware") for rest in [
        ("", MALFORMED, "port"), ("nowhere", UNKNOWN, "nowhere"), ("leaf01:99", UNKNOWN, "leaf01:99"),
        ("all symbol_errors,typos", MALFORMED, "typos"), ("all 0x0", MALFORMED, "0x0"),
        ("all 0x1ffffffff", MALFORMED, "0x1ffffffff"), ("all 0xzz", MALFORMED, "0xzz")]),
    ("query", "", MALFORMED, "name"), ("query", "q", MALFORMED, "test"),
    ("query", "q happiness>1", MALFORMED, "happiness"), ("query", "q integrity", MALFORMED, "integrity"),
    ("query", "q integrity>", MALFORMED, "integrity"), ("query", "q integrity>lots", MALFORMED, "lots"),
    ("query", "q integrity>nan", MALFORMED, "nan"), ("query", "q integrity>0 and", MALFORMED, "measure"),
    ("query", "q integrity>0 xor routing>0", MALFORMED, "xor"), ("query", f"q {NINE_TESTS}", MALFORMED, "8"),
    ("query", "q group=nowhere integrity>0", UNKNOWN, "nowhere"),
    ("query", "asked integrity=", MALFORMED, "integrity"),
    *((control, *rest) for control in ("enable", "disable", "reset") for rest in [
        ("vl,everything", MALFORMED, "everything"), ("detail vls", MALFORMED, "vls")]),
    ("enable", "", MALFORMED, "vl"),
    ("auto_enable", "", MALFORMED, "seconds"), ("auto_enable", "-1", MALFORMED, "-1"),
    ("auto_enable", "soon", MALFORMED, "soon"),
    ("interval", "", MALFORMED, "interval"), ("interval", "0.01", MALFORMED, "0.1"),
    ("interval", "13hours", MALFORMED, "12 hours"), ("interval", "often", MALFORMED, "often"),
]


@pytest.fixture(scope="module")
def shared():
    """One agent for all, since a refusal changes nothing."""
    with Site() as site:
        lab = Lab(site, small_tree())
        agent = lab.start_configured(ProcessErrorDetails=1)
        lab.sim.set_counters(lab.host(2), {SYMBOL_ERRORS: 5})
        agent.sweep()
        agent.store("freeze", "kept")
        agent.store("query", "asked integrity>0")
        yield agent
        assert agent.running()


def state(agent):
    return agent.fetch("control.status", "control.auto_enable", "sweep.interval", "sweep.count", "hold.image",
                       "focus.query.port", "port.user.symbol_errors")


@pytest.mark.parametrize("control, value, error, mention", BAD_STORES,
                         ids=[f"{control} {value[:30]}" for control, value, *_ in BAD_STORES])
def test_bad_store_is_refused_with_its_cause(shared, control, value, error, mention):
    before = state(shared)
    assert mention in refused(shared, control, value, error).lower()
    assert state(shared) == before


@pytest.mark.parametrize("control", ["freeze", "query", "clear", "enable", "interval"])
@pytest.mark.parametrize("value", ["x" * 20_000, "\x1b[31m\x07caf\u00e9"], ids=["long", "not text"])
def test_explanation_is_one_short_plain_line(shared, control, value):
    with pytest.raises(Refused) as caught:
        shared.store(control, value)
    reason = caught.value.reason
    assert 0 < len(reason) < 1000 and reason.isascii() and reason.isprintable()


@pytest.mark.parametrize("metric", ["control.status", "control.last_error", "state", "sweep.interval"])
def test_other_metrics_cannot_be_stored(shared, metric):
    with pytest.raises(RuntimeError, match="pmStore: No permission"):
        shared.pcp.run("pmstore", f"fabric.{metric}", "1")


def test_good_store_empties_last_error_whatever_its_spacing(shared):
    refused(shared, "renew", "absent", UNKNOWN)
    shared.store("renew", "  kept\t ")
    assert shared.last_error() == ""
