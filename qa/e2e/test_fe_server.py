"""Whom the PA server lets in, and its limits. Every connection here goes to the test's own agent."""

import contextlib
import os
import pwd
import select
import socket
import ssl
import struct
from pathlib import Path

import pytest

from qa.e2e.lab import FAST, SYMBOL_ERRORS, needs_root
from qa.rig import paths
from qa.rig.agent import Refused
from qa.rig.fe import (ADMIN, LOOPBACK, MAGIC, MAKE_CERTIFICATES, READER, SET, Fe, ask, connect_local, frame,
                       free_port, read_reply, socket_path)
from qa.rig.process import run
from qa.rig.wait import wait_for

OK, DENIED = 0, 0x0200  # "invalid request", since opapaquery has no status for "not permitted"
CLEAR_ALL = frame(0xA5, SET, b"\xff\xff\xff\xe0")
FREEZE = frame(0xA7, SET, bytes(16))
CLEAR_ARGUMENTS = ("-o", "clrAllPortCounters", "-s", "0xFFFFFFE0")
PLAIN_TCP_UID = 4000000000
MAX_CLIENTS, PER_CALLER, FOR_ADMINISTRATORS, MAX_HANDSHAKES, MAX_REQUEST = 128, 56, 8, 64, 4096
ALICE, BOB, CAROL = 61001, 61002, 61003


@pytest.fixture
def fe(site):
    return Fe(site.directory)


@pytest.fixture
def plain(site):
    return Fe(site.directory, tls=False, name="plain")


def openssl(fe, command):
    run(["openssl", *command.split()], {}, fe.directory)


def as_ca(fe, command):
    (fe.directory / "index").touch()
    (fe.directory / "ca.cnf").write_text(
        "[ca]\ndefault_ca=site\n[site]\ndatabase=index\nnew_certs_dir=.\nrand_serial=yes\npolicy=any\n"
        "default_md=sha256\ndefault_crl_days=1\n[any]\ncommonName=supplied\n")
    openssl(fe, f"ca -batch -config ca.cnf -cert ca.pem -keyfile ca.key {command}")


def make_expired(fe):
    """With the administrator's subject."""
    openssl(fe, "req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout expired.key "
                "-subj /CN=admin -out expired.csr")
    as_ca(fe, "-in expired.csr -out expired.pem -startdate 20010101000000Z -enddate 20020101000000Z")
    add_parameters(fe, "expired")


def add_parameters(fe, client):
    fe.parameters(client).write_text(fe.parameters().read_text().replace(f">{ADMIN}.", f">{client}."))


def assert_closed(connection):
    """Without a byte of an answer. A timeout is not caught."""
    with connection, contextlib.suppress(ConnectionError, ssl.SSLError):
        assert connection.recv(1) == b""


def assert_turned_away(connect):
    with pytest.raises((ConnectionError, ssl.SSLError)), connect() as connection:
        ask(connection)


def assert_undisturbed(agent, bystander):
    assert ask(bystander).status == OK
    agent.wait_sweeps(1)
    assert agent.running() and agent.value("ok") == 1


def logged(agent, text):
    return agent.log.read_text("latin-1").count(text)


def connect_as(uid, agent):
    os.seteuid(uid)
    try:
        return connect_local(socket_path(agent))
    finally:
        os.seteuid(0)


