"""Who may store what. Each caller here talks to the test's own pmcd or pmproxy."""

import contextlib
import json
import pwd
import time
from urllib.parse import quote, urlencode

import pytest

from qa.e2e.lab import FORBIDDEN, FULL, MALFORMED, SYMBOL_ERRORS, UNKNOWN, needs_root, refused
from qa.rig.process import User

ALICE, BOB = User(61001, 61001), User(61002, 61002)

# Each would succeed for an administrator, in this order. The hold "kept" and the query "asked" exist.
OWNERS_STORES = [("move", "kept -1"), ("renew", "kept"), ("release", "kept"), ("release", "asked")]
USERS_STORES = [("freeze", "mine"), ("query", "my_query integrity>0")]
ADMINISTRATORS_STORES = [("clear", "all"), ("clear_hardware", "all"), ("enable", "vl"), ("disable", "detail"),
                         ("reset", "all"), ("auto_enable", "7"), ("sweep", "now"), ("interval", "2hour"),
                         ("reload", "now")]
STORES = OWNERS_STORES + USERS_STORES + ADMINISTRATORS_STORES


def account(name):
    entry = pwd.getpwnam(name)
    return User(entry.pw_uid, entry.pw_gid)


def start_with_something_to_lose(lab, **settings):
    agent = lab.start_configured(**settings)
    lab.sim.set_counters(lab.host(2), {SYMBOL_ERRORS: 5})
    agent.sweep()
    for control, value in (("freeze", "kept"), ("query", "asked integrity>0"), ("enable", "detail")):
        agent.store(control, value)
    lab.configure('<Group Name="reloaded"><NodeType>switch</NodeType></Group>', **settings)
    return agent


def everything_that_a_store_changes(lab):
    """Nothing read here renews a lease or turns a set on. Queued work would be done by the sweep."""
    agent = lab.agent
    count = agent.sweep_count()
    agent.sweep()
    found = agent.fetch("hold.image", "port.user.symbol_errors", "sweep.interval", "group.ports",
                        "control.auto_enable", "control.enable", "focus.query.count")
    end = lab.oracles.ibnetdiscover()[lab.host(2).key]
    return {**found, "device": lab.oracles.perfquery(end)["SymbolErrorCounter"],
            "sweeps": agent.sweep_count() - count}


@contextlib.contextmanager
def lease_runs_on(agent, hold):
    """The lease must shrink by all of the time that the block takes."""
    before = agent.value("hold.lease_left", hold)
    start = time.monotonic()
    yield
    elapsed = time.monotonic() - start
    assert agent.value("hold.lease_left", hold) <= before - elapsed


def assert_nothing_changes(lab, attempt, stores):
    before = everything_that_a_store_changes(lab)
    count = lab.agent.sweep_count()
    with lease_runs_on(lab.agent, "kept"):
        for control, value in stores:
            attempt(control, value)
    assert lab.agent.sweep_count() == count
    assert everything_that_a_store_changes(lab) == before
    assert before["device"] == before["port.user.symbol_errors"][lab.host(2).key] == 5


@pytest.mark.parametrize("route", [{}, {"hostspec": "local:"}], ids=["default", "unix socket"])
def test_pmproxy_stores_nothing(lab, route):
    """pmproxy runs as the tester, an administrator, and on the unix socket that is the uid which is seen."""
    agent = start_with_something_to_lose(lab)
    agent.pcp.start_proxy()

    def store(name, value):
        return agent.pcp.http_get("/pmapi/store?" + urlencode({**route, "name": name, "value": value},
                                                              safe=":", quote_via=quote))

    def attempt(control, value):
        with pytest.raises(RuntimeError, match=FORBIDDEN):
            store(f"fabric.control.{control}", value)

    assert json.loads(store("pmcd.control.timeout", "5"))["success"], "pmcd itself lets this caller store"
    assert_nothing_changes(lab, attempt, STORES)
    assert agent.last_error() == ""


def test_tcp_stores_nothing(lab):
    agent = start_with_something_to_lose(lab)
    host = agent.pcp.tcp_host
    agent.pcp.run("pmstore", "-h", host, "pmcd.control.timeout", 5)  # pmcd itself lets this caller store
    assert_nothing_changes(lab, lambda *store: refused(agent, *store, FORBIDDEN, host=host), STORES)
    assert agent.last_error() == ""
    assert 'value ""' not in agent.pcp.run("pminfo", "-h", host, "-f", "fabric.control.last_error")


