# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One QP with a buffer, on pyverbs."""

import time

import pyverbs.enums as e
from pyverbs.addr import GID, AHAttr, GlobalRoute
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr

BUFFER_SIZE = 8192
QKEY = 0x1234
ACCESS = e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_WRITE


def wait_until(condition, what):
    deadline = time.monotonic() + 20
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


def gid_of(address):
    prefix = bytes(10) + b"\xff\xff" if address.version == 4 else b""
    return GID((prefix + address.packed).hex(":", 2))


class Endpoint:
    def __init__(self, device, gid_index, qp_type):
        self.gid_index = gid_index
        self.context = Context(name=device)
        self.pd = PD(self.context)
        self.cq = CQ(self.context, 64)
        self.mr = MR(self.pd, BUFFER_SIZE, ACCESS)
        self.mr.write(bytes(BUFFER_SIZE), BUFFER_SIZE)
        cap = QPCap(max_send_wr=16, max_recv_wr=16)
        self.qp = QP(self.pd, QPInitAttr(qp_type=qp_type, scq=self.cq, rcq=self.cq, cap=cap))

    def path_to(self, address):
        route = GlobalRoute(dgid=gid_of(address), sgid_index=self.gid_index)
        return AHAttr(gr=route, is_global=1, port_num=1)

    def connect(self, address, qpn, psn):
        attr = QPAttr(path_mtu=e.IBV_MTU_1024)
        attr.ah_attr = self.path_to(address)
        attr.dest_qp_num = qpn
        attr.rq_psn = psn
        attr.qp_access_flags = ACCESS
        self.qp.to_rts(attr)

    def start_datagrams(self):
        attr = QPAttr()
        attr.qkey = QKEY
        self.qp.to_rts(attr)