def listening_ports(agent):
    links = set()
    for descriptor in Path(f"/proc/{agent.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.add(os.readlink(descriptor))
    tables = "".join(table.read_text() for table in Path("/proc/net").glob("tcp*"))
    rows = [line.split() for line in tables.splitlines()]
    return [int(row[1].rpartition(":")[2], 16) for row in rows
            if row[3] == "0A" and f"socket:[{row[9]}]" in links]


def check_configuration(site, element):
    file = site.directory / "checked.xml"
    file.write_text(f"<Fabric>\n{element}\n</Fabric>\n")
    return run([paths.AGENT, "-C", "-c", file], {}, site.directory, check=False)


def test_only_a_current_certificate_from_the_ca_gets_in(lab, fe):
    make_expired(fe)
    other = Fe(lab.site.directory, name="other")
    for suffix in ("pem", "key"):
        (fe.directory / f"foreign.{suffix}").write_bytes((other.directory / f"admin.{suffix}").read_bytes())
    add_parameters(fe, "foreign")
    agent = lab.start_configured(fe.element(), FAST)
    bystander = fe.connect(READER)

    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        with fe.connect(ADMIN, version) as connection:
            connection.sendall(frame())
            assert len(connection.recv(4096)) == 8  # one read gives one record
        for client in (None, "expired", "foreign"):
            assert_turned_away(lambda: fe.connect(client, version))
    for client in ("expired", "foreign"):
        done = fe.opapaquery("-o", "groupList", client=client, check=False)
        assert done.returncode != 0 and "HFIs" not in done.stdout
    bare = run(["opapaquery", "-b", LOOPBACK, "-p", fe.port, "-o", "groupList"], {}, fe.directory, False)
    assert bare.returncode != 0 and "HFIs" not in bare.stdout

    agent.wait_for_value("pa.refused", 9)
    for reason in ("did not return a certificate", "certificate has expired", "unable to get local issuer"):
        assert logged(agent, reason) == 1
    assert "HFIs" in fe.opapaquery("-o", "groupList", client=READER).stdout
    assert_undisturbed(agent, bystander)


def test_only_a_listed_subject_clears(lab, fe, plain):
    agent = lab.start_configured(plain.element())
    port = lab.host(2)
    lab.sim.set_counters(port, {SYMBOL_ERRORS: 5})
    agent.sweep()

    def errors_after_clear(server, client):
        done = server.opapaquery(*CLEAR_ARGUMENTS, client=client, check=False)
        agent.sweep()
        return done.returncode, agent.value("port.user.symbol_errors", port.key)

    assert errors_after_clear(plain, ADMIN) == (1, 5)
    assert ask(plain.connect(), CLEAR_ALL).status == DENIED
    plain.opapaquery("-o", "freezeImage", "-n", "0")

    lab.configure(fe.element())
    agent.store("reload", "now")
    assert errors_after_clear(fe, READER) == (1, 5)
    assert ask(fe.connect(READER), CLEAR_ALL).status == DENIED
    assert errors_after_clear(fe, ADMIN) == (0, 0)
    for client in (READER, ADMIN):
        assert ask(fe.connect(client), FREEZE).status == OK

    owners = agent.values("hold.owner")
    assert owners["pa_1"] == PLAIN_TCP_UID < owners["pa_2"] != owners["pa_3"]
    assert logged(agent, f'"CN={READER}" counts as uid {owners["pa_2"]}') == 1


@pytest.mark.parametrize("tls", [False, True])
def test_bad_frames_cost_only_their_connection(lab, tls):
    fe = Fe(lab.site.directory, tls)
    agent = lab.start_configured(fe.element(), FAST)
    bystander = fe.connect()
    good = frame()
    largest = frame(payload=bytes(MAX_REQUEST - len(good)))

    malformed = [b"not a frame", struct.pack(">II", MAGIC, 79), struct.pack(">II", MAGIC, 2**32 - 1),
                 struct.pack(">II", MAGIC, MAX_REQUEST + 1), good[:12] + struct.pack(">I", 999) + good[16:]]
    for data in malformed:
        connection = fe.connect()
        connection.sendall(data)
        assert_closed(connection)
    cuts = (1, 8, len(good) - 1)
    for cut in cuts:
        with fe.connect() as connection:
            connection.sendall(good[:cut])
    agent.wait_for_value("pa.refused", len(malformed) + len(cuts))
    assert logged(agent, "longer than 4096 bytes") == logged(agent, "cut short") == 1

    for _ in range(20):  # these leave before their answers
        with fe.connect() as connection:
            connection.sendall(good * 3)
    assert ask(bystander, largest).status == OK
    bystander.sendall(b"".join(frame(transaction=number) for number in range(300)))
    assert [read_reply(bystander).transaction for _ in range(300)] == list(range(300))
    agent.wait_for_value("pa.clients", 1)
    assert_undisturbed(agent, bystander)


def trickle_until_closed(connection, data):
    """Gaps far below the timeout. The data is too long to finish in time."""
    connection.setblocking(False)
    with connection, contextlib.suppress(ConnectionError, ssl.SSLError):
        for byte in data:
            connection.send(bytes([byte]))
            if select.select([connection], [], [], 0.02)[0]:
                return
        pytest.fail("the server waited for all of it")


def test_slow_clients_are_cut_off(lab, fe):
    agent = lab.start_configured(fe.element(), FAST)
    bystander, slow = connect_local(socket_path(agent)), fe.connect()
    assert ask(bystander).status == ask(slow).status == OK
    lab.configure(fe.element(FrameTimeout="0.2"))
    agent.store("reload", "now")

    trickle_until_closed(slow, frame(payload=bytes(900)))
    trickle_until_closed(fe.connect_tcp(), b"\x16\x03\x01\x10\x00" + bytes(900))
    assert_closed(fe.connect_tcp())
    assert agent.value("pa.refused") == 3
    assert logged(agent, "request took too long") == logged(agent, "handshake took too long") == 1
    assert_undisturbed(agent, bystander)

    lab.configure(fe.element(IdleTimeout="0.2"))
    agent.store("reload", "now")
    assert_closed(connect_local(socket_path(agent)))
    assert agent.value("pa.refused") == 3


def test_a_client_that_never_reads_is_not_read_from(lab):
    agent = lab.start_configured("<Fe><IdleTimeout>0.5</IdleTimeout></Fe>", FAST)
    requests = 200_000
    flood = frame() * requests
    with connect_local(socket_path(agent)) as deaf, pytest.raises(ConnectionError):
        deaf.sendall(flood)
    assert logged(agent, "a reply was not read in time") == 1
    assert 0 < agent.value("pa.requests") < requests / 10
    assert "ok" == agent.value("pa.state") and listening_ports(agent) == []


def test_no_caller_takes_every_place(lab, fe):
    run([MAKE_CERTIFICATES, fe.directory, "second", "third"], {}, fe.directory)
    agent = lab.start_configured(fe.element(FrameTimeout=600), FAST)

    def enter(client, count):
        connections = [lab.site.enter_context(fe.connect(client)) for _ in range(count)]
        assert all(ask(connection).status == OK for connection in connections)
        assert_turned_away(lambda: fe.connect(client))
        return connections

    stalled = [lab.site.enter_context(fe.connect_tcp()) for _ in range(MAX_HANDSHAKES + 5)]
    for connection in stalled[:5]:
        assert_closed(connection)
    readers = enter(READER, PER_CALLER)
    enter("second", PER_CALLER)
    enter("third", MAX_CLIENTS - FOR_ADMINISTRATORS - 2 * PER_CALLER)
    enter(ADMIN, FOR_ADMINISTRATORS)
    assert agent.value("pa.clients") == MAX_CLIENTS
    assert_undisturbed(agent, readers[0])

    for connection in readers:
        connection.close()
    agent.wait_for_value("pa.clients", MAX_CLIENTS - PER_CALLER)
    assert "HFIs" in fe.opapaquery("-o", "groupList", client="third").stdout


@needs_root
def test_the_socket_goes_by_credentials(lab):
    agent = lab.start_configured(administrators=f"<User>{CAROL}</User>")
    alice, bob, carol, pcp, root = (connect_as(uid, agent)
                                    for uid in (ALICE, BOB, CAROL, pwd.getpwnam("pcp").pw_uid, 0))
    assert [ask(user).status for user in (alice, pcp)] == [OK, OK]
    assert [ask(user, CLEAR_ALL).status for user in (alice, pcp, carol, root)] == [DENIED, DENIED, OK, OK]
    assert ask(pcp, FREEZE).status == DENIED
    release = frame(0xA8, SET, ask(alice, FREEZE).payload)
    assert ask(bob, release).status == DENIED
    assert agent.values("hold.owner") == {"pa_1": ALICE}
    assert ask(alice, release).status == OK

    lab.configure()
    agent.store("reload", "now")
    assert ask(carol, CLEAR_ALL).status == DENIED


def test_by_default_there_is_only_the_socket_and_a_stale_one_is_replaced(lab):
    agent = lab.start_agent()
    assert listening_ports(agent) == []
    agent.stop()
    assert not socket_path(agent).exists()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(socket_path(agent)))
    agent.start()
    assert ask(connect_local(socket_path(agent))).status == OK


