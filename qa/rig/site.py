"""The parts of the rig put together, and taken down again in the right order."""

import contextlib
import shutil
from pathlib import Path
from typing import Mapping, Optional, Sequence, Union

from qa.rig.agent import Agent
from qa.rig.fabricsim import Fabricsim, load_command
from qa.rig.ibsim import Ibsim
from qa.rig.opensm import OpenSM
from qa.rig.oracles import Oracles
from qa.rig.paths import scratch_directory
from qa.rig.pcp import PcpTree
from qa.rig.process import Argument, Environment
from qa.rig.topology import Topology


class Site(contextlib.ExitStack):
    """A scratch directory and the programs started in it. Leaving the `with` block ends and removes all.

        with Site() as site:
            sim = site.ibsim(fat_tree(leaves=2, spines=2, hosts_per_leaf=16))
            site.opensm(sim.environment)
            agent = site.agent(sim.environment, ["-t", "1"])
            agent.wait_for_sweep(1)
    """

    def __init__(self) -> None:
        super().__init__()
        self.directory = scratch_directory()
        self.callback(shutil.rmtree, self.directory)

    def ibsim(self, topology: Union[Topology, Path], wrapper: Sequence[Argument] = ()) -> Ibsim:
        directory = self._new_directory("ibsim")
        file = topology if isinstance(topology, Path) else topology.write(directory / "fabric.topo")
        sim = Ibsim(directory, file, wrapper)
        self.callback(sim.stop)
        return sim

    def fabricsim(self, topology: Union[Topology, Path, None] = None, *commands: str, configured: bool = True,
                  seed: int = 1, wrapper: Sequence[Argument] = ()) -> Fabricsim:
        """Loads the topology, if there is one, and then runs the commands."""
        directory = self._new_directory("fabricsim")
        file = topology.write(directory / "fabric.topo") if isinstance(topology, Topology) else topology
        loading = [load_command(file, configured)] if file else []
        sim = Fabricsim(directory, [*loading, *commands], seed, wrapper)
        self.callback(sim.stop)
        return sim

    def opensm(self, environment: Environment, options: Optional[Mapping[str, str]] = None) -> OpenSM:
        manager = OpenSM(self._new_directory("opensm"), environment, options)
        self.callback(manager.stop)
        manager.start()
        return manager

    def oracles(self, environment: Environment) -> Oracles:
        return Oracles(self._new_directory("oracles"), environment)

    def pcp(self) -> PcpTree:
        """A tree whose pmcd is not started yet."""
        tree = PcpTree(self._new_directory("pcp"))
        self.callback(tree.stop)
        return tree

    def agent(self, environment: Environment, arguments: Sequence[Argument] = (),
              pcp: Optional[PcpTree] = None, wrapper: Sequence[Argument] = ()) -> Agent:
        agent = Agent(pcp or self.pcp(), environment, arguments, wrapper)
        self.callback(agent.stop)
        agent.start()
        return agent

    def _new_directory(self, name: str) -> Path:
        directory = self.directory / f"{name}{len(list(self.directory.glob(f'{name}*'))) + 1}"
        directory.mkdir()
        return directory
