"""`make demo` and `make demo-stop`: the agent on a simulated fabric, under a PCP of its own."""

import argparse
import os
import shlex
import shutil
import textwrap

from qa.rig import paths
from qa.rig.agent import Agent
from qa.rig.pcp import PcpTree
from qa.rig.process import end_recorded
from qa.rig.site import Site

LINK = paths.BUILD / "demo"  # to the scratch directory, for as long as the demo runs
SCRIPT = paths.SOURCE / "qa/demo.sim"
PCP_SETTINGS = ("PCP_CONF", "PCP_DIR", "PMCD_PORT", "PMCD_SOCKET")
PMVAL_PREAMBLE = ("metric:", "host:", "semantics:", "units:", "samples:", "interval:", "full label")
TOUR = {
    "A fat tree of 64 hosts":
        "pminfo -f fabric.state fabric.topology.switches fabric.topology.links",
    "Live bytes a second, on two host links and an uplink":
        "pmval -s 3 -f 0 -w 18 -i leaf01:1,leaf01:2,leaf01:17 fabric.port.rate.xmit_bytes",
    "The most congested link":
        "pmval -s 1 -w 44 -i All/1 fabric.focus.congestion.port",
    "The two fullest links":
        "pmval -s 1 -w 44 -i All/1,All/2 fabric.focus.utilhigh.port",
    "One of them is full because it is slower than its neighbour":
        "pmval -s 1 -w 12 -i leaf02:5,leaf02:6 fabric.port.link.speed",
    "The two least healthy links":
        "pmval -s 1 -w 44 -i All/1,All/2 fabric.focus.integrity.port",
    "One keeps going down":
        "pmval -s 2 -r -i leaf03:18 fabric.port.total.link_downed",
    "The other has rising errors":
        "pmval -s 2 -r -i leaf04:9 fabric.port.total.symbol_errors",
}
SUGGESTIONS = """\
pmstore fabric.control.freeze before    # holds the newest image
fabricsim ctl 'errors leaf02:3 symbol_errors 500'    # breaks another link
pminfo -f fabric.focus.integrity.port fabric.frozen.before.focus.integrity.port
pmstore fabric.control.move 'before -5..now'    # now the hold covers an interval
pmstore fabric.control.query 'hot utilization>50'
pminfo -f fabric.focus.query.port
pmstore fabric.control.clear all    # zeroes fabric.port.user.*
paquery -o focusPorts -g All -f utilhigh -S 0 -r 5
pminfo -t fabric    # every metric"""


def start_programs(site: Site) -> Agent:
    sim = site.fabricsim(None, *SCRIPT.read_text().splitlines())
    config = site.directory / "fabric.xml"
    config.write_text(f"<Fabric><Administrators><User>{os.getuid()}</User></Administrators></Fabric>\n")
    config.chmod(0o644)
    agent = site.agent(sim.environment, ["-t", "1", "-c", config])
    settings = {name: agent.pcp.environment[name] for name in PCP_SETTINGS}
    settings["FABRICSIM_SOCKET"] = str(sim.socket)
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in settings.items())
    (site.directory / "env").write_text(f'{exports}export PATH="$PATH":{shlex.quote(str(paths.BUILD))}\n')
    agent.wait_for_sweep(3)
    return agent


def show(pcp: PcpTree, title: str, command: str) -> None:
    lines = pcp.run(*command.split()).splitlines()
    shown = [line.rstrip() for line in lines if line.strip() and not line.startswith(PMVAL_PREAMBLE)]
    print(f"\n# {title}\n$ {command}", *shown, sep="\n", flush=True)


def start() -> None:
    stop()
    site = Site()
    LINK.symlink_to(site.directory)
    try:
        pcp = start_programs(site).pcp
        for title, command in TOUR.items():
            show(pcp, title, command)
    except BaseException:
        stop()
        raise
    print(f"""
The simulated fabric keeps running; docs/simulator.md lists what can be done to it. Try:

    . {shlex.quote(str(LINK / "env"))}    # points this shell's tools at the demo
{textwrap.indent(SUGGESTIONS, "    ")}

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