@pytest.mark.parametrize("name, mode, cause", [("x" * 100, 0o777, "longer than 107 bytes"),
                                               ("read-only", 0o555, "Permission denied")],
                         ids=["long", "locked"])
def test_a_socket_that_cannot_be_made_costs_nothing_else(lab, plain, name, mode, cause):
    state = lab.site.directory / name
    state.mkdir()
    state.chmod(mode)
    agent = lab.start_configured(plain.element(), (*FAST, "-s", state))
    assert cause in agent.value("pa.state")
    assert "HFIs" in plain.opapaquery("-o", "groupList").stdout
    assert logged(agent, "cannot listen") == 1


def test_a_port_in_use_is_taken_when_it_is_free(lab, plain):
    with socket.create_server((LOOPBACK, plain.port)):
        agent = lab.start_configured(plain.element(), FAST)
        agent.store("reload", "now")
        assert agent.value("pa.state") == f"cannot listen on {LOOPBACK}:{plain.port}: Address already in use"
        assert_undisturbed(agent, connect_local(socket_path(agent)))
    agent.wait_for_value("pa.state", "ok")
    assert ask(plain.connect()).status == OK
    assert logged(agent, "cannot listen") == 1


def test_a_reload_applies_or_leaves_everything_as_it_was(lab, fe, plain):
    agent = lab.start_configured(fe.element(PrivateKey=fe.directory / "admin.key"))
    assert "admin.key: is not the key of the certificate" in agent.value("pa.state")
    assert listening_ports(agent) == []

    def reload(element):
        lab.configure(element)
        agent.store("reload", "now")

    reload(plain.element())
    unencrypted = plain.connect()
    assert ask(unencrypted).status == OK and agent.value("pa.state") == "ok"
    fe.port = plain.port
    reload(fe.element())
    assert_closed(unencrypted)
    admin, reader = fe.connect(ADMIN), fe.connect(READER)

    with socket.create_server((LOOPBACK, 0)) as taken:
        for change, cause in (({"Listen": f"{LOOPBACK}:{taken.getsockname()[1]}"}, "Address already in use"),
                              ({"Certificate": fe.directory / "server.key"}, "holds no certificate")):
            with pytest.raises(Refused, match=f"fabric.xml:3: .*{cause}"):
                reload(fe.element([], **change) + '<Group Name="new"/>')
            assert ask(fe.connect(ADMIN), CLEAR_ALL).status == ask(reader).status == OK
    agent.sweep()
    assert "new" not in agent.values("group.ports")

    as_ca(fe, f"-revoke {READER}.pem")
    as_ca(fe, "-gencrl -out crl.pem")
    fe.port = free_port()
    reload(fe.element([], Crl=fe.directory / "crl.pem"))
    assert listening_ports(agent) == [fe.port]
    assert_closed(reader)
    assert_turned_away(lambda: fe.connect(READER))
    assert ask(admin, CLEAR_ALL).status == DENIED
    wait_for("the refusal in the log", lambda: logged(agent, "certificate revoked"))

    reload("")
    assert_closed(admin)
    assert listening_ports(agent) == []
    for key in ("server.key", "admin.key"):
        assert logged(agent, (fe.directory / key).read_text().splitlines()[1]) == 0


