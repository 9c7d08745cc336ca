// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;

/** A provider's fabric and domain. It owns all that is opened in them. */
@SuppressWarnings("restricted")
class Domain implements AutoCloseable {
    /**
     * Registered memory for one transfer at a time, and the scratch space that psm3 needs for it.
     */
    record Buffer(MemorySegment memory, MemorySegment descriptor, MemorySegment scratch) {}

    /** An endpoint or one of its contexts, with its CQ. Only one thread may poll it. */
    static final class Context {
        private static final int POLLS_PER_YIELD = 256;

        final MemorySegment endpoint;
        private final MemorySegment cq;
        // A struct fi_cq_msg_entry, or a struct fi_cq_err_entry.
        private final MemorySegment completion = structure();
        private int emptyPolls;

        Context(MemorySegment endpoint, MemorySegment cq) {
            this.endpoint = endpoint;
            this.cq = cq;
        }

        /** Returns false if the queue is empty. */
        boolean poll() {
            long result = Libfabric.readCq(cq, completion);

            if (result == -Libfabric.EAVAIL) {
                Libfabric.call(Libfabric.Operation.CQ_READERR, cq, completion, 0L);
                throw Libfabric.failure("a transfer failed", completion.get(JAVA_INT, 56));
            }
            if (result != -Libfabric.EAGAIN)
                return Libfabric.check(result, "fi_cq_read") > 0;
            // The threads may outnumber the CPUs.
            if (++emptyPolls % POLLS_PER_YIELD == 0)
                Thread.yield();
            return false;
        }

        /** The length of the message that poll() found, or 0 if it found the end of a send. */
        long receivedBytes() {
            return (completion.get(JAVA_LONG, 8) & RECV) == 0 ? 0 : completion.get(JAVA_LONG, 16);
        }
    }

    static final long RECV = 1L << 10;
    static final long SEND = 1L << 11;
    static final long ANY_PEER = -1;

    // The offsets in a struct fi_info.
    static final long CAPS = 8, MODE = 16, DEST_ADDR = 56, EP_ATTR = 88, DOMAIN_ATTR = 96,
                      FABRIC_ATTR = 104;

    private static final int VERSION = 1 << 16 | 17;
    private static final long MSG = 1L << 1, NAMED_RX_CTX = 1L << 58, CONTEXT = 1L << 59;
    private static final int THREAD_SAFE = 1, CQ_FORMAT_MSG = 2, ENABLE = 6;
    // FI_MR_LOCAL, FI_MR_VIRT_ADDR, FI_MR_ALLOCATED and FI_MR_PROV_KEY.
    private static final int MR_MODE = 1 << 2 | 1 << 4 | 1 << 5 | 1 << 6;

    final MemorySegment info;
    final MemorySegment fabric;
    /** Where libfabric puts the object that it opens. */
    final MemorySegment result = structure();
    MemorySegment domain;
    private final Deque<MemorySegment> opened = new ArrayDeque<>();

    Domain(String provider, int type, long contexts, MemorySegment node, MemorySegment service,
        long flags) {
        MemorySegment hints =
            ((MemorySegment) Libfabric.invoke(Libfabric.function("fi_dupinfo"), ADDRESS, NULL))
                .reinterpret(Long.MAX_VALUE);
        MemorySegment endpointHints = Libfabric.follow(hints, EP_ATTR);
        MemorySegment domainHints = Libfabric.follow(hints, DOMAIN_ATTR);
        // fi_freeinfo() frees the name.
        MemorySegment name = (MemorySegment) Libfabric.invoke(
            Linker.nativeLinker().defaultLookup().find("strdup").orElseThrow(), ADDRESS,
            text(provider));

        hints.set(JAVA_LONG, CAPS, MSG | (contexts > 0 ? NAMED_RX_CTX : 0));
        hints.set(JAVA_LONG, MODE, CONTEXT);
        endpointHints.set(JAVA_INT, 0, type);
        endpointHints.set(JAVA_LONG, 64, contexts); // tx_ctx_cnt
        endpointHints.set(JAVA_LONG, 72, contexts); // rx_ctx_cnt
        domainHints.set(JAVA_INT, 16, THREAD_SAFE);
        domainHints.set(JAVA_INT, 36, MR_MODE);
        Libfabric.follow(hints, FABRIC_ATTR).set(ADDRESS, 16, name);
        Libfabric.check((int) Libfabric.invoke(Libfabric.function("fi_getinfo"), JAVA_INT, VERSION,
                            node, service, flags, hints, result),
            provider);
        free(hints);
        info = Libfabric.follow(result, 0);
        Libfabric.check((int) Libfabric.invoke(Libfabric.function("fi_fabric"), JAVA_INT,
                            Libfabric.follow(info, FABRIC_ATTR), result, NULL),
            "fi_fabric");
        fabric = own();
    }

    /** Zeroed memory that is large enough for any of libfabric's attributes and entries. */
    static MemorySegment structure() { return Arena.global().allocate(256, 8); }

    static MemorySegment text(String string) { return Arena.global().allocateFrom(string); }

    static void free(MemorySegment info) {
        Libfabric.invoke(Libfabric.function("fi_freeinfo"), null, info);
    }

    static void enable(MemorySegment endpoint) {
        Libfabric.call(Libfabric.Operation.CONTROL, endpoint, ENABLE, NULL);
    }

    /** Calls an operation that opens an object into the result. */
    final MemorySegment open(Libfabric.Operation operation, Object... arguments) {
        Libfabric.call(operation, arguments);
        return own();
    }

    final MemorySegment openCq() {
        MemorySegment attributes = structure();

        attributes.set(JAVA_INT, 16, CQ_FORMAT_MSG);
        return open(Libfabric.Operation.CQ_OPEN, domain, attributes, result, NULL);
    }

    /** The memory is outside the heap, where the garbage collector would move it. */
    final Buffer allocate(long bytes) {
        MemorySegment memory = Arena.global().allocate(bytes, 8);
        long key = opened.size();
        MemorySegment region = open(Libfabric.Operation.MR_REG, domain, memory, bytes, SEND | RECV,
            0L, key, 0L, result, NULL);

        return new Buffer(memory, region.get(ADDRESS, 24), structure());
    }

    @Override
    public void close() {
        while (!opened.isEmpty())
            Libfabric.call(Libfabric.Operation.CLOSE, opened.pop());
        free(info);
    }

    private MemorySegment own() {
        opened.push(Libfabric.follow(result, 0));
        return opened.peek();
    }
}