@needs_root
def test_pcp_user_stores_nothing(lab):
    agent = start_with_something_to_lose(lab)
    assert_nothing_changes(lab, lambda *store: refused(agent, *store, FORBIDDEN, user=account("pcp")), STORES)


@needs_root
def test_user_changes_nothing_that_is_shared_or_anothers(lab):
    agent = start_with_something_to_lose(lab)

    def attempt(control, value):
        assert refused(agent, control, value, FORBIDDEN, user=ALICE)
        assert agent.samples("frozen.kept.port.lid", user=ALICE)["frozen.kept.port.lid"]

    assert_nothing_changes(lab, attempt, [*OWNERS_STORES, ("query", "asked routing>0"),
                                          *ADMINISTRATORS_STORES])


@needs_root
def test_users_have_their_own_holds_and_queries_within_a_quota(lab):
    agent = lab.start_configured(MaxHoldsPerUser=2, MaxQueriesPerUser=1)
    for control, value in (("freeze", "a1"), ("freeze", "a2"), ("move", "a1 -1"), ("renew", "a2"),
                           ("query", "aq integrity>0")):
        agent.store(control, value, ALICE)
    assert "2" in refused(agent, "freeze", "a3", FULL, user=ALICE)
    assert "1" in refused(agent, "query", "aq2 integrity>0", FULL, user=ALICE)

    agent.store("freeze", "b1", BOB)
    for control, value in (("move", "a1 now"), ("renew", "a1"), ("release", "a1"), ("release", "aq")):
        refused(agent, control, value, FORBIDDEN, user=BOB)
    assert agent.values("hold.owner") == {"a1": ALICE.uid, "a2": ALICE.uid, "b1": BOB.uid}

    agent.store("release", "a1", ALICE)
    agent.store("freeze", "a3", ALICE)
    agent.store("release", "b1")
    for name in ("r1", "r2", "r3"):
        agent.store("freeze", name)
    assert agent.values("hold.owner").keys() == {"a2", "a3", "r1", "r2", "r3"}


@needs_root
@pytest.mark.parametrize("element, user", [
    ("<User>daemon</User>", account("daemon")), (f"<User>{ALICE.uid}</User>", ALICE),
    ("<UnixGroup>daemon</UnixGroup>", User(ALICE.uid, account("daemon").gid)),
    ("<UnixGroup>61100</UnixGroup>", User(ALICE.uid, 61100)),
], ids=["user name", "uid", "group name", "gid"])
def test_configured_administrator_may_store_everything(lab, element, user):
    agent = start_with_something_to_lose(lab, administrators=element)
    refused(agent, "clear", "all", FORBIDDEN, user=BOB)
    for control, value in STORES:
        agent.store(control, value, user)
    agent.wait_for_value("port.user.symbol_errors", 0, lab.host(2).key)
    assert agent.values("hold.owner") == {"mine": user.uid}

    lab.configure()
    agent.store("reload", "now", user)
    refused(agent, "clear", "all", FORBIDDEN, user=user)


@needs_root
def test_last_error_is_kept_for_each_uid(lab):
    agent = lab.start_configured()
    alices = refused(agent, "release", "apple", UNKNOWN, user=ALICE)
    assert (agent.last_error(BOB), agent.last_error()) == ("", "")
    bobs = refused(agent, "freeze", "9berry", MALFORMED, user=BOB)
    agent.store("freeze", "fine")
    assert "apple" in alices and "9berry" in bobs
    assert [agent.last_error(user) for user in (ALICE, BOB, None)] == [alices, bobs, ""]
    agent.store("freeze", "apple", ALICE)
    assert [agent.last_error(user) for user in (ALICE, BOB)] == ["", bobs]


@pytest.mark.parametrize("path", ["/metrics", "/metrics?hostspec=local:"])
def test_scrape_changes_neither_requests_nor_leases(tapped, path):
    agent = tapped.start_configured()
    agent.store("freeze", "kept")
    agent.pcp.start_proxy()
    status, requests = agent.value("control.status"), tapped.counter_requests(sweeps=2)
    with lease_runs_on(agent, "kept"):
        assert "\nfabric_frozen_kept_port_total_symbol_errors{" in agent.pcp.http_get(path)
    assert agent.value("control.status") == status
    assert tapped.counter_requests(sweeps=2) == requests == [2 * len(tapped.topology.cabled_ports())] * 2