def test_bad_settings_are_named_with_their_line(site, fe, plain):
    make_expired(fe)
    openssl(fe, "pkey -in server.key -aes256 -passout pass:secret -out locked.key")
    here = fe.directory
    for element, cause in (
            (plain.element(Listen="0.0.0.0:3245"), "plain TCP is only for loopback"),
            (plain.element(Listen="[::]"), "plain TCP is only for loopback"),
            (plain.element(Listen="127.0.0.1:65536"), "from 1 to 65535"),
            (plain.element(Listen="127.0.0.1:pa"), "like 127.0.0.1:3245"),
            (plain.element(Listen="3245"), "numeric address"),
            (plain.element(Listen="0"), "numeric address"),
            (plain.element(Listen="head.example:3245"), "numeric address"),
            (plain.element(Administrator="CN=admin"), "needs <Certificate>"),
            (plain.element(Certificate="a", PrivateKey="b"), "needs <CaCertificate>"),
            ("<Fe><Listen>localhost</Listen><Listen>[::1]</Listen></Fe>", "<Listen>"),
            (fe.element(["admin"]), "like CN=admin"),
            (fe.element(Certificate="absent.pem"), f"{site.directory}/absent.pem: No such file"),
            (fe.element(PrivateKey=here / "locked.key"), "without a passphrase"),
            (fe.element(CaCertificate=here / "ca.key"), "holds no certificate"),
            (fe.element(Crl=here / "ca.pem"), "holds no revocation list"),
            (fe.element(Certificate=here / "expired.pem", PrivateKey=here / "expired.key"), "has expired")):
        done = check_configuration(site, element)
        assert done.returncode == 1 and "checked.xml:2: " in done.stderr and cause in done.stderr, done.stderr
    for address in ("localhost", "127.0.0.2:1", "[::1]:3245"):
        assert check_configuration(site, plain.element(Listen=address)).returncode == 0


def test_make_certificates_only_adds(site):
    directory = site.directory / "R&D keys"
    element = run([MAKE_CERTIFICATES, directory], {}, site.directory).stdout
    assert check_configuration(site, element).returncode == 0
    before = {file: file.read_bytes() for file in directory.iterdir()}
    run([MAKE_CERTIFICATES, directory, "admin", "later"], {}, site.directory)
    assert {file: file.read_bytes() for file in before} == before
    assert {file.name: file.stat().st_mode & 0o777 for file in directory.glob("*.key")} == {
        f"{name}.key": 0o600 for name in ("ca", "server", "admin", "later")}
    run("openssl verify -x509_strict -purpose sslclient -CAfile ca.pem later.pem".split(), {}, directory)
    as_server = "openssl verify -purpose sslserver -CAfile ca.pem later.pem"
    assert run(as_server.split(), {}, directory, check=False).returncode != 0
    for name in ("server", "../up", "a/O=b"):
        assert run([MAKE_CERTIFICATES, directory, name], {}, site.directory, check=False).returncode == 1
