// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.MemorySegment;

/** An active endpoint. The server gets it from a passive one, which listens at the address. */
final class Connection extends Domain {
    static final long NOTE_BYTES = 256;

    private static final long SOURCE = 1L << 57;
    private static final int EP_MSG = 1, WAIT_UNSPEC = 1, CONNREQ = 1, CONNECTED = 2;

    final Context context;
    private final MemorySegment events;
    private final Buffer out;
    private final Buffer in;

    Connection(boolean isServer, String address) {
        super("verbs", EP_MSG, 0, text(address), text("47600"), isServer ? SOURCE : 0);
        MemorySegment attributes = structure();

        attributes.set(JAVA_INT, 16, WAIT_UNSPEC);
        events = open(Libfabric.Operation.EQ_OPEN, fabric, attributes, result, NULL);
        if (isServer) {
            MemorySegment request = awaitRequest();
            context = openEndpoint(request);
            free(request);
            Libfabric.call(Libfabric.Operation.ACCEPT, context.endpoint, NULL, 0L);
        } else {
            context = openEndpoint(info);
            Libfabric.call(Libfabric.Operation.CONNECT, context.endpoint,
                Libfabric.follow(info, DEST_ADDR), NULL, 0L);
        }
        awaitEvent(CONNECTED);
        out = allocate(NOTE_BYTES);
        in = allocate(NOTE_BYTES);
    }

    /** Gives the peer a note and returns the peer's, so it is also a barrier. */
    MemorySegment swap(MemorySegment note) {
        out.memory().copyFrom(note);
        post(Libfabric.Operation.RECV, in);
        post(Libfabric.Operation.SEND, out);
        for (int completed = 0; completed < 2;)
            completed += context.poll() ? 1 : 0;
        return in.memory();
    }

    private void post(Libfabric.Operation operation, Buffer buffer) {
        Libfabric.check(
            Libfabric.transfer(operation, context.endpoint, buffer, NOTE_BYTES, ANY_PEER),
            operation);
    }

    private MemorySegment awaitRequest() {
        MemorySegment listener = open(Libfabric.Operation.PASSIVE_EP, fabric, info, result, NULL);

        Libfabric.call(Libfabric.Operation.BIND, listener, events, 0L);
        Libfabric.call(Libfabric.Operation.LISTEN, listener);
        return awaitEvent(CONNREQ);
    }

    private Context openEndpoint(MemorySegment description) {
        domain = open(Libfabric.Operation.DOMAIN, fabric, description, result, NULL);
        MemorySegment cq = openCq();
        MemorySegment endpoint =
            open(Libfabric.Operation.ENDPOINT, domain, description, result, NULL);

        Libfabric.call(Libfabric.Operation.BIND, endpoint, events, 0L);
        Libfabric.call(Libfabric.Operation.BIND, endpoint, cq, SEND | RECV);
        enable(endpoint);
        return new Context(endpoint, cq);
    }

    /** Returns the event's struct fi_info. */
    private MemorySegment awaitEvent(int expected) {
        MemorySegment event = structure();
        MemorySegment entry = structure();
        int status = Libfabric.attempt(
            Libfabric.Operation.EQ_SREAD, events, event, entry, entry.byteSize(), -1, 0L);

        if (status == -Libfabric.EAVAIL) {
            Libfabric.call(Libfabric.Operation.EQ_READERR, events, entry, 0L);
            throw Libfabric.failure("cannot connect", entry.get(JAVA_INT, 24));
        }
        Libfabric.check(status, "fi_eq_sread");
        if (event.get(JAVA_INT, 0) != expected)
            throw new IllegalStateException("cannot connect: an unexpected event came");
        return Libfabric.follow(entry, 8);
    }
}
