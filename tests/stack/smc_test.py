# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Usage: smc_test.py server|client ADDRESS, or smc_test.py add-ueid NAME

The client sends random bytes over an SMC socket, and checks the server's echo.
Debian 12 has no smc-tools, so this also does what "smcr ueid" would.
"""
import os
import socket
import struct
import sys

AF_SMC = 43
PORT = 47601
BLOCK_BYTES = 256 * 1024
BLOCKS = 16

NETLINK_GENERIC = 16
REQUEST_WITH_ACK = 5
NLMSG_ERROR = 2
GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_ID, CTRL_ATTR_FAMILY_NAME = 16, 3, 1, 2
SMC_NETLINK_ADD_UEID = 10
SMC_NLA_EID_TABLE_ENTRY = 1


def request(family, command, attribute, text):
    """Sends a generic netlink command with one string, and returns the answer's attributes."""
    value = text.encode() + b"\0"
    body = struct.pack("BBxxHH", command, 1, 4 + len(value), attribute) + value
    body += bytes(-len(body) % 4)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC) as link:
        link.send(struct.pack("IHHII", 16 + len(body), family, REQUEST_WITH_ACK, 1, 0) + body)
        answer = link.recv(65536)
    kind, status = struct.unpack_from("4xH10xi", answer)
    if kind == NLMSG_ERROR:
        if status:
            raise OSError(-status, os.strerror(-status))
        return {}
    attributes, rest = {}, answer[20:]
    while rest:
        length, kind = struct.unpack_from("HH", rest)
        attributes[kind], rest = rest[4:length], rest[(length + 3) & ~3:]
    return attributes


def add_ueid(name):
    family = request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME, "SMC_GEN_NETLINK")
    number, = struct.unpack("H", family[CTRL_ATTR_FAMILY_ID])
    request(number, SMC_NETLINK_ADD_UEID, SMC_NLA_EID_TABLE_ENTRY, name.ljust(32))


def smc_socket():
    # Python cannot make addresses for AF_SMC, which takes those of AF_INET.
    return socket.socket(socket.AF_INET, fileno=socket.socket(AF_SMC).detach())


def serve(address):
    with smc_socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((address, PORT))
        listener.listen()
        with listener.accept()[0] as peer, peer.makefile("rb") as stream:
            while block := stream.read(BLOCK_BYTES):
                peer.sendall(block)


def check_echo(address):
    with smc_socket() as peer, peer.makefile("rb") as stream:
        peer.connect((address, PORT))
        for _ in range(BLOCKS):
            block = os.urandom(BLOCK_BYTES)
            peer.sendall(block)
            if stream.read(BLOCK_BYTES) != block:
                sys.exit("the echo is wrong")
    print(f"{BLOCKS * BLOCK_BYTES} bytes came back right")


action, argument = sys.argv[1:]
{"server": serve, "client": check_echo, "add-ueid": add_ueid}[action](argument)
