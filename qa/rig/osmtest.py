"""OpenSM's osmtest, which checks whichever subnet administrator serves a simulated fabric."""

from pathlib import Path

from qa.rig.process import Environment, run

FLOWS = {"c": "Create Inventory", "v": "Validate Inventory", "m": "Multicast", "s": "Services Registration",
         "a": "All Validations"}


class Osmtest:
    """Flows v and a compare with the inventory that c wrote. Flows s and a sleep 10 s for a lease to end.

    Some requests must go unanswered, and osmtest sits each out four times: hence the short timeout.
    """

    def __init__(self, directory: Path, environment: Environment, timeout_ms: int = 250) -> None:
        if "LD_PRELOAD" not in environment:
            raise ValueError("without a simulator's environment osmtest would change the host's real fabric")
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.inventory = directory / "osmtest.dat"
        self._environment = environment
        self._timeout_ms = timeout_ms

    def run(self, flow: str, *options: str) -> str:
        """Returns what osmtest printed. Raises RuntimeError unless the flow passes."""
        command = ["osmtest", "-f", flow, "-t", str(self._timeout_ms), "-i", str(self.inventory), *options]
        done = run(command, self._environment, self.directory, check=False)
        if done.returncode != 0 or f'TEST "{FLOWS[flow]}" PASS' not in done.stdout:
            # It also logs the errors that it provokes, so only the last ones tell why it failed.
            errors = [line for line in done.stdout.splitlines() if "ERR" in line][-8:]
            raise RuntimeError("\n".join([f"osmtest -f {flow} failed:", *errors, done.stdout[-500:],
                                          done.stderr[-500:]]))
        return done.stdout
