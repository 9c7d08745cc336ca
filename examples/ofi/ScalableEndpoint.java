// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** One address with several transmit and receive contexts, each of which has its own CQ. */
final class ScalableEndpoint extends Domain {
    private static final int EP_RDM = 3;
    private static final int CONTEXT_BITS = 8;

    final List<Context> transmitters = new ArrayList<>();
    final List<Context> receivers = new ArrayList<>();
    private final long peer;

    /** The two ends learn each other's address over the connection. */
    ScalableEndpoint(Connection connection, int contexts) {
        super("psm3", EP_RDM, contexts, NULL, NULL, 0);
        MemorySegment attributes = structure();
        List<MemorySegment> cqs = new ArrayList<>();

        domain = open(Libfabric.Operation.DOMAIN, fabric, info, result, NULL);
        attributes.set(JAVA_INT, 4, CONTEXT_BITS);
        MemorySegment peers = open(Libfabric.Operation.AV_OPEN, domain, attributes, result, NULL);
        for (int i = 0; i < 2 * contexts; i++)
            cqs.add(openCq());
        MemorySegment endpoint = open(Libfabric.Operation.SCALABLE_EP, domain, info, result, NULL);
        Libfabric.call(Libfabric.Operation.BIND, endpoint, peers, 0L);
        for (int i = 0; i < contexts; i++) {
            transmitters.add(
                openContext(Libfabric.Operation.TX_CONTEXT, endpoint, i, cqs.removeLast(), SEND));
            receivers.add(
                openContext(Libfabric.Operation.RX_CONTEXT, endpoint, i, cqs.removeLast(), RECV));
        }
        enable(endpoint);

        MemorySegment name = structure();
        result.set(JAVA_LONG, 0, Connection.NOTE_BYTES);
        Libfabric.call(Libfabric.Operation.GETNAME, endpoint, name, result);
        if (Libfabric.call(
                Libfabric.Operation.AV_INSERT, peers, connection.swap(name), 1L, result, 0L, NULL)
            != 1)
            throw new IllegalStateException("the peer's address was refused");
        peer = result.get(JAVA_LONG, 0);
    }

    long peersReceiver(long index) { return index << (Long.SIZE - CONTEXT_BITS) | peer; }

    private Context openContext(Libfabric.Operation operation, MemorySegment endpoint, int index,
        MemorySegment cq, long direction) {
        MemorySegment context = open(operation, endpoint, index, NULL, result, NULL);

        Libfabric.call(Libfabric.Operation.BIND, context, cq, direction);
        enable(context);
        return new Context(context, cq);
    }
}
