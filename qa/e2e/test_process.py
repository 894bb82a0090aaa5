"""The agent as a program: its command line, its privileges, its installation and the demo."""

import os
import pwd
import re
import shutil
from pathlib import Path

import pytest

from qa.e2e.lab import FAST
from qa.rig import paths
from qa.rig.pcp import HOST_SETTINGS
from qa.rig.process import run, start_time
from qa.rig.wait import wait_for

CAP_DAC_OVERRIDE = 1 << 1


def run_agent(lab, *arguments):
    pcp = lab.site.pcp()
    return run([paths.AGENT, *arguments], {**pcp.environment, **lab.sim.environment}, pcp.logs, check=False)


@pytest.mark.parametrize("arguments, cause", [
    (["-t", "0.01"], "0.1"), (["-t", "0"], "0.1"), (["-t", "soon"], "soon"), (["-t"], "argument"),
    (["-m", "meddle"], "meddle"), (["-d", "many"], "-d"), (["-Z"], "Z"), (["stray"], "stray"),
])
def test_bad_command_line_names_the_cause(lab, arguments, cause):
    done = run_agent(lab, *arguments)
    assert done.returncode > 0
    assert cause in done.stderr.partition("Usage")[0]


def test_check_only_accepts_a_good_command_line(lab):
    assert run_agent(lab, "-C", "-t", "1min", "-m", "observe").returncode == 0


def test_root_is_dropped_and_any_other_user_is_kept(lab):
    is_root = os.getuid() == 0
    user = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.getuid())
    pcp = lab.site.pcp()
    pcp.logs.chmod(0o777)  # the simulator's library writes to the working directory
    agent = lab.site.agent(lab.sim.environment, [*FAST, "-U", "nobody"], pcp)
    agent.wait_for_value("port.status", "ok", lab.host(32).key)

    threads = list(Path(f"/proc/{agent.pid}/task").iterdir())
    assert len(threads) > 1
    for thread in threads:
        status = dict(re.findall(r"^(\w+):\s*?(.*)$", (thread / "status").read_text(), re.MULTILINE))
        assert status["Uid"].split() == [str(user.pw_uid)] * 4
        assert int(status["CapEff"], 16) == int(status["CapInh"], 16) == int(status["CapAmb"], 16) == 0
        assert int(status["CapPrm"], 16) & ~CAP_DAC_OVERRIDE == 0
        if is_root:
            assert status["Gid"].split() == [str(user.pw_gid)] * 4
            assert "0" not in status["Groups"].split()
    state = pcp.directory / "var/fabric"
    saved = wait_for("the instance ids to be saved", lambda: list(state.iterdir()))
    assert {path.stat().st_uid for path in (state, *saved)} == {user.pw_uid}


def test_state_goes_where_it_is_told(lab):
    state = lab.site.directory / "elsewhere"
    agent = lab.start_agent([*FAST, "-s", state])
    wait_for("the instance ids to be saved", lambda: list(state.iterdir()))
    assert not (agent.pcp.directory / "var/fabric").exists()


def test_agent_ends_with_pmcd(lab):
    agent = lab.start_agent()
    agent.pcp.stop_pmcd()
    wait_for("the agent to end", lambda: not agent.running())


def test_install_and_remove(lab):
    staged = lab.site.directory / "staged"
    run(["scripts/install-files", paths.BUILD, staged], {}, paths.SOURCE)
    assert Path(f"{staged}{HOST_SETTINGS['PCP_MAN_DIR']}/man1/pmdafabric.1").is_file()
    pcp = lab.site.pcp()
    home = pcp.directory / "var/pmdas/fabric"
    shutil.copytree(f"{staged}{HOST_SETTINGS['PCP_PMDAS_DIR']}/fabric", home)
    pcp.start_pmcd(lab.sim.environment)

    installed = run(["./Install"], pcp.environment, home)
    assert re.search(r"have appeared \.\.\. \d+ metrics and \d+ values", installed.stdout), installed.stdout
    ports = f"value {len(lab.topology.cabled_ports())}\n"
    wait_for("the first sweep", lambda: ports in pcp.run("pminfo", "-f", "fabric.topology.ports"))
    pid = int(pcp.run("ps", "-o", "pid=", "--ppid", pcp.pmcd.pid))

    assert "gone away ... OK" in pcp.run("./Remove", cwd=home)
    assert "fabric" not in (pcp.directory / "etc/pmcd.conf").read_text().split()
    with pytest.raises(RuntimeError, match="Unknown metric name"):
        pcp.run("pminfo", "fabric")
    wait_for("the agent to end", lambda: start_time(pid) is None)
