"""paquery's command line against opapaquery's, and paquery against servers that misbehave."""

import contextlib
import json
import re
import shlex
import socketserver
import struct
import threading
import time
from datetime import datetime, timezone

import pytest

from qa.rig import paths
from qa.rig.fe import LOOPBACK, MAGIC, UTC, Fe, free_port
from qa.rig.process import run

PAQUERY = paths.BUILD / "paquery"
CLASS_INFO, UNAVAILABLE = 0x01, 0x0A00
HEADERS, TRAILER = 80, 12
ALL_CAPABILITIES = 0x3D00


def reply_to(request, payload=b"", status=0, stride=0):
    mad = bytearray(request[24:HEADERS]) + payload
    mad[3] = 0x92 if mad[3] == 0x12 else 0x81
    struct.pack_into(">H", mad, 4, status)
    struct.pack_into(">H", mad, 44, stride // 8)
    return struct.pack(">4I8x", MAGIC, 24 + len(mad), 0x80, len(mad)) + mad


def attribute_of(request):
    return int.from_bytes(request[40:42], "big")


class Loopback(socketserver.ThreadingTCPServer):
    """Sends what `answer` makes of each request, or hangs up if that is None."""

    daemon_threads = True

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(ConnectionError):  # a client that refuses a reply leaves it unread
                self.serve()

        def serve(self):
            while len(prefix := self.rfile.read(8)) == 8:
                request = prefix + self.rfile.read(int.from_bytes(prefix[4:], "big") - 8)
                self.server.requests.append(request[:-TRAILER])
                reply = self.server.answer(request)
                if reply is None:
                    return
                self.wfile.write(reply)

    def __init__(self):
        super().__init__((LOOPBACK, 0), self.Handler)
        self.requests = []
        self.options = ["-b", LOOPBACK, "-p", self.server_address[1]]
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Mock(Loopback):
    """A standard PA that refuses every query, unless a test replaces `query`."""

    capabilities = ALL_CAPABILITIES

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.query = lambda request: reply_to(request, status=UNAVAILABLE)

    def answer(self, request):
        if attribute_of(request) == CLASS_INFO:
            return reply_to(request, struct.pack(">BBH76x", 0x80, 0x80, self.capabilities))
        return self.query(request)

    def ask(self, line, program=PAQUERY):
        self.requests.clear()
        return run([program, *self.options, *shlex.split(line)], UTC, self.directory, check=False)


@pytest.fixture
def mock(tmp_path):
    with Mock(tmp_path) as server:
        yield server


PORT = "-o portCounters -l 1 -P 1"
FOCUS = "-o focusPorts -g All -S 0 -r 5"
BAD_USAGE = [
    "--help", "--bogus", "-z", "extra", "-g", "-o nope", "-o group", "-o groupInfo", "-o groupConfig",
    "-o groupNodeInfo", "-o groupLinkInfo", "-o portCounters -l 1", "-o portCounters -P 1", "-l 0", "-l x",
    "-P 256", "-d 2", "-U -d 1", "-U -O -1", "-j 2020-01-02 -q 2020-01-01", "-j 2020-01-02 -q 2020-01-02",
    "-j bad", "-y '1 hour'", "-y '2016-07-04 14'", "-o clrPortCounters -l 1 -P 1", "-o clrPortCounters -s 1",
    "-o clrAllPortCounters", "-s 0x100000000", "-o freezeImage", "-o releaseImage", "-o renewImage",
    "-o moveFreeze -n 1", "-o moveFreeze -m 1", FOCUS, "-o focusPorts -g All -f utilhigh -r 3", "-f bad",
    f"{FOCUS} -Q integrity:gt:1 -Q bubbles:lt:2", f"{FOCUS} -Q integrity:gt:1 -f utilhigh", "-Z xor",
    "-Q integrity:eq:1", "-Q utillow:gt:1", f"{FOCUS} -Z or" + " -Q routing:gt:1" * 9, "-o vfInfo",
    "-o vfConfig", "-o vfPortCounters -l 1 -P 1", "-o vfPortCounters -V D", "-o vfFocusPorts -V D",
    "-o clrVfPortCounters -l 1 -P 1 -V D", "-x bad", "--timeout x", "-T missing.xml", "-G x", "-O x",
    "-p 70000"]

QUERIES = [
    "", "-o GROUPLIST -O -1", "-E -v -x 0xfe80000000000000:0x1 --timeout 5000", "-o groupInfo -g All -n 0x20",
    "-o groupConfig -g All", "-o groupNodeInfo -g All -l 010 -G 0x1f -D 'a b'",
    "-o groupLinkInfo -g All -l 1 -P 1", "-o groupLinkInfo -g All -l 1 -P 255",
    f"{PORT} -d 1 -n 0x20000000d02 -O 1", f"{PORT} -U",
    f"{PORT} -q 2020-01-02", "-o clrPortCounters -l 1 -P 1 -s 0xC0000000", "-o clrAllPortCounters -s 32",
    "-o pmConfig", "-o freezeImage -n 0", "-o releaseImage -n 0xd01", "-o renewImage -n 0xd01",
    "-o imageInfo",
    *(f"{FOCUS} -f {select}" for select in "unexpclrport norespport skippedport utilhigh pktrate utillow "
      "integrity congestion smacongestion bubbles security routing".split()),
    f"{FOCUS} -Z AND -Q integrity:ge:20 -Q bubbles:lt:10 -Q utilization:GT:0x10 -Q pktrate:LE:7",
    "-o vfList", "-o vfInfo -V D", "-o vfConfig -V D", "-o vfPortCounters -l 1 -P 1 -d 1 -V D",
    "-o clrVfPortCounters -l 1 -P 1 -s 0xC0000000 -V D", "-o vfFocusPorts -V D -f integrity -S 2 -r 20",
    "--output portCounters --lid 3 --portNumber 2 --userCntrs --imgNum 7",
    *(f"-o imageInfo -y '{date}{clock}'" for date in ("2016-07-04", "07/04/2016", "04.07.2016")
      for clock in ("", " 14:40", " 14:40:30"))]


def test_usage_errors_are_opapaquerys(mock):
    for line in BAD_USAGE:
        ours = mock.ask(line)
        assert (ours.returncode, mock.requests) == (2, []), line
        assert line == "--help" or ours.stderr.startswith("paquery: ")
        assert mock.ask(line, "opapaquery").returncode == 2, line


def test_requests_are_opapaquerys(mock):
    for line in QUERIES:
        sent = []
        for program in (PAQUERY, "opapaquery"):
            assert mock.ask(line, program).returncode == 1, (program, line)
            request = mock.requests[-1]
            sent.append((request[24:28], request[40:48], request[HEADERS:]))
        assert sent[0] == sent[1], line


def test_help_and_manual_have_every_option_and_type_of_opapaquery(mock):
    theirs = mock.ask("--help", "opapaquery").stderr
    words = {*re.findall(r"--[a-zA-Z][\w-]+", theirs), *re.findall(r"opapaquery -o (\w+)", theirs)}
    assert len(words) == 31 + 22
    manual = (paths.SOURCE / "docs/paquery.1").read_text().replace("\\-", "-")
    for text in (mock.ask("--help").stdout, manual):
        assert {word for word in words if word not in text} == set()


def test_times_that_count_from_now(mock):
    def asked(text):
        mock.ask(f"-o imageInfo -y '{text}'")
        return struct.unpack_from(">I", mock.requests[-1], HEADERS + 12)[0]

    for text, seconds in {"1 second ago": 1, "90 seconds ago": 90, "2 minutes ago": 120, "1 hour ago.": 3600,
                          "3 days ago": 259200}.items():
        before = int(time.time())
        assert before <= asked(text) + seconds <= time.time()
    earlier = datetime.fromtimestamp(int(time.time()) - 7200, timezone.utc)
    assert asked(f"{earlier:%H:%M:%S}") == earlier.timestamp()
    assert asked(f"{earlier:%H:%M}") == earlier.replace(second=0).timestamp()


@pytest.mark.parametrize("line, message", [
    ("-o freezeImage -n 0 --watch", "cannot be watched"), (f"{PORT} --series", "a start (-j)"),
    (f"{PORT} -j -1 --step 0.5", "1 s or more"), ("--count 2", "needs --watch"), (f"{PORT} -N a", "not both"),
    ("-o groupInfo -g All -N a", "takes no -N"), ("-g " + "x" * 65, "at most 64"),
    ("-y -2..now", "interval")])
def test_own_options_are_checked(mock, line, message):
    done = mock.ask(line)
    assert done.returncode == 2 and message in done.stderr


def test_interval_that_is_ignored_is_pointed_out(mock):
    assert "groupInfo ignores -j and -q" in mock.ask("-o groupInfo -g All -j 12:00").stderr


def test_percent_in_a_test_is_sent_in_tenths(mock):
    mock.ask(f"{FOCUS} -Q utilization:gt:12.5%")
    assert struct.unpack_from(">Q", mock.requests[-1], HEADERS + 96) == (125,)


@pytest.mark.parametrize("query, message", [
    (lambda request: b"", "no answer within"),
    (lambda request: reply_to(request, bytes(80), stride=80)[:100], "no answer within"),
    (lambda request: None, "closed the connection"),
    (lambda request: b"HTTP/1.1 400 Bad Request\r\n", "does not speak the PA protocol"),
    (lambda request: struct.pack(">II", MAGIC, 0xFFFFFFFF), "over the limit of 256 MiB"),
    (lambda request: struct.pack(">4I64x", MAGIC, 80, 0x80, 9999), "malformed"),
    (lambda request: reply_to(request, bytes(80), stride=8), "too short"),
    (lambda request: reply_to(request, status=UNAVAILABLE), "unavailable (status 0x0a00)")])
def test_bad_replies_fail_with_their_cause(mock, query, message):
    mock.query = query
    done = mock.ask("--timeout 100" if "no answer" in message else "")
    assert (done.returncode, done.stdout) == (1, "") and message in done.stderr


def test_server_without_capabilities(mock):
    mock.capabilities = 0
    mock.query = lambda request: reply_to(request, b"All".ljust(64, b"\0"), stride=64)
    assert json.loads(mock.ask("--json").stdout) == {"image": None, "groups": [{"name": "All"}]}
    assert attribute_of(mock.requests[-1]) == 0xA0
    for line in ("-O -1", "-o imageInfo -y 12:00", "-o groupNodeInfo -g All", f"{FOCUS} -Q routing:gt:1"):
        done = mock.ask(line)
        assert done.returncode == 1 and "does not support" in done.stderr


def test_servers_text_stays_text(mock):
    name = b'a"\\\x1b[2J\n\x9b\xff%s'
    mock.query = lambda request: reply_to(request, name.ljust(80, b"\0"), stride=80)
    assert json.loads(mock.ask("--json").stdout)["groups"] == [{"name": 'a"\\?[2J???%s'}]
    assert '\n  a"\\?[2J???%s\n' in mock.ask("").stdout


def test_interval_is_exact_and_a_counter_that_fell_is_absent(mock):
    def query(request):
        record = bytearray(request[HEADERS:-TRAILER])
        if attribute_of(request) == 0xAB:
            record[16:24] = record[:8]  # an image's number is also its time
            return reply_to(request, record, stride=len(record))
        struct.pack_into(">2Q", record, 56, *{10: (2, 9), 20: (2**64 - 1, 5)}[record[31]])
        return reply_to(request, record)

    mock.query = query
    found = json.loads(mock.ask(f"{PORT} -j 0xa -q 0x14 --json").stdout)
    assert (found["counters"]["xmit_pkts"], found["counters"]["rcv_pkts"]) == (2**64 - 3, None)
    assert (found["reset"], found["duration"]) == ("rcv_pkts", 10)


def test_watch_goes_on_after_a_failure(mock):
    statuses = [UNAVAILABLE, 0]
    mock.query = lambda request: reply_to(request, status=statuses.pop(0))
    done = mock.ask("--watch=0.1 --count 2 --json")
    assert (done.returncode, json.loads(done.stdout)["groups"]) == (0, []) and "unavailable" in done.stderr


def test_unreachable_server_is_named(tmp_path):
    port = free_port()
    for options, message in ((["--socket", "none"], "cannot reach the agent at none: No such file"),
                             (["-b", LOOPBACK, "-p", port], f"port {port}: Connection refused")):
        done = run([PAQUERY, *options], {}, tmp_path, check=False)
        assert done.returncode == 1 and message in done.stderr


def test_faults_in_the_tls_file_are_located(mock):
    good = Fe(mock.directory).parameters().read_text()
    for old, new, message in (("Enabled>1<", "Enabled>yes<", r"tls.xml:\d+: <SslSecurityEnabled> must be"),
                              ("CaCRLEnabled", "CRLEnabled", r"tls.xml:\d+: .* not a TLS parameter"),
                              ("CRLEnabled>0", "CRLEnabled>1", "<SslSecurityFFCaCRL> is missing"),
                              ("admin.key", "none.key", "none.key"),
                              ("</SslSecurityParameters>", "", "not well-formed")):
        (mock.directory / "tls.xml").write_text(good.replace(old, new))
        done = mock.ask("-T tls.xml")
        assert done.returncode == 2 and re.search(message, done.stderr), done.stderr
    turned_off = good.replace("Enabled>1<", "Enabled> 0 <")
    (mock.directory / "tls.xml").write_text("\ufeff" + turned_off, newline="\r\n")
    assert mock.ask("-T tls.xml -o classPortInfo").returncode == 0
