"""Where the project's files and the user's topologies are."""

import os
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / os.environ.get("BUILD", "build")
AGENT = BUILD / "pmdafabric"


def real_fabrics() -> list[Path]:
    """The topology files in $FABRICS, if it is set."""
    folder = os.environ.get("FABRICS")
    if not folder:
        return []
    files = sorted((SOURCE / folder).resolve().glob("*.topo"))
    if not files:
        raise FileNotFoundError(f"FABRICS={folder} holds no .topo file")
    return files


def scratch_directory() -> Path:
    """A new directory, short enough to hold unix sockets and open to an agent that has dropped root."""
    directory = Path(tempfile.mkdtemp(prefix="fabric-", dir="/tmp"))
    directory.chmod(0o755)
    return directory
