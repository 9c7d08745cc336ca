# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Usage: frames.py FILE

Checks the lengths and the ICRC of each frame of a capture, and prints its opcode, QP, PSN and a
digest. A hello has "hello" for an opcode. This starts far sooner than tshark in an emulated guest.
"""

import struct
import sys
import zlib

ETHERNET, ERF = 1, 197
ONES = b"\xff"
# The most that headers and an ICRC add to a payload of 4096 bytes.
LONGEST_PACKET = 4096 + 48


def masked_ipv6(header):
    return bytes([header[0] | 0x0F]) + ONES * 3 + header[4:7] + ONES + header[8:40]


def split_roce(frame):
    """Returns what the ICRC covers before the BTH, and the rest."""
    ip = frame[14:]
    if frame[12:14] == b"\x08\x00":
        assert int.from_bytes(ip[2:4], "big") == len(ip), "its IPv4 length is wrong"
        masked, udp = ip[:1] + ONES + ip[2:8] + ONES + ip[9:10] + ONES * 2 + ip[12:20], ip[20:]
    else:
        assert int.from_bytes(ip[4:6], "big") == len(ip) - 40, "its IPv6 length is wrong"
        masked, udp = masked_ipv6(ip), ip[40:]
    assert int.from_bytes(udp[4:6], "big") == len(udp), "its UDP length is wrong"
    return ONES * 8 + masked + udp[:6] + ONES * 2, udp[8:]


def split_infiniband(record):
    frame = record[16:]
    assert struct.unpack_from("!8xBxH2xH", record) == (21, len(record), len(frame)), "bad ERF"
    assert int.from_bytes(frame[4:6], "big") * 4 + 2 == len(frame), "its LRH length is wrong"
    if frame[1] & 3 == 3:
        return ONES * 8 + masked_ipv6(frame[8:]), frame[48:-2]
    return bytes([frame[0] | 0xF0]) + frame[1:8], frame[8:-2]


def describe(covered, packet):
    digest = zlib.crc32(packet[:-4])
    if packet[:4] == b"WEFT":
        return f"hello 0 0 {digest}"

    assert len(packet) <= LONGEST_PACKET, "it is a whole batch"
    icrc = zlib.crc32(covered + packet[:4] + ONES + packet[5:-4])
    assert packet[-4:] == icrc.to_bytes(4, "little"), "its ICRC is wrong"
    qp, psn = (number & 0xFFFFFF for number in struct.unpack_from("!II", packet, 4))
    return f"{'hello' if qp == 1 and packet[60:64] == b'WEFT' else packet[0]} {qp} {psn} {digest}"


def main(path):
    with open(path, "rb") as file:
        magic, link_type = struct.unpack("=I16xI", file.read(24))
        assert magic == 0xA1B23C4D
        split = {ETHERNET: split_roce, ERF: split_infiniband}[link_type]
        while header := file.read(16):
            (size,) = struct.unpack("=8xI4x", header)
            frame = file.read(size)
            assert len(frame) == size, "the file ends within a frame"
            print(describe(*split(frame)))


main(sys.argv[1])
