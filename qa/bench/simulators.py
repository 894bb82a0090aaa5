"""The simulators that a fabric can run on."""

import re
from collections.abc import Callable
from pathlib import Path

from qa.rig.process import Environment
from qa.rig.site import Site
from qa.rig.topology import Topology

Fabric = Topology | Path
# Starts a simulator that ends with the site, and returns the environment of its clients. They must run on
# an adapter, as on a real management host: PCP's infiniband agent cannot use a switch's port 0.
Simulator = Callable[[Site, Fabric], Environment]

ADAPTER_LINE = re.compile(r'^(?:Ca|Hca)\s+\d+\s+"(.*?)"', re.MULTILINE)


def _first_adapter(fabric: Fabric) -> str:
    if isinstance(fabric, Topology):
        return next(node.id for node in fabric.nodes if not node.is_switch)
    if found := ADAPTER_LINE.search(fabric.read_text("latin-1")):
        return found[1]
    raise ValueError(f"{fabric} has no adapter to run on")


def _ibsim(site: Site, fabric: Fabric) -> Environment:
    return site.ibsim(fabric).environment_at(_first_adapter(fabric))


SIMULATORS: dict[str, Simulator] = {"ibsim": _ibsim}
