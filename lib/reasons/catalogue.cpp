// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// For each reason: the sentence for one occurrence, what the code means, and what usually causes
// it.

#include "reasons.h"

namespace weft::reasons {

Words words_for(unsigned int code) {
    switch (static_cast<weft_reason>(code < WEFT_REASONS ? code : 0)) {
    case WEFT_REASON_VERB_FAILED:
        return {"{0:verb} failed: {1:errno}",
                "A verb was refused, and nothing more is known than its error number.",
                "\"Operation not supported\" means that Weft lacks a feature, which programs "
                "often probe for. \"Input/output error\" means that the device has been removed."};
    case WEFT_REASON_OVER_LIMIT:
        return {"{0:verb} asks for {1:field} {2:signed}, but it must be from {3} to {4}",
                "A verb asked for more than the device offers.",
                "ibv_query_device() gives the limits. No query gives the most inline data, so try"
                " smaller values until one is taken."};
    case WEFT_REASON_OBJECT_BUSY:
        return {"{0:verb} was refused, since other objects still use this one",
                "An object cannot be destroyed or changed while others refer to it.",
                "Destroy QPs before their CQs and SRQs, and windows before their regions. The PD "
                "goes last. Detach a QP from its multicast groups first."};
    case WEFT_REASON_NO_PORT:
        return {"{0:verb} names port {1}, but the device has only port 1",
                "A verb named a port that does not exist.",
                "Ports count from 1. An address vector has a port_num of its own, which is easily"
                " left at 0."};
    case WEFT_REASON_NO_CQ:
        return {"{0:verb} lacks a send CQ or a receive CQ",
                "A QP needs both CQs, even if it only sends or only receives.",
                "Set send_cq and recv_cq. They may be the same CQ."};
    case WEFT_REASON_BAD_TRANSITION:
        return {"it cannot go from {0:state} to {1:state}",
                "ibv_modify_qp() asked for a change of state that does not exist.",
                "A QP goes from RESET to INIT, RTR and RTS, one step at a time. One that has "
                "failed is in ERR, and must go back to RESET."};
    case WEFT_REASON_MISSING_ATTRIBUTE:
        return {"{0:state} to {1:state} lacks {2:attributes}",
                "The mask of ibv_modify_qp() lacks an attribute that this step requires.",
                "Set that attribute, and add it to the mask. The man page of ibv_modify_qp lists "
                "them for each type of QP."};
    case WEFT_REASON_EXTRA_ATTRIBUTE:
        return {"{0:state} to {1:state} does not take {2:attributes}",
                "The mask of ibv_modify_qp() has an attribute that this step, or this type of QP,"
                " does not allow.",
                "Code for RC is often reused for UC or UD, which have no timers, retries or "
                "READs."};
    case WEFT_REASON_ATTRIBUTE_RANGE:
        return {"{0:attributes} is {1}, but it must be from {2} to {3}",
                "An attribute of ibv_modify_qp() has an impossible value.",
                "Timers are codes and not times, and path_mtu is a constant such as IBV_MTU_1024 "
                "and not a number of bytes."};
    case WEFT_REASON_WRONG_CURRENT_STATE:
        return {"cur_qp_state is {0:state}, but the QP is in {1:state}",
                "ibv_modify_qp() was told a current state that is not the QP's.",
                "The QP may have failed meanwhile. Leave IBV_QP_CUR_STATE out of the mask."};
    case WEFT_REASON_STILL_DRAINING:
        return {"its attributes cannot change in SQD until its send queue has drained",
                "A QP in SQD still has requests in progress.",
                "Wait for IBV_EVENT_SQ_DRAINED, or until ibv_query_qp() shows that sq_draining is"
                " 0."};
    case WEFT_REASON_NO_GRH:
        return {"{0:verb} has an address without is_global, which RoCE requires",
                "RoCE addresses a peer by its GID, and has no LIDs.",
                "This is usually code for InfiniBand. Set is_global, grh.dgid, grh.sgid_index and"
                " grh.hop_limit. Many programs do that when given a GID index."};
    case WEFT_REASON_EMPTY_GID:
        return {"{0:verb} names GID index {1}, which is empty",
                "The source GID of an address does not exist.",
                "\"weft status\" lists the indices, and says which one to use."};
    case WEFT_REASON_MIXED_GIDS:
        return {"{0:verb} names GID index {1}, which is IPv{2}, for a peer that is IPv{3}",
                "The two GIDs of a RoCE path must have the same version of IP.",
                "Choose the same kind of GID at both ends. \"weft status\" lists them."};
    case WEFT_REASON_NO_DESTINATION:
        return {"{0:verb} has an address whose grh.dgid is zero", "An address has no destination.",
                "Exchange GIDs with the peer, along with QP numbers. A peer that has read an "
                "empty GID index sends zeros."};
    case WEFT_REASON_UNREACHABLE:
        return {"{0:verb} cannot find {2:address} on the network: {1:errno}",
                "The peer's address has no route, or does not answer ARP or neighbour discovery.",
                "Check that ping reaches it through the device's interface. \"weft doctor PEER\" "
                "looks further."};
    case WEFT_REASON_REMOTE_WRITE_ALONE:
        return {"ibv_reg_mr asks for {0:access}, which needs IBV_ACCESS_LOCAL_WRITE too",
                "A region that a peer may change must also allow local writes.",
                "Add IBV_ACCESS_LOCAL_WRITE."};
    case WEFT_REASON_BAD_MEMORY:
        return {"ibv_reg_mr cannot use {0:bytes} at {1:hex} for {2:access}",
                "Part of the range is not mapped, or is read-only although the region allows "
                "writes.",
                "Check the pointer and the length. String constants are read-only, and a GPU's "
                "memory is not the program's."};
    case WEFT_REASON_LOCKED_MEMORY:
        return {"ibv_reg_mr cannot pin {0:bytes} more, with a limit of {1:bytes} of locked memory",
                "Registered memory is pinned, and counts against RLIMIT_MEMLOCK. So do queues.",
                "Raise the limit with \"ulimit -l\", or deregister regions that are no longer "
                "used."};
    case WEFT_REASON_POSTED_TOO_EARLY:
        return {"it is in {1:state}, where its {0:queue} queue takes no requests",
                "A request was posted before the QP was ready for it.",
                "Receives can be posted from INIT on, and sends in RTS. Check the result of each "
                "ibv_modify_qp()."};
    case WEFT_REASON_QUEUE_FULL:
        return {"the {0:queue} queue is full, with {1} requests",
                "A request was posted to a full queue. This is said only once for each queue.",
                "A slot is freed only when a completion is polled. Unsignalled sends stay until a"
                " later, signalled one has been polled."};
    case WEFT_REASON_OPCODE_NOT_OFFERED:
        return {"a QP of type {1:type} cannot do a {0:request}",
                "This type of QP lacks the operation.",
                "UD has only SEND, and UC has SEND and WRITE. READs and atomics need RC."};
    case WEFT_REASON_TOO_MANY_SGES:
        return {"a {0:request} has {1:signed} buffers, but the queue takes from 0 to {2}",
                "A request has more scatter/gather entries than its queue was made for.",
                "Raise max_send_sge or max_recv_sge, or check that num_sge is set."};
    case WEFT_REASON_INLINE_TOO_LONG:
        return {"a {0:request} has at least {1:bytes} of inline data, but the QP takes {2}",
                "A request with IBV_SEND_INLINE is longer than its QP allows.",
                "Ask for more max_inline_data when creating the QP, or send from a registered "
                "buffer."};
    case WEFT_REASON_NO_ADDRESS_HANDLE:
        return {"a datagram has no address handle", "Every send on a UD QP needs a destination.",
                "Set wr.ud.ah, or call ibv_wr_set_ud_addr() for each request."};
    case WEFT_REASON_NO_SUCH_QUEUE:
        return {"it has no {0:queue} queue of its own",
                "A request was posted to a queue that this QP lacks.",
                "Use ibv_post_srq_recv() for a QP with an SRQ. An XRC QP either only sends or "
                "only receives."};
    case WEFT_REASON_BAD_POST:
        return {"a request has fields that do not fit its opcode or its QP",
                "A request was malformed, and was not posted.",
                "With ibv_wr_*(), call each setter after the request that it is for. A window of "
                "type 1 is bound by ibv_bind_mw(), and one of type 2 by a request."};
    case WEFT_REASON_MTU_ABOVE_PORT:
        return {"path_mtu is {0:bytes}, but the port's active MTU is {1:bytes}",
                "Strict mode refuses a path MTU that the port cannot carry.",
                "Use at most the smaller active_mtu of the two ports. On Ethernet of 1500 bytes, "
                "that is IBV_MTU_1024."};
    case WEFT_REASON_UNACKNOWLEDGED:
        return {
            "{0:verb} hangs, since the program has read {1} and acknowledged {2} of the "
            "object's events",
            "An object cannot be destroyed until every event that was read for it has been "
            "acknowledged. This is said after a wait of 2 s.",
            "Follow ibv_get_cq_event() with ibv_ack_cq_events(), and ibv_get_async_event() "
            "with ibv_ack_async_event()."};
    case WEFT_REASON_FLUSHED:
        return {"a request was flushed",
                "The QP is in the error state, so the request was never executed. This is a "
                "consequence, and is not reported by itself.",
                "Look at the first failed completion, in either of the QP's CQs, and at its "
                "asynchronous events. A disconnect also flushes every request."};
    case WEFT_REASON_BAD_LKEY:
        return {
            "{0:request} of {1:bytes} at {2:hex} has the lkey {3:hex}, which no region in the"
            " QP's PD has",
            "A local buffer has an unknown key.",
            "The key was never set, or its region has been deregistered or belongs to another"
            " PD. A window's key cannot be used locally."};
    case WEFT_REASON_NO_LOCAL_WRITE:
        return {
            "{0:request} of {1:bytes} at {2:hex} stores into region {3:hex}, which lacks "
            "{4:access}",
            "Receives, READs and atomics write to their local buffer.",
            "Register that region with IBV_ACCESS_LOCAL_WRITE."};
    case WEFT_REASON_LOCAL_PAST_END:
        return {"{0:request} of {1:bytes} at {2:hex} ends {4:bytes} past region {3:hex}",
                "A local buffer reaches beyond the end of its region.",
                "Check the length, and that the key is that of the region which holds this "
                "buffer."};
    case WEFT_REASON_LOCAL_BEFORE_START:
        return {"{0:request} of {1:bytes} at {2:hex} begins {4:bytes} before region {3:hex}",
                "A local buffer begins before its region.",
                "addr is an address, and not an offset into the region. Check too that the key is"
                " that of the right region."};
    case WEFT_REASON_LOCAL_UNMAPPED:
        return {
            "{0:request} of {1:bytes} at {2:hex} meets a page that is gone from region "
            "{3:hex}",
            "The key and the range are right, but the memory is not there.",
            "It was freed, unmapped or made read-only while it was registered."};
    case WEFT_REASON_BAD_MESSAGE_LENGTH:
        return {"a {0:request} cannot have {1:bytes}",
                "A request's buffers have an impossible total length.",
                "An atomic has exactly 8 bytes, and no message has more than 2 GiB."};
    case WEFT_REASON_DATAGRAM_TOO_LONG:
        return {"a datagram of {0:bytes} is longer than the port's MTU of {1}",
                "A UD message must fit in one packet.",
                "Send at most the active_mtu that ibv_query_port() gives."};
    case WEFT_REASON_BAD_ADDRESS_HANDLE:
        return {"a datagram's address handle has been destroyed, or belongs to another PD",
                "A UD send names an address handle that its QP cannot use.",
                "Keep each handle until the sends that use it have completed."};
    case WEFT_REASON_BAD_REQUEST:
        return {"a {0:request} is malformed, or this connection does not offer it",
                "A request in a queue cannot be executed.",
                "On iWARP, atomics and immediate data need a peer that runs Weft. Otherwise, "
                "something has overwritten the queue's memory."};
    case WEFT_REASON_BAD_BIND:
        return {"window {0:hex} cannot be bound to {1:bytes} at {2:hex} of region {3:hex}",
                "A memory window could not be bound.",
                "The region must have IBV_ACCESS_MW_BIND, cover the range and share the QP's PD. "
                "A window of type 2 must be invalidated before it is bound again."};
    case WEFT_REASON_BAD_INVALIDATION:
        return {"the key {0:hex} cannot be invalidated",
                "A local invalidation named the wrong kind of key.",
                "Only a window of type 2 in the QP's PD can be invalidated, by the key that it "
                "has now."};
    case WEFT_REASON_RECEIVE_TOO_SHORT:
        return {"a message of at least {0:bytes} does not fit a receive of {1:bytes}",
                "The oldest posted receive is shorter than the SEND that arrived.",
                "Receives are used in order, whatever their size. Post them as long as the "
                "longest message."};
    case WEFT_REASON_PEER_DENIED_ACCESS:
        return {"QP {4:hex} denies a {0:request} of {1:bytes} at {2:hex} with the rkey {3:hex}",
                "The peer has refused the key, the range or the right.",
                "The peer's own explanation gives the cause. Check the byte order of the address "
                "and the key as they were exchanged."};
    case WEFT_REASON_PEER_REFUSED:
        return {"QP {2:hex} refuses a {0:request} of {1:bytes} as invalid",
                "The peer cannot execute the request.",
                "The peer's own explanation gives the cause. Usually its receive is too short, "
                "its qp_access_flags lack the right, or the two path MTUs differ."};
    case WEFT_REASON_PEER_FAILED:
        return {"QP {2:hex} has failed while it took a {0:request} of {1:bytes}",
                "The peer met an error of its own.",
                "The peer's own explanation gives the cause. Usually its receive has a bad lkey, "
                "or its CQ has overflowed."};
    case WEFT_REASON_BAD_RESPONSE:
        return {
            "the response to a {0:request} of {1:bytes} does not fit it, with a path MTU of "
            "{2}",
            "The peer's response has the wrong kind or length.",
            "The two QPs probably have different path MTUs."};
    case WEFT_REASON_NO_ANSWER:
        return {
            "QP {1:hex} has not answered a {0:request} with PSN {2}, in {3} retries over "
            "{4:ms}",
            "The peer is silent.",
            "Its QP may not be in RTR yet, may have failed or may be gone. The QP number or "
            "the GID may be wrong at either end, or a firewall may drop the packets. The "
            "peer's own explanation says whether they arrive."};
    case WEFT_REASON_PEER_EXPECTS_PSN:
        return {"QP {0:hex} expects PSN {1}, but this QP is sending {2}",
                "The peer answers, but the two ends disagree on the packet sequence number.",
                "One end's sq_psn must be the other's rq_psn. After a reset, connect both ends "
                "anew."};
    case WEFT_REASON_BLACK_HOLE:
        return {
            "QP {0:hex} answers, but the packet with PSN {1} never reaches it, with a path "
            "MTU of {2}",
            "Small packets get through, and a large one does not.",
            "A link on the way has a smaller MTU. Lower the path MTU, or the interface's."};
    case WEFT_REASON_PEER_NOT_READY:
        return {"QP {1:hex} has no receive posted for a {0:request}, after {2} retries",
                "The peer had no receive posted, and rnr_retry was used up.",
                "Post receives before the peer may send. An rnr_retry of 7 waits for ever."};
    case WEFT_REASON_CONNECTION_LOST:
        return {"the TCP connection was reset, timed out, or closed in the middle of a message",
                "An iWARP connection has ended without a disconnect.",
                "The peer's program has probably died, or the network is down."};
    case WEFT_REASON_BAD_RKEY:
        return {
            "the peer's {0:request} of {1:bytes} at {2:hex} has the rkey {3:hex}, which no "
            "region in the QP's PD has",
            "The peer named an unknown key.",
            "The key was garbled as it was exchanged, or its region has been deregistered or "
            "belongs to another PD. A window may be unbound, or bound to another QP."};
    case WEFT_REASON_NO_REMOTE_RIGHT:
        return {
            "the peer's {0:request} of {1:bytes} at {2:hex} is for region {3:hex}, which "
            "lacks {4:access}",
            "The region does not allow what the peer asked for.",
            "Add that right when registering the region."};
    case WEFT_REASON_REMOTE_PAST_END:
        return {
            "the peer's {0:request} of {1:bytes} at {2:hex} ends {4:bytes} past region "
            "{3:hex}",
            "The peer's range reaches beyond the end of the region.",
            "Check the peer's offset and length, and the byte order of the address as it was "
            "exchanged."};
    case WEFT_REASON_REMOTE_BEFORE_START:
        return {
            "the peer's {0:request} of {1:bytes} at {2:hex} begins {4:bytes} before region "
            "{3:hex}",
            "The peer's range begins before the region.",
            "remote_addr is an address in this program, and not an offset into the region."};
    case WEFT_REASON_REMOTE_UNMAPPED:
        return {
            "the peer's {0:request} of {1:bytes} at {2:hex} meets a page that is gone from "
            "region {3:hex}",
            "The key and the range are right, but the memory is not there.",
            "It was freed, unmapped or made read-only while it was registered."};
    case WEFT_REASON_QP_LACKS_RIGHT:
        return {"the peer's {0:request} needs {1:access} in this QP's qp_access_flags",
                "A remote right is needed on the QP as well as on the region.",
                "Set qp_access_flags in the step from RESET to INIT."};
    case WEFT_REASON_NO_RESPONDER_DEPTH:
        return {"the peer has sent a READ or an atomic, but this QP's max_dest_rd_atomic is 0",
                "The QP has no resources for answering READs and atomics.",
                "Set max_dest_rd_atomic, or with rdma_cm responder_resources, to at least 1."};
    case WEFT_REASON_MISALIGNED:
        return {"the peer's {0:request} at {1:hex} is not aligned to 8 bytes",
                "The target of an atomic operation is misaligned.", "Align the word to 8 bytes."};
    case WEFT_REASON_BAD_PACKET_LENGTH:
        return {"a packet of {0:bytes} does not fit its message, with a path MTU of {1}",
                "A packet is too long or too short.",
                "The two QPs probably have different path MTUs."};
    case WEFT_REASON_BAD_OPCODE:
        return {"the peer has sent the opcode {0:hex}, which is reserved or out of place",
                "A packet does not continue the message in progress, or asks for something that "
                "Weft lacks.",
                "The peer may have been reset in the middle of a message."};
    case WEFT_REASON_BAD_SRQ:
        return {"the peer names the SRQ {0:hex}, which is not in this QP's XRC domain",
                "An XRC request named an unknown SRQ.",
                "Send the number that ibv_get_srq_num() gives, and open the same domain for the "
                "SRQ and the QP."};
    case WEFT_REASON_CANNOT_INVALIDATE:
        return {"the peer's SEND cannot invalidate the key {0:hex}",
                "A SEND with invalidate named the wrong kind of key.",
                "A peer can invalidate only a window of type 2 that is bound to this QP."};
    case WEFT_REASON_NOT_READY:
        return {"no receive is posted for the peer's message with PSN {0}, so the peer must wait",
                "The QP has answered \"receiver not ready\". Nothing is lost unless the peer's "
                "rnr_retry runs out.",
                "Post a new receive for each one that completes. A WRITE with immediate data uses"
                " one up too."};
    case WEFT_REASON_BAD_FRAME:
        return {"the peer's frame is refused, with the Terminate code {0:hex}",
                "An iWARP frame was damaged, or broke the protocol's rules.",
                "RFC 5040, section 4.8, lists the codes."};
    case WEFT_REASON_WRONG_STATE:
        return {"it drops packets, since it is in {0:state}",
                "A packet came for a QP that cannot take it. That is normal just after a "
                "disconnect.",
                "A QP receives from RTR on. Bring both ends that far before either sends."};
    case WEFT_REASON_WRONG_PSN:
        return {"it expects PSN {0} and is getting {1}",
                "A packet is out of sequence. That is normal for a moment after a loss.",
                "If it goes on, this end's rq_psn is not the peer's sq_psn."};
    case WEFT_REASON_DUPLICATE:
        return {"the packet with PSN {0} has come twice",
                "The peer has sent a packet again, and it was ignored.",
                "This is harmless. An ACK was lost or late."};
    case WEFT_REASON_WRONG_QKEY:
        return {"it drops a datagram with the Q_Key {0:hex}, since its own is {1:hex}",
                "A datagram's Q_Key must be that of the QP that receives it.",
                "Set the sender's wr.ud.remote_qkey to the receiver's qkey."};
    case WEFT_REASON_WRONG_PKEY:
        return {"it drops a packet with the P_Key {0:hex}, since its own is {1:hex}",
                "The two ends are in different partitions, or both are limited members.",
                "Check each QP's pkey_index, and the subnet manager's partitions."};
    case WEFT_REASON_WRONG_SERVICE:
        return {"it drops a packet for {0:service}, since it is {1:service}",
                "The two QPs have different types.",
                "Check the types, and that the peer has the right QP number."};
    case WEFT_REASON_NO_RECEIVE:
        return {"a message is lost, since no receive is posted",
                "UD and UC drop a message that finds no receive. iWARP waits for one, but not for"
                " ever.",
                "Post receives before the peer may send, and keep enough posted."};
    case WEFT_REASON_MESSAGE_TOO_LONG:
        return {
            "a message is lost, since it needs at least {0:bytes}, with {2} for a GRH, and "
            "the receive has {1}",
            "UD and UC drop a message that is longer than the oldest receive.",
            "A UD receive needs 40 bytes more than its message, for the GRH."};
    case WEFT_REASON_WRONG_SENDER:
        return {"it drops packets from {0:address}, since its peer is {2:address}",
                "A connected QP takes packets only from its peer's GID to its own.",
                "Each end's grh.dgid must be the GID at the other end's grh.sgid_index."};
    case WEFT_REASON_WRONG_LID:
        return {"it drops packets from LID {0}, since its peer has LID {1}",
                "A connected QP takes packets only from its peer's LID.",
                "Each end's dlid must be the other port's LID. A subnet manager can change LIDs "
                "when it restarts."};
    case WEFT_REASON_UNKNOWN_QP:
        return {"packets are dropped, since there is no QP {0:hex}",
                "A packet came for a QP that does not exist. That is normal just after one is "
                "destroyed.",
                "If it goes on, the sender has the wrong QP number, or the program that had the "
                "QP has ended."};
    case WEFT_REASON_WRONG_ADDRESS:
        return {"packets are dropped, since they are not for an address of this device",
                "A packet's destination is not one of the device's GIDs or LIDs.",
                "Check the address that the peer was given. \"weft status\" lists this device's."};
    case WEFT_REASON_WRONG_INTERFACE:
        return {"packets are dropped, since they arrive on an interface that lacks their address",
                "A device hears only its own interface.",
                "Fix the routes, or set arp_ignore=1 and arp_announce=2. The setting "
                "any_interface turns the check off."};
    case WEFT_REASON_MALFORMED:
        return {"packets are dropped, since they cannot be parsed",
                "Something that is not a valid packet has come to the device's UDP port.",
                "Another program may be sending to that port."};
    case WEFT_REASON_BAD_ICRC:
        return {"packets are dropped, since their ICRC is wrong",
                "A packet was changed on its way.",
                "NAT does that to every packet, since the ICRC covers the IP addresses. Use a "
                "tunnel, or iWARP."};
    case WEFT_REASON_OVERRUN:
        return {"packets are dropped, since too many are waiting or memory is short",
                "The receiver cannot keep up. RC sends such packets again.",
                "Give the receiver more CPU time, or send less at once."};
    case WEFT_REASON_BAD_HELLO:
        return {"a hello is dropped, since it is malformed or is not from the QP's peer",
                "Two Weft ends greet each other before they use any extension.",
                "If it goes on, the two QPs do not name each other."};
    case WEFT_REASON_NON_MEMBER:
        return {"packets are dropped, since they do not come from a member of the fabric",
                "An InfiniBand packet has the wrong source or token.",
                "This is normal for a moment after a fabric has changed. Otherwise, check that "
                "both hosts have joined the same switch."};
    case WEFT_REASON_PORT_INACTIVE:
        return {"packets are dropped, since the port is not active",
                "An InfiniBand port carries data only once a subnet manager has activated it.",
                "Start OpenSM, and wait until ibstat shows that the port is Active."};
    case WEFT_REASON_NO_ROUTE:
        return {"packets cannot be sent, since there is no route through the device's interface",
                "The peer's address cannot be reached from the QP's GID.",
                "Check the routes and the GID index. To reach another host, \"weft run\" needs "
                "--interface."};
    case WEFT_REASON_TOO_BIG:
        return {"packets cannot be sent, since they exceed the route's MTU",
                "The QP's path MTU is more than the network carries.",
                "Use at most the smaller active_mtu of the two ports."};
    case WEFT_REASON_DROPPED_BY_HOST:
        return {"packets are dropped on their way out of this host",
                "A queue discipline, a firewall or a dead link has refused a packet. RC sends it "
                "again.",
                "If it goes on, look at \"tc -s qdisc\" and at the firewall's rules for output."};
    case WEFT_REASON_CQ_OVERFLOW:
        return {"a completion is lost, since its CQ has overflowed",
                "A CQ was full. It is now unusable, and each QP that completes to it fails.",
                "Make the CQ as large as all the queues that complete to it together, or poll it "
                "more often."};
    case WEFT_REASON_CORRUPT_QUEUE:
        return {"a queue's shared memory has been overwritten",
                "The index of a work queue is impossible.",
                "The program has written through a stray pointer, or has posted from two threads "
                "to a QP in a thread domain."};
    case WEFT_REASON_TERMINATED:
        return {"the peer has ended the connection, with the Terminate code {0:hex}",
                "An iWARP peer has refused a request, or has failed. A SEND or a WRITE completes "
                "before that is known.",
                "The peer's own explanation gives the cause. RFC 5040, section 4.8, lists the "
                "codes."};
    case WEFT_REASON_PORT_DOWN:
        return {"the port has gone down", "The device can neither send nor receive.",
                "Its interface is down or has too small an MTU, or it has lost its InfiniBand "
                "switch. RC QPs go on if the port is back before their retries run "
                "out."};
    case WEFT_REASON_BUFFER_CHANGED:
        return {
            "the buffer of a {0:request} of {1:bytes} at {2:hex}, with wr_id {3}, has changed "
            "before its completion",
            "A card may read a send buffer at any time until the request completes, and more "
            "than once.",
            "Poll the request's completion, or a later one of its queue, before reusing the "
            "buffer. Or post it with IBV_SEND_INLINE. If an earlier READ fills the buffer, "
            "post it with IBV_SEND_FENCE."};
    case WEFT_REASON_DEREGISTERED_IN_USE:
        return {
            "region {3:hex} is deregistered, but a {0:request} of {1:bytes} at {2:hex} still "
            "uses it",
            "A region must last until every request that names it has completed.",
            "Poll for those completions first. To give up on the requests, destroy their QP or "
            "move it to ERR."};
    case WEFT_REASON_UNMAPPED_IN_USE:
        return {
            "memory of region {3:hex} is unmapped, but a {0:request} of {1:bytes} at {2:hex} "
            "still uses it",
            "Registered memory was freed or unmapped. A card would go on using the old pages, "
            "which the program can no longer see.",
            "Wait for the completions, then deregister the region, and free its memory last."};
    case WEFT_REASON_NEVER_SIGNALS:
        return {"the send queue is full for ever, since none of its {0} requests is signalled",
                "The slots of unsignalled requests are freed only when a later request's "
                "completion is polled.",
                "Set IBV_SEND_SIGNALED at least once in every max_send_wr requests, and poll for "
                "that completion."};
    case WEFT_REASON_CQ_TOO_SMALL:
        return {"its {0:queue} CQ has {1} entries, but {2} completions are in it or still to come",
                "A CQ would overflow if its QPs' outstanding work completed before the next poll.",
                "Make the CQ as large as all the queues that complete to it together. An error "
                "completes every posted receive at once."};
    case WEFT_REASON_INJECTED_LOSS:
        return {"an injected fault loses the packet with PSN {0}, by seed {1}",
                "The fault \"lose\" has struck an arriving packet.",
                "Give the same --seed to repeat its choices. \"weft fault NAME clear\" ends all "
                "faults."};
    case WEFT_REASON_INJECTED_DAMAGE:
        return {"an injected fault damages the packet with PSN {0}, by seed {1}",
                "The fault \"damage\" has struck an arriving packet.",
                "Give the same --seed to repeat its choices. \"weft fault NAME clear\" ends all "
                "faults."};
    case WEFT_REASON_INJECTED_CORRUPTION:
        return {"an injected fault flips a bit of the data in the packet with PSN {0}, by seed {1}",
                "The fault \"corrupt\" has struck an arriving packet.",
                "Give the same --seed to repeat its choices. \"weft fault NAME clear\" ends all "
                "faults."};
    case WEFT_REASON_INJECTED_DUPLICATE:
        return {"an injected fault repeats the packet with PSN {0}, by seed {1}",
                "The fault \"duplicate\" has struck an arriving packet.",
                "Give the same --seed to repeat its choices. \"weft fault NAME clear\" ends all "
                "faults."};
    case WEFT_REASON_INJECTED_REORDERING:
        return {"an injected fault holds back the packet with PSN {0}, by seed {1}",
                "The fault \"reorder\" has struck an arriving packet.",
                "Give the same --seed to repeat its choices. \"weft fault NAME clear\" ends all "
                "faults."};
    case WEFT_REASON_INJECTED_DELAY:
        return {"an injected fault delays the packet with PSN {0} by {2:us}",
                "The fault \"delay\" holds each arriving packet.",
                "A delay that is longer than all of a QP's retries fails it. \"weft fault NAME "
                "clear\" ends all faults."};
    case WEFT_REASON_INJECTED_CUT:
        return {"a packet is dropped, since an injected fault has cut its way",
                R"(The fault "cut" or "port=down" lets nothing through, in either direction.)",
                "\"restore\" and \"port=up\" undo them. RC QPs go on if that comes before their "
                "retries run out."};
    case WEFT_REASON_INJECTED_PORT_DOWN:
        return {"an injected fault has taken the port down", "The fault \"port=down\" is in force.",
                "\"port=up\" undoes it."};
    case WEFT_REASON_INJECTED_STATUS:
        return {"an injected fault fails the {0:request} with wr_id {1:hex}, as {2:status}",
                "The fault \"request\" has failed a request, of which nothing was sent.",
                "The QP has failed as it would for the real cause. \"weft fault NAME clear\" ends "
                "all faults."};
    case WEFT_REASON_INJECTED_VERB:
        return {"an injected fault fails {0:verb}: {1:errno}",
                "The fault \"verb\" has failed a call, which had no effect.",
                "\"weft fault NAME clear\" ends all faults."};
    case WEFT_REASON_INJECTED_EVENT:
        return {"an injected fault raises {0:event}",
                "The fault \"event\" has raised an asynchronous event.",
                "An event that reports an error leaves its QP, CQ or SRQ broken, as the real cause "
                "would."};
    case WEFT_REASON_INJECTED_REMOVAL:
        return {"an injected fault has removed the device",
                "The fault \"remove\" has taken the device from this process.",
                "Every verb now fails with EIO."};
    case WEFT_REASON_NONE:
    case WEFT_REASONS:
        break;
    }
    return {};
}

}  // namespace weft::reasons
