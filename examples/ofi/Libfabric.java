// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * Calls libfabric through the foreign function API, on 64-bit Linux.
 *
 * The library exports only a few functions. The rest are inline in its headers, and call through
 * the tables of function pointers that each object has. This class does the same.
 */
@SuppressWarnings("restricted")
final class Libfabric {
    /** A function, by the offset of its table in the object and its index in that table. */
    enum Operation {
        CLOSE(16, 1),
        BIND(16, 2),
        CONTROL(16, 3),
        DOMAIN(24, 1),
        PASSIVE_EP(24, 2),
        EQ_OPEN(24, 3),
        AV_OPEN(24, 1),
        CQ_OPEN(24, 2),
        ENDPOINT(24, 3),
        SCALABLE_EP(24, 4),
        MR_REG(32, 1),
        AV_INSERT(24, 1),
        EQ_READERR(24, 2),
        EQ_SREAD(24, 4),
        CQ_READ(24, 1),
        CQ_READERR(24, 3),
        TX_CONTEXT(24, 4),
        RX_CONTEXT(24, 5),
        GETNAME(32, 2),
        CONNECT(32, 4),
        LISTEN(32, 5),
        ACCEPT(32, 6),
        RECV(40, 1),
        SEND(40, 4);

        private final long table;
        private final long index;

        Operation(long table, long index) {
            this.table = table;
            this.index = index;
        }

        MemorySegment of(MemorySegment object) {
            return follow(follow(object, table), index * ADDRESS.byteSize());
        }
    }

    static final int EAGAIN = 11;
    static final int EAVAIL = 259;

    private static final Linker LINKER = Linker.nativeLinker();
    private static final SymbolLookup LIBRARY =
        SymbolLookup.libraryLookup("libfabric.so.1", Arena.global());
    // The calls of the data path have constant handles, which the JIT compiler can inline.
    private static final MethodHandle TRANSFER = LINKER.downcallHandle(
        FunctionDescriptor.of(JAVA_LONG, ADDRESS, ADDRESS, JAVA_LONG, ADDRESS, JAVA_LONG, ADDRESS));
    private static final MethodHandle CQ_READ =
        LINKER.downcallHandle(FunctionDescriptor.of(JAVA_LONG, ADDRESS, ADDRESS, JAVA_LONG));

    private Libfabric() {}

    /** Reads the pointer at an offset in a structure. What it points to has no bounds. */
    static MemorySegment follow(MemorySegment structure, long offset) {
        return structure.get(ADDRESS, offset).reinterpret(Long.MAX_VALUE);
    }

    static MemorySegment function(String name) { return LIBRARY.find(name).orElseThrow(); }

    /** Calls any function, slowly. Each argument is an Integer, a Long or a MemorySegment. */
    static Object invoke(MemorySegment function, MemoryLayout result, Object... arguments) {
        MemoryLayout[] layouts =
            Arrays.stream(arguments).map(Libfabric::layoutOf).toArray(MemoryLayout[] ::new);
        FunctionDescriptor descriptor = result == null ? FunctionDescriptor.ofVoid(layouts)
                                                       : FunctionDescriptor.of(result, layouts);
        try {
            return LINKER.downcallHandle(function, descriptor).invokeWithArguments(arguments);
        } catch (Throwable error) {
            throw new IllegalStateException(error);
        }
    }

    /** Calls an operation of the object that is the first argument, and returns its status. */
    static int attempt(Operation operation, Object... arguments) {
        return (int) invoke(operation.of((MemorySegment) arguments[0]), JAVA_INT, arguments);
    }

    static int call(Operation operation, Object... arguments) {
        return (int) check(attempt(operation, arguments), operation);
    }

    /** Calls fi_send() or fi_recv(). */
    static long transfer(
        Operation operation, MemorySegment endpoint, Domain.Buffer buffer, long bytes, long peer) {
        try {
            return (long) TRANSFER.invokeExact(operation.of(endpoint), endpoint, buffer.memory(),
                bytes, buffer.descriptor(), peer, buffer.scratch());
        } catch (Throwable error) {
            throw new IllegalStateException(error);
        }
    }

    static long readCq(MemorySegment cq, MemorySegment completion) {
        try {
            return (long) CQ_READ.invokeExact(Operation.CQ_READ.of(cq), cq, completion, 1L);
        } catch (Throwable error) {
            throw new IllegalStateException(error);
        }
    }

    static long check(long result, Object what) {
        if (result < 0)
            throw failure(what, (int) -result);
        return result;
    }

    static IllegalStateException failure(Object what, int error) {
        MemorySegment text = (MemorySegment) invoke(function("fi_strerror"), ADDRESS, error);
        return new IllegalStateException(what + ": " + text.reinterpret(256).getString(0));
    }

    private static MemoryLayout layoutOf(Object argument) {
        if (argument instanceof Integer)
            return JAVA_INT;
        return argument instanceof Long ? JAVA_LONG : ADDRESS;
    }
}
