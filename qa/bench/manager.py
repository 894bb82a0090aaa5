"""The embedded subnet manager beside OpenSM. Each starts on an unconfigured fat tree of its own.

Bring-up, repair and takeover are measured once each: OpenSM's take minutes on a large fabric.
"""

import os
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import NamedTuple

from qa.bench.manager_parties import Manager, Ours, Peer, Work, bring_up, react
from qa.bench.simulators import LATENCY, Fabric
from qa.bench.table import Row
from qa.bench.testbed import PATIENCE, PROGRAMS
from qa.rig.fabricsim import Fabricsim
from qa.rig.process import Argument, Environment, run
from qa.rig.site import Site
from qa.rig.tables import Tables
from qa.rig.wait import wait_for

FORWARDING_TABLE = 0x19
QUERIES = 20_000
WIDE = "64"  # --maxsmps


class Subnet:
    """The master runs on the first host, the standby on the second, and clients on the third."""

    def __init__(self, site: Site, fabric: Fabric) -> None:
        self.site = site
        self.sim: Fabricsim = site.fabricsim(None, f"fattree {fabric.shape} unconfigured",
                                             f"device all profile={fabric.profile} latency={LATENCY}")
        hosts = [line.split()[0] for line in self.sim.command("nodes adapters").splitlines()]
        self.master, self.standby, self._client = map(self.sim.environment_at, hosts[:3])
        self._far_host = hosts[-1]

    def busiest_link(self) -> int:
        """Reading all tables back is no part of any timing, so the devices answer at once."""
        self.sim.command("device all latency=0")
        load = Tables(self.site.oracles(self._client)).busiest_link()
        self.sim.command(f"device all latency={LATENCY}")
        return load

    def seconds_per_query(self, repeats: int) -> float:
        lids = [port["lid"] for port in self.sim.show("adapters").values()]
        command: list[Argument] = [PROGRAMS / "path_loop", QUERIES, *lids]
        runs = (run(command, self._client, self.site.directory, timeout=PATIENCE) for _ in range(repeats))
        return median(float(done.stdout) for done in runs) / QUERIES

    def repair(self, manager: Manager) -> Work:
        """The cable is the last between switches on the way to the farthest host."""
        hops = self.sim.command(f"route {self._client['FABRICSIM_HOST']} {self._far_host}").split()
        return react(self.sim, manager, f"unplug {hops[-2]}", FORWARDING_TABLE)

    def start_standby(self, start: Callable[[Site, Environment], Manager]) -> None:
        start(self.site, self.standby)
        wait_for("the standby", lambda: self._standby_is("STANDBY"), PATIENCE)

    def takeover(self, master: Manager) -> float:
        """From the kill until the standby says that it is master."""
        start = time.monotonic()
        os.kill(master.pid, signal.SIGKILL)
        while not self._standby_is("MASTER"):
            if time.monotonic() - start > PATIENCE:
                raise TimeoutError("the standby did not take over")
            time.sleep((time.monotonic() - start) / 50)
        return time.monotonic() - start

    def _standby_is(self, state: str) -> bool:
        answer = run(["sminfo", "-D", "0"], self.standby, self.site.directory, check=False)
        return f"SMINFO_{state}" in answer.stdout


class Figures(NamedTuple):
    bring_up: Work
    busiest_link: int
    query: float
    repair: Work


def _figures(subnet: Subnet, manager: Manager, repeats: int) -> Figures:
    return Figures(bring_up(subnet.sim, manager), subnet.busiest_link(), subnet.seconds_per_query(repeats),
                   subnet.repair(manager))


def _engine_load(fabric: Fabric, engine: str) -> int | None:
    """None if the engine refuses the fabric."""
    with Site() as site:
        subnet = Subnet(site, fabric)
        subnet.sim.command("device all latency=0")
        peer = Peer(site, subnet.master, max_wire_smps=WIDE, routing_engine=engine)
        bring_up(subnet.sim, peer)
        load = subnet.busiest_link() if peer.routed_with(engine) else None
    return load


def measure(fabric: Fabric, repeats: int) -> Iterator[Row]:
    """Only generated fat trees on fabricsim have these rows."""
    if not isinstance(fabric.shape, str):
        return
    with Site() as site:
        subnet = Subnet(site, fabric)
        agent = Ours(site, subnet.master)
        ours = _figures(subnet, agent, repeats)
        subnet.start_standby(Ours)
        our_takeover = subnet.takeover(agent)
    with Site() as site:
        subnet = Subnet(site, fabric)
        wide = bring_up(subnet.sim, Peer(site, subnet.master, max_wire_smps=WIDE))
    with Site() as site, ThreadPoolExecutor() as pool:
        subnet = Subnet(site, fabric)
        opensm = Peer(site, subnet.master)
        peer = _figures(subnet, opensm, repeats)
        subnet.start_standby(Peer)
        # OpenSM's takeover is nearly all waiting, which the untimed work fills.
        takeover = pool.submit(subnet.takeover, opensm)
        loads = {engine: _engine_load(fabric, engine) for engine in ("ftree", "updn")}
        peer_takeover = takeover.result()

    for name, work, max_ratio in (("OpenSM", peer.bring_up, 0.2), (f"OpenSM --maxsmps {WIDE}", wide, 0.5)):
        yield Row("subnet bring-up", "s", ours.bring_up.seconds, name, work.seconds, max_ratio)
        yield Row("SMPs for bring-up", "", ours.bring_up.smps, name, work.smps)
    yield Row("repair after one cable fails", "s", ours.repair.seconds, "OpenSM", peer.repair.seconds, 0.1)
    yield Row("SMPs for that repair", "", ours.repair.smps, "OpenSM", peer.repair.smps, 0.1)
    yield Row("standby takes over", "s", our_takeover, "OpenSM", peer_takeover, max_value=5)
    for engine, load in (loads | {"minhop": peer.busiest_link}).items():
        name = f"OpenSM {engine}" if load else f"OpenSM {engine} (refuses the fabric)"
        yield Row("host pairs on the busiest link", "", ours.busiest_link, name, load, 1 if load else None)
    yield Row("path queries per second (higher is better)", "", 1 / ours.query, "OpenSM", 1 / peer.query)
