"""The relay's cuts do what their names say; a run would pass just as well if they did nothing."""

import socket

import pytest

from harness.waiting import PATIENCE_S
from relay import Cut, Relay


@pytest.fixture
def relay():
    with Relay(round_trip_s=0) as relay:
        yield relay


@pytest.fixture
def connect(relay, stack):
    """Gives the client's and the server's end of a new connection through the relay."""
    bound, advertised = (("127.0.0.1", int(address.split(":")[1])) for address in relay.route())
    listener = stack.enter_context(socket.create_server(bound))

    def connect():
        client = stack.enter_context(socket.create_connection(advertised, PATIENCE_S))
        server = stack.enter_context(listener.accept()[0])
        server.settimeout(PATIENCE_S)
        return client, server

    return connect


def assert_silent(end):
    end.settimeout(0.2)
    with pytest.raises(TimeoutError):
        end.recv(1)
    end.settimeout(PATIENCE_S)


def test_held_bytes_arrive_after_the_cut_even_if_their_sender_has_gone(relay, connect):
    client, server = connect()
    relay.cut(Cut.HOLD)
    client.sendall(b"late")
    client.close()
    assert_silent(server)
    relay.cut(None)
    assert server.recv(5, socket.MSG_WAITALL) == b"late"


@pytest.mark.parametrize(("cut", "arrives"), [(Cut.DROP, b""), (Cut.DROP_ANSWERS, b"request")])
def test_a_dropped_connection_stays_silent_while_a_new_one_works(relay, connect, cut, arrives):
    client, server = connect()
    client.sendall(b"!")
    assert server.recv(1) == b"!"
    relay.cut(cut)
    relay.cut(None)
    server.sendall(b"answer")
    assert_silent(client)
    client.sendall(b"request")
    client.close()
    assert server.makefile("rb").read() == arrives

    client, server = connect()
    server.sendall(b"!")
    assert client.recv(1) == b"!"


def test_a_reset_reaches_both_ends(relay, connect):
    ends = connect()
    relay.cut(Cut.RESET)
    for end in ends:
        with pytest.raises(ConnectionResetError):
            end.recv(1)
