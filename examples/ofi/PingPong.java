// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Sends messages back and forth over libfabric, checks them, and then times them.
 * ping_pong.cpp is the same loop in C++, and either can be the other's peer.
 */
public final class PingPong {
    private static final long SMALL = 64;
    private static final long LARGE = 1 << 20;
    private static final int SMALL_PER_LARGE = 100;
    private static final int CONTEXTS = 2;

    /** One thread's way to its peer. Each end posts its next receive before it answers. */
    private static final class Lane {
        private final Domain.Context transmitter;
        private final Domain.Context receiver;
        private final long peer;
        private final Domain.Buffer out;
        private final Domain.Buffer in;
        private final boolean isServer;
        // Both ends count the words, so no two words of a run are alike.
        private long serial;
        private boolean isSending;
        private long receivedBytes;

        Lane(Domain domain, Domain.Context transmitter, Domain.Context receiver, long peer,
            long number, boolean isServer) {
            this.transmitter = transmitter;
            this.receiver = receiver;
            this.peer = peer;
            this.isServer = isServer;
            out = domain.allocate(LARGE);
            in = domain.allocate(LARGE);
            serial = number << 56;
        }

        /** Returns the seconds that a message takes one way. The checked rounds also warm up. */
        double measure(long bytes, int rounds) {
            play(bytes, rounds, true);
            long start = System.nanoTime();
            play(bytes, rounds, false);
            return (System.nanoTime() - start) / 1e9 / rounds / 2;
        }

        private void play(long bytes, int rounds, boolean isChecked) {
            long checkedWords = isChecked ? bytes / Long.BYTES : 0;

            postReceive();
            for (int round = 1; round <= rounds; round++) {
                if (!isServer)
                    send(bytes, checkedWords);
                receive(bytes, checkedWords);
                if (round < rounds)
                    postReceive();
                if (isServer)
                    send(bytes, checkedWords);
            }
            while (isSending)
                progress(transmitter);
        }

        private void postReceive() {
            Libfabric.check(Libfabric.transfer(Libfabric.Operation.RECV, receiver.endpoint, in,
                                LARGE, Domain.ANY_PEER),
                "fi_recv");
        }

        private void send(long bytes, long checkedWords) {
            long result;

            while (isSending)
                progress(transmitter);
            for (long i = 0; i < checkedWords; i++)
                out.memory().setAtIndex(JAVA_LONG, i, ++serial);
            while ((result = Libfabric.transfer(
                        Libfabric.Operation.SEND, transmitter.endpoint, out, bytes, peer))
                == -Libfabric.EAGAIN)
                progress(transmitter);
            Libfabric.check(result, "fi_send");
            isSending = true;
        }

        private void receive(long bytes, long checkedWords) {
            while (receivedBytes == 0)
                progress(receiver);
            if (receivedBytes != bytes)
                throw new IllegalStateException("a message's length is wrong");
            receivedBytes = 0;
            for (long i = 0; i < checkedWords; i++) {
                if (in.memory().getAtIndex(JAVA_LONG, i) != ++serial)
                    throw new IllegalStateException("a message's data is wrong");
            }
        }

        private void progress(Domain.Context context) {
            if (!context.poll())
                return;
            if (context.receivedBytes() > 0)
                receivedBytes = context.receivedBytes();
            else
                isSending = false;
        }
    }

    private PingPong() {}

    private static void run(Lane lane, String name, int rounds) {
        double small = lane.measure(SMALL, rounds * SMALL_PER_LARGE);
        double large = lane.measure(LARGE, rounds);

        System.out.println(
            String.format(Locale.ROOT, "Java  %-10s %10.2f us at 64 B %10.1f MB/s at 1 MiB", name,
                small * 1e6, LARGE / large / 1e6));
    }

    private static void runConnected(Connection connection, boolean isServer, int rounds) {
        run(new Lane(connection, connection.context, connection.context, 0, 0, isServer),
            "connected", rounds);
        connection.swap(Domain.structure());
    }

    private static void runScalable(Connection connection, boolean isServer, int rounds)
        throws InterruptedException {
        try (ScalableEndpoint endpoint = new ScalableEndpoint(connection, CONTEXTS)) {
            List<Thread> threads = new ArrayList<>();

            for (int i = 0; i < CONTEXTS; i++) {
                String name = "context " + i;
                Lane lane = new Lane(endpoint, endpoint.transmitters.get(i),
                    endpoint.receivers.get(i), endpoint.peersReceiver(i), i, isServer);
                threads.add(Thread.ofPlatform().start(() -> run(lane, name, rounds)));
            }
            for (Thread thread : threads)
                thread.join();
            connection.swap(Domain.structure());
        }
    }

    public static void main(String[] words) throws InterruptedException {
        if (!String.join(" ", words)
                 .matches("(server|client) (connected|scalable) \\S+( [1-9][0-9]{0,5})?")) {
            System.err.println(
                "Usage: PingPong server|client connected|scalable SERVER_ADDRESS [ROUNDS]");
            System.exit(2);
        }
        // Otherwise a lane that fails would leave the others waiting.
        Thread.setDefaultUncaughtExceptionHandler((_, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });

        boolean isServer = words[0].equals("server");
        int rounds = words.length == 4 ? Integer.parseInt(words[3]) : 1000;
        try (Connection connection = new Connection(isServer, words[2])) {
            if (words[1].equals("connected"))
                runConnected(connection, isServer, rounds);
            else
                runScalable(connection, isServer, rounds);
        }
    }
}
