"""The protocol and the order of work, with raw bytes over TLS."""

import json
import os
import socket
import sys
from contextlib import ExitStack, contextmanager, suppress
from http.client import parse_headers
from pathlib import Path

import pytest

from harness import wait_until
from harness.certificates import write_certificates
from harness.server import Server

POST = b"POST /mutate HTTP/1.1\r\nHost: a\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"


class Client:
    def __init__(self, server):
        raw = socket.create_connection(("127.0.0.1", server.port), timeout=60)
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = server.context.wrap_socket(raw, server_hostname="localhost")
        self.file, self.send = self.socket.makefile("rb"), self.socket.sendall

    def get(self, *targets):
        self.send(b"".join(f"GET {t} HTTP/1.1\r\nHost: a\r\n\r\n".encode() for t in targets))

    def answer(self):
        status = int(self.file.readline().split()[1])
        return status, self.file.read(int(parse_headers(self.file).get("Content-Length", 0)))

    def is_closed(self):
        with suppress(ConnectionError):
            return self.file.read(1) == b""
        return True

    def close(self):
        self.file.close()
        self.socket.close()


def gated_server(folder, idle_seconds=120, body_seconds=60):
    files = write_certificates(folder / "tls")
    arguments = [files.certificate, files.key, idle_seconds, body_seconds]
    script = Path(__file__).with_name("gated_server.py")
    return Server(folder, arguments, ca=files.ca, command=(sys.executable, script))


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    with gated_server(tmp_path_factory.mktemp("gated")) as running:
        yield running


@pytest.fixture
def connect(gated):
    def client(server=gated):
        made = Client(server)
        stack.callback(made.close)
        # An answer shows that the server has finished the handshake too.
        made.get("/readyz")
        made.answer()
        return made

    with ExitStack() as stack:
        yield client


def done(server):
    return json.loads(server.request("GET", "/healthz")[1])


def gate(server, name):
    os.mkfifo(server.log_file.with_name(name))
    return f"/validate?{name}"


@contextmanager
def held_at(server, name):
    with server.log_file.with_name(name).open("w"):
        yield


def test_a_chunked_body_may_arrive_a_byte_at_a_time(connect):
    client = connect()
    for byte in CHUNKED + b"2;x=y\r\nab\r\n1\r\nc\r\n0\r\nTrailer: t\r\n\r\n":
        client.send(bytes([byte]))
    assert client.answer() == (200, b":abc")


def test_continue_comes_after_earlier_answers_and_before_the_body(connect):
    client = connect()
    first = b"GET /validate?first HTTP/1.1\r\n\r\n"
    client.send(first + POST + b"Expect: 100-continue\r\nContent-Length: 2\r\n\r\n")
    assert [client.answer(), client.answer()] == [(200, b"first:"), (100, b"")]
    client.send(b"ab")
    assert client.answer() == (200, b":ab")


def test_pipelined_answers_keep_their_order_up_to_a_refusal(connect):
    client = connect()
    client.get(*(f"/{('validate', 'mutate', 'mutate')[n % 3]}?{n}" for n in range(300)))
    client.send(b"nonsense\r\n\r\n")
    assert [client.answer()[1] for _ in range(300)] == [b"%d:" % n for n in range(300)]
    assert client.answer()[0] == 400


REFUSED = {
    "two lengths": (POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400),
    "length and chunks": (POST + b"Content-Length: 5\r\n" + CHUNKED[len(POST) :], 400),
    "negative length": (POST + b"Content-Length: -1\r\n\r\n", 400),
    "bad chunk": (CHUNKED + b"z\r\n", 400),
    "folded header": (POST + b"A: b\r\n c\r\n\r\n", 400),
    "upgrade": (POST + b"Connection: upgrade\r\nUpgrade: h2c\r\n\r\n", 400),
    "coding": (POST + b"Transfer-Encoding: gzip, chunked\r\n\r\n", 501),
    "expectation": (POST + b"Expect: more\r\n\r\n", 417),
    "expects too much": (POST + b"Expect: 100-continue\r\nContent-Length: 9999999\r\n\r\n", 413),
    "long line": (b"GET /" + b"a" * 4094, 414),
    "long header": (POST + b"A: " + b"a" * 8190 + b"\r\n\r\n", 431),
    "endless header": (POST + b"A: " + b"a" * 2**20, 431),
    "many headers": (POST + b"A: a\r\n" * 100 + b"\r\n", 431),
    "many trailers": (CHUNKED + b"0\r\n" + b"A: a\r\n" * 101 + b"\r\n", 431),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_request_is_refused_and_ends_the_connection(connect, case):
    client, (data, status) = connect(), REFUSED[case]
    client.send(data)
    assert client.answer()[0] == status
    assert client.is_closed()


def test_slow_and_idle_clients_are_let_go(connect, tmp_path):
    with gated_server(tmp_path, idle_seconds=2, body_seconds=1) as server:
        idle, in_head = connect(server), connect(server)
        in_head.send(POST)
        in_body = connect(server)
        in_body.send(POST + b"Content-Length: 2\r\n\r\na")
        assert in_body.answer()[0] == 408
        assert all(client.is_closed() for client in (idle, in_head, in_body))


def test_a_client_that_does_not_read_stops_its_own_work(gated, connect):
    client, other = connect(), connect()
    client.get(*["/mutate?large"] * 100)
    # Each of these takes a turn of the loop, as each large answer would.
    for _ in range(200):
        other.get("/readyz")
        other.answer()
    assert done(gated).count("large") < 50
    assert {len(client.answer()[1]) for _ in range(100)} == {2**20}


def test_injection_and_probes_overtake_queued_validations(gated, connect):
    first, second, mutate, probe, gone, *waiting = (connect() for _ in range(10))
    first.get(gate(gated, "gate1"))
    with held_at(gated, "gate1"):
        second.get(gate(gated, "gate2"))
        for client in waiting:
            client.get("/validate?costly")
        gone.get("/validate?gone")
    with held_at(gated, "gate2"):
        mutate.get("/mutate?mutate")
        probe.get("/readyz?probe")
        gone.close()
    assert {client.answer()[0] for client in (mutate, probe, *waiting)} == {200}
    order = done(gated)
    after = order[order.index("gate2") + 1 :]
    assert (set(after[:2]), after[2:]) == ({"mutate", "probe"}, ["costly"] * 5)


def test_a_stream_of_injections_does_not_starve_validation(gated, connect):
    first, busy, patient = connect(), connect(), connect()
    first.get(gate(gated, "gate3"))
    with held_at(gated, "gate3"):
        busy.get(*["/mutate?stream"] * 200)
        patient.get("/validate?patient")
    assert patient.answer() == (200, b"patient:")
    order = done(gated)
    assert order[: order.index("patient")].count("stream") < 10


def test_the_lag_counts_a_backlog_that_the_loop_itself_does_not_feel(gated, connect):
    def late(queue):
        name = "podfit_event_loop_lag_seconds_bucket"
        return gated.metric(name, queue=queue, le="+Inf") - gated.metric(
            name, queue=queue, le="0.025"
        )

    before, clients = late("validations"), [connect() for _ in range(30)]
    for client in clients:
        client.get(*["/validate?costly-lag"] * 10)
    wait_until(lambda: late("validations") > before)
    assert gated.metric("podfit_event_loop_lag_seconds_count", queue="sockets")
