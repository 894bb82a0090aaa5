"""OpenSM as the site's own subnet manager, on a simulated fabric."""

import os
import signal
from pathlib import Path
from typing import Mapping, Optional

from qa.rig.process import Daemon, Environment

# It sweeps only on a trap or when asked, so that it adds no traffic of its own to a quiet fabric.
DEFAULT_OPTIONS = {"sweep_interval": "0", "max_wire_smps": "32", "force_log_flush": "TRUE"}


class OpenSM:
    """options are lines of opensm.conf. The host's own configuration and cache are never read."""

    def __init__(self, directory: Path, environment: Environment,
                 options: Optional[Mapping[str, str]] = None) -> None:
        if "LD_PRELOAD" not in environment:
            raise ValueError("without a simulator's environment OpenSM would manage the host's real fabric")
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.log = directory / "opensm.log"
        self.daemon: Optional[Daemon] = None
        self._environment = {**environment, "OSM_TMP_DIR": str(directory), "OSM_CACHE_DIR": str(directory)}
        settings = {**DEFAULT_OPTIONS, "log_file": str(self.log), "dump_files_dir": str(directory),
                    "partition_config_file": str(directory / "partitions.conf"), **(options or {})}
        (directory / "opensm.conf").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))

    def start(self) -> None:
        """Returns once the subnet is up."""
        self.log.write_text("")
        self.daemon = Daemon("opensm", ["opensm", "-F", "opensm.conf"], self._environment, self.directory)
        self.daemon.wait_for("the subnet to come up", lambda: self._logged("SUBNET UP"), timeout=300)

    def sweep(self) -> None:
        """Returns once OpenSM has looked at the whole fabric again and routed it."""
        assert self.daemon
        before = self._logged("SUBNET UP")
        os.kill(self.daemon.pid, signal.SIGHUP)
        self.daemon.wait_for("OpenSM's sweep", lambda: self._logged("SUBNET UP") > before)

    def reassign(self, lids: Mapping[int, int]) -> None:
        """Restarts OpenSM so that it gives each old LID's holder the new LID, and routes to match."""
        self.stop()
        cache = self.directory / "guid2lid"
        entries = [line.split() for line in cache.read_text().splitlines() if line]
        moved = [(guid, lids.get(int(lid, 16), int(lid, 16))) for guid, lid, _ in entries]
        cache.write_text("".join(f"{guid} {lid:#06x} {lid:#06x}\n\n" for guid, lid in moved))
        self.start()

    def stop(self) -> None:
        if self.daemon:
            self.daemon.stop()
        self.daemon = None

    def _logged(self, text: str) -> int:
        return self.log.read_text("latin-1").count(text)
