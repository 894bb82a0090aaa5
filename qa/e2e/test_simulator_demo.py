"""`make demo` finds the faults that it stages, and the commands that it suggests work."""

import re
import shutil
import sys

import pytest

from qa.e2e.lab import needs_root
from qa.rig import fabricsim, paths
from qa.rig.process import User, run, start_time

FOUND = {"congestion.port": ["leaf01"], "utilhigh.port": [":17 leaf01", ":5 leaf02"],
         "link.speed": ["EDR", "NDR"], "integrity.port": ["leaf03|spine02", ":9 leaf04"]}


@pytest.mark.parametrize("user", [pytest.param(None, id="caller"),
                                  pytest.param(User(65534, 65534), id="nobody", marks=needs_root)])
def test_demo(site, user):
    home = site.directory / "copy"  # where any user can reach it
    shutil.copytree(paths.SOURCE / "qa", home / "qa", ignore=shutil.ignore_patterns("__pycache__"))
    for file in (paths.AGENT, paths.BUILD / "paquery", fabricsim.PROGRAM, fabricsim.PRELOAD,
                 *(paths.SOURCE / name for name in ("root", "pmns", "domain.h"))):
        shutil.copy(file, home)
    home.chmod(0o777)

    def demo(action):
        return run([sys.executable, "-m", "qa.demo", action], {"BUILD": str(home)}, home, user=user).stdout

    try:
        shown = demo("start")
        directory = (home / "demo").readlink()
        pids = [int(record.read_text().split()[0]) for record in directory.rglob("*.daemon")]
        suggestions = shown.partition("Try:")[2].partition("To stop it: make demo-stop")[0]
        tried = run(["sh", "-ec", suggestions], {}, home, user=user).stdout
    finally:
        demo("stop")

    answers = dict(re.findall(r"^\$ .* fabric\.\w+\.(\S+)\n((?:.+\n)+)", shown, re.MULTILINE))
    assert 'value "ok"' in shown
    for metric, patterns in FOUND.items():
        assert all(re.search(pattern, answers[metric]) for pattern in patterns), answers[metric]
    assert all(float(rate) > 1e9 for rate in answers["rate.xmit_bytes"].split()[-3:])
    assert int(answers["total.link_downed"].split()[-1]) > 0 < int(answers["total.symbol_errors"].split()[-1])
    assert re.search(r"frozen.before.focus.integrity.port\n +inst", tried) and '"hot/2"' in tried
    assert [start_time(pid) for pid in pids] == [None] * 2
    assert not directory.exists()
