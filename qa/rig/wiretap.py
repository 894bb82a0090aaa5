"""Every MAD that reaches ibsim, read off its sockets by strace. ibsim's own log leaves out the method."""

import re
from pathlib import Path
from typing import NamedTuple

from qa.rig.process import Argument

GET, SET = 0x01, 0x02
PERFORMANCE_CLASS = 0x04
CLASS_PORT_INFO = 0x01

# ibsim's packets are 32 bytes of addressing and then the MAD.
MAD_OFFSET = 32
PACKET_READ = re.compile(r'^read\((\d+), "((?:\\x\w\w)+)"\.*, \d+\) = 288$', re.MULTILINE)


class Mad(NamedTuple):
    client: int  # ibsim's descriptor for the sender
    management_class: int
    method: int
    attribute: int


class Wiretap:
    """Start ibsim with this wrapper."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self.wrapper: list[Argument] = ["strace", "-D", "-e", "trace=read", "-xx", "-s", 64, "-o", log]

    def mads(self) -> list[Mad]:
        found = []
        for client, escaped in PACKET_READ.findall(self._log.read_text()):
            mad = bytes.fromhex(escaped.replace("\\x", ""))[MAD_OFFSET:]
            found.append(Mad(int(client), mad[1], mad[3], int.from_bytes(mad[16:18], "big")))
        return found
