"""The fabrics that measurements run on, and their simulators."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from qa.bench import usage
from qa.rig.fabricsim import load_command
from qa.rig.paths import real_fabrics
from qa.rig.process import Environment
from qa.rig.site import Site
from qa.rig.topology import Topology, fat_tree

ADAPTER_LINE = re.compile(r'^(?:Ca|Hca)\s+\d+\s+"(.*?)"', re.MULTILINE)
LATENCY = "200us"
TRAFFIC = "busy 30% vary=30% stall=1%"


@dataclass(frozen=True)
class Running:
    environment: Environment
    count_requests: Callable[[int], int]  # that the process with this id has sent
    command: Callable[..., object] = lambda *commands: None  # to fabricsim; ibsim has no traffic to control


@dataclass(frozen=True)
class Fabric:
    """With a device profile it runs on fabricsim, with latency and traffic. Without, it runs on ibsim."""

    shape: Topology | Path | str  # the last is the arguments of fabricsim's `fattree`
    profile: str = ""

    def tiny(self) -> "Fabric":
        """The smallest of its kind whose focus lists are full."""
        return replace(self, shape=fat_tree(leaves=2, spines=2, hosts_per_leaf=10))

    def start(self, site: Site) -> Running:
        """Starts an unconfigured subnet that ends with the site.

        Clients run on an adapter, as on a real management host: PCP's infiniband agent cannot use a switch's.
        """
        if not self.profile:
            assert not isinstance(self.shape, str)
            environment = site.ibsim(self.shape).environment_at(_first_adapter(self.shape))
            return Running(environment, usage.worker_writes)
        if isinstance(self.shape, str):
            building = f"fattree {self.shape} unconfigured"
        else:
            file = self.shape if isinstance(self.shape, Path) else self.shape.write(site.directory / "topo")
            building = load_command(file, configured=False)
        devices = f"device all profile={self.profile} latency={LATENCY}"
        sim = site.fabricsim(None, building, devices, TRAFFIC)
        return Running(sim.environment, lambda pid: sum(row.packets for row in sim.sent() if row.pid == pid),
                       sim.command)


def _first_adapter(shape: Topology | Path) -> str:
    if isinstance(shape, Topology):
        return next(node.id for node in shape.nodes if not node.is_switch)
    if found := ADAPTER_LINE.search(shape.read_text("latin-1")):
        return found[1]
    raise ValueError(f"{shape} has no adapter to run on")


def fabrics() -> dict[str, Fabric]:
    """Generated trees, named by their linked ports, and the files in $FABRICS."""
    medium = "pods=8 leaves=20 spines=20 hosts=20 cores=4 trunk=5"
    return {
        "modern-2600": Fabric("leaves=36 spines=18 hosts=18", "modern"),
        "modern-19200": Fabric(medium, "modern"),
        "modern-98000": Fabric("pods=16 leaves=32 spines=32 hosts=32 cores=32", "modern"),
        "old-19200": Fabric(medium, "extended"),
        "ibsim-2000": Fabric(fat_tree(leaves=25, spines=20, hosts_per_leaf=20)),
        "ibsim-19200": Fabric(fat_tree(leaves=16, spines=20, hosts_per_leaf=20, pods=10, cores_per_spine=16)),
        **{f"modern-{path.stem}": Fabric(path, "modern") for path in real_fabrics()},
        **{f"ibsim-{path.stem}": Fabric(path) for path in real_fabrics()},
    }
