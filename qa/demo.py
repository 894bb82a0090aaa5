"""`make demo` and `make demo-stop`: the agent on a simulated fabric, under a PCP of its own."""

import argparse
import os
import shlex
import shutil

from qa.rig import paths
from qa.rig.agent import Agent
from qa.rig.process import end_recorded
from qa.rig.site import Site
from qa.rig.topology import fat_tree

LINK = paths.BUILD / "demo"  # to the scratch directory, for as long as the demo runs
UPLINK = "leaf01:17"
TOUR = [
    "pminfo -f fabric.state fabric.topology.switches fabric.topology.adapters fabric.topology.links",
    f"pmval -s 1 -i {UPLINK} fabric.port.link.peer",
    f"pmval -s 1 -r -i {UPLINK} fabric.port.total.symbol_errors",
    f"pmval -s 3 -f 0 -w 18 -i leaf01:1,leaf01:2,{UPLINK} fabric.port.rate.xmit_bytes",
]


def start_programs(site: Site) -> Agent:
    topology = fat_tree(leaves=4, spines=2, hosts_per_leaf=16)
    sim = site.ibsim(topology)
    site.opensm(sim.environment)
    sim.set_counters(topology["leaf01"][17], {"PortCounters.SymbolErrorCounter": 42})
    agent = site.agent(sim.environment, ["-t", "1"])
    agent.wait_for_sweep(2)
    return agent


def start() -> None:
    stop()
    site = Site()
    LINK.symlink_to(site.directory)
    try:
        pcp = start_programs(site).pcp
        settings = ("PCP_CONF", "PCP_DIR", "PMCD_PORT", "PMCD_SOCKET")
        (LINK / "env").write_text("".join(f"export {name}={pcp.environment[name]}\n" for name in settings))
        for command in TOUR:
            print(f"\n$ {command}", flush=True)
            print(pcp.run(*command.split()).rstrip(), flush=True)
    except BaseException:
        stop()
        raise
    print(f"""
The fabric is simulated, and its only traffic is the agent's own polling. It keeps running. To explore it:

    . {shlex.quote(str(LINK / "env"))}    # points this shell's PCP tools at the demo
    pminfo -t fabric
    pminfo -f fabric.port.link.speed
    pmval -i {UPLINK} fabric.port.total.xmit_bytes

To stop it: make demo-stop{"" if paths.BUILD == paths.SOURCE / "build" else f" BUILD={paths.BUILD}"}""")


def stop() -> None:
    if not LINK.is_symlink():
        return
    directory = LINK.readlink()
    # After a reboot the directory is gone, and its name is free for another user to take.
    if directory.is_dir() and directory.lstat().st_uid == os.getuid():
        end_recorded(directory)
        shutil.rmtree(directory)
    LINK.unlink()


def main() -> None:
    actions = {"start": start, "stop": stop}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    actions[parser.parse_args().action]()


if __name__ == "__main__":
    main()
