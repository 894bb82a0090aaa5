"""`pminfo -f` of one metric over all ports, beside PCP's infiniband agent."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from qa.bench.samples import medians
from qa.bench.simulators import TRAFFIC
from qa.bench.subject import serving_agent
from qa.bench.table import Row
from qa.bench.testbed import PATIENCE, Testbed
from qa.rig import pminfo
from qa.rig.pcp import HOST_SETTINGS, PcpTree
from qa.rig.process import run
from qa.rig.site import Site

METRIC = "fabric.port.total.xmit_bytes"
PEER_METRIC = "infiniband.port.out.bytes"
PEER_HOME = Path(HOST_SETTINGS["PCP_PMDAS_DIR"]) / "infiniband"
PEER_DOMAIN = 91
PORT_LINE = re.compile(r"^\w+ +(\d+) +\d+ (0x\w+)", re.MULTILINE)  # type, LID, port, GUID


def _peer_config(testbed: Testbed) -> str:
    """The peer discovers nothing: each port is listed, by the GUID of the port that holds its LID."""
    listed = PORT_LINE.findall(testbed.run("ibnetdiscover", "-p", "-o", 32))
    guids = {int(lid): guid for lid, guid in listed}
    adapter = testbed.run("ibstat", "--list_of_cas").split()[0]
    local_port = re.findall(r"Port (\d+):", testbed.run("ibstat", adapter))[0]
    return "".join(f"{key} {guids[end.lid]} {end.number} via {adapter}:{local_port}\n"
                   for key, end in testbed.ports.items())


def _start_peer(site: Site, testbed: Testbed) -> PcpTree:
    config = site.directory / "ports"
    config.write_text(_peer_config(testbed))
    tree = site.pcp()
    tree.add_agent("infiniband", PEER_DOMAIN, [PEER_HOME / "pmdaib", "-d", PEER_DOMAIN, "-c", config],
                   testbed.environment, PEER_HOME / "root")
    tree.start_pmcd()
    # It queries each port inside the fetch, for longer than pmcd would wait.
    tree.run("pmstore", "pmcd.control.timeout", PATIENCE)
    return tree


def _list(tree: PcpTree, metric: str, ports: int) -> float:
    environment = {**tree.environment, "PMCD_REQUEST_TIMEOUT": str(PATIENCE)}
    start = time.monotonic()
    output = run(["pminfo", "-f", metric], environment, tree.directory, timeout=PATIENCE).stdout
    seconds = time.monotonic() - start
    if (values := len(pminfo.parse(output)[metric])) != ports:
        raise RuntimeError(f"{metric} has {values} values for {ports} ports")
    return seconds


def measure(testbed: Testbed) -> Iterator[Row]:
    """Whole runs of pminfo over the same ports. The peer's first, which resolves GUIDs, is not timed.

    Traffic is off, because the peer gives no value for a port whose 32-bit counters have filled.
    """
    ports = len(testbed.ports)
    with Site() as site:
        testbed.command("quiet", "clear all")
        site.callback(testbed.command, TRAFFIC)
        tree = _start_peer(site, testbed)
        _list(tree, PEER_METRIC, ports)
        with serving_agent(testbed, METRIC) as subject:
            ours, peer = medians(testbed.repeats, lambda: _list(subject.agent.pcp, METRIC, ports),
                                 lambda: _list(tree, PEER_METRIC, ports))
    yield Row("pminfo -f, one metric", "s", ours, "PCP's infiniband agent", peer, max_ratio=1 / 20)
