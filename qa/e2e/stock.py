"""An agent on fabricsim as Intel's opapaquery sees it over TLS, and readers of what that prints."""

import os
import re
from typing import NamedTuple

from qa.e2e.lab import STEPPED
from qa.rig.fe import ADMIN, Fe
from qa.rig.topology import port_key
from qa.rig.wait import wait_for

HOLD = 1 << 48
STORAGE = '<VirtualFabric Name="storage" PKey="0x8012" SL="1"/>'
FABRIC = ("fattree leaves=2 spines=2 hosts=12 rate=4xEDR", "overhead off", "device all sl2vl=0,1",
          "device node002 pkeys=0xffff,0x8012,0x8013")

LABELS = {
    "xmit_bytes": "Xmit Data", "rcv_bytes": "Rcv Data", "xmit_pkts": "Xmit Pkts", "rcv_pkts": "Rcv Pkts",
    "multicast_xmit_pkts": "MC Xmit Pkts", "multicast_rcv_pkts": "MC Rcv Pkts", "xmit_wait": "Xmit Wait",
    "link_downed": "Link Downed", "rcv_errors": "Rcv Errors", "link_error_recovery": "Link Error Recovery",
    "excessive_buffer_overruns": "Exc. Buffer Overrun", "local_link_integrity_errors": "Local Link Integrity",
    "rcv_remote_physical_errors": "Rcv Rmt Phys Err", "xmit_constraint_errors": "Xmit Constraint",
    "rcv_constraint_errors": "Rcv Constraint", "rcv_switch_relay_errors": "Rcv Sw Relay Err",
    "xmit_discards": "Xmit Discards",
}


class Row(NamedTuple):
    """Of a focus list. It has a value for each tuple."""

    port: str
    peer: str
    values: list
    peer_values: list
    statuses: list


def numbers(text):
    return [float(word) for word in re.findall(r"\d+(?:\.\d+)?", text)]


def field(text, label):
    return int(re.search(rf"{label}:\s*(0x[0-9a-f]+|\d+)", text)[1], 0)


def image_id(text):
    return int(re.findall(r"ImageNumber: (\w+)", text)[-1], 16)


def counters(text):
    """By the agent's names, with data in bytes."""
    found = {}
    for name, label in LABELS.items():
        if match := re.search(rf"^\s*{label}\s+(\d+)(?: MB \((\d+) Flits\))?", text, re.MULTILINE):
            found[name] = 8 * int(match[2]) if match[2] else int(match[1])
    return found


def focus_rows(text):
    rows = []
    for block in re.split(r"\d+:LID:", text)[1:]:
        ports = re.findall(r"Port:(\d+)", block)
        guids = re.search(r"GUID: (\w+) +nbrGuid: (\w+)", block).groups()
        values = re.findall(r"Value: +([\d.]+) +nbrValue: +([\d.]+)", block)
        rows.append(Row(*(port_key(int(guid, 16), int(port)) for guid, port in zip(guids, ports)),
                        [float(own) for own, _ in values], [float(peer) for _, peer in values],
                        re.findall(r"Status: (.*?) +(?:Neighbor )?Name:", block)))
    return rows


class Stock:
    """The agent sweeps only when told to. Keywords are the elements of <Pm>."""

    def __init__(self, site, *commands, **pm):
        self.sim = site.fabricsim(None, *FABRIC, *commands)
        self.fe = Fe(site.directory)
        self.ports = self.sim.show("all")
        settings = "".join(f"<{name}>{value}</{name}>" for name, value in pm.items())
        config = site.directory / "fabric.xml"
        config.write_text(f"<Fabric><Pm>{settings}</Pm>{STORAGE}{self.fe.element()}"
                          f"<Administrators><User>{os.getuid()}</User></Administrators></Fabric>")
        self.agent = site.agent(self.sim.environment, [*STEPPED, "-c", config])
        self.agent.wait_for_sweep(1)

    def ask(self, output, *options, client=ADMIN):
        return self.fe.opapaquery("-o", output, *options, client=client).stdout

    def refusal(self, output, *options, client=ADMIN):
        """opapaquery's name for the status."""
        done = self.fe.opapaquery("-o", output, *options, client=client, check=False)
        assert done.returncode == 1, done.stdout + done.stderr[:200]
        return re.search(r"PA: (.*)", done.stderr)[1]

    def key(self, port):
        return next(iter(self.sim.show(port)))

    def address(self, port):
        (key, shown), = self.sim.show(port).items()
        return ["-l", shown["lid"], "-P", key.partition(":")[2]]

    def counters(self, port, *options, vf=None):
        output = ["vfPortCounters", "-V", vf] if vf else ["portCounters"]
        return counters(self.ask(*output, *self.address(port), *options))

    def newest(self):
        return self.agent.value("image.number", "0")

    def sweep_until(self, metric, *ports):
        """Ports take turns at the vl set."""
        wanted = {self.key(port) for port in ports}

        def read():
            self.agent.sweep()
            return wanted <= {re.match(r"\w+:\d+", key)[0] for key in self.agent.values(metric)}

        wait_for(metric, read)
