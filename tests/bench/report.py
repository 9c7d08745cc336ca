#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Usage: report.py SAMPLES MEDIANS

Prints the median of each row's samples, then each target beside the ratio that
it is about. Writes the medians as a table for the plot.
"""
import collections
import fnmatch
import operator
import statistics
import sys

PEERS = ("weft", "rxe", "siw", "tcp", "ucx")
RELATIONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
LIST_LENGTH = 32


def own(row):
    return "", lambda median: median[row, "weft"]


def to_peer(row, peer):
    return f"/ {peer}", lambda median: median[row, "weft"] / median[row, peer]


def to_better_tcp(row):
    return "/ better tcp", lambda median: (
        median[row, "weft"] / max(median[row, "tcp"], median["write-64k-unpinned", "tcp"]))


def to_row(row, other):
    return f"/ {other}", lambda median: median[row, "weft"] / median[other, "weft"]


def further_request(row, lone_row):
    """A list costs as much as one lone request, and so much more for each further one."""
    def ratio(median):
        lone, whole = 1 / median[lone_row, "weft"], LIST_LENGTH / median[row, "weft"]
        return (whole - lone) / (LIST_LENGTH - 1) / lone
    return "further / lone request", ratio


# The row, how to work out the figure and from what, and the bound.
TARGETS = [
    ("host-send-64-latency", to_peer, "ucx", "<=", 3),
    ("host-send-64-latency", to_peer, "tcp", "<=", 0.1),
    ("host-write-64-latency", to_peer, "tcp", "<=", 1),
    ("host-read-8-latency", to_peer, "tcp", "<=", 1),
    ("host-atomic-latency", to_peer, "tcp", "<=", 1),
    ("host-*-1m", to_peer, "tcp", ">=", 2.5),
    ("host-*-1m", to_peer, "ucx", ">=", 1.25),
    ("host-write-64-rate", own, ">=", 5000),
    ("host-osu-latency/*", to_peer, "tcp", "<", 1),
    ("host-osu-bandwidth/*", to_peer, "tcp", ">", 1),
    ("host-osu-allreduce/*", to_peer, "tcp", "<", 1),
    ("udp-1500-write-64k", to_peer, "tcp", ">=", 0.7),
    ("udp-9000-write-64k", to_peer, "tcp", ">=", 1),
    ("udp-*-send-64-latency", to_peer, "tcp", "<=", 1.25),
    ("write-64k", to_peer, "rxe", ">=", 10),
    ("write-64k", to_better_tcp, ">=", 1.25),
    ("write-64k-depth-32", to_peer, "rxe", ">=", 10),
    ("write-64k-depth-32", to_better_tcp, ">=", 1.25),
    ("send-64k", to_peer, "rxe", ">=", 6),
    ("send-64k", to_peer, "tcp", ">=", 1),
    ("read-64k", to_peer, "rxe", ">=", 8),
    ("read-64k", to_better_tcp, ">=", 1.25),
    ("read-64k-depth-32", to_peer, "rxe", ">=", 8),
    ("read-64k-depth-32", to_better_tcp, ">=", 1.25),
    ("send-64-latency", to_peer, "rxe", "<=", 1 / 3),
    ("send-64-latency", to_peer, "siw", "<", 1),
    ("send-64-latency", to_peer, "tcp", "<", 1),
    ("read-8-latency", to_peer, "rxe", "<=", 0.5),
    ("write-64-rate", to_peer, "rxe", ">=", 12),
    ("write-64-rate", further_request, "write-64-lone-rate", "<=", 1 / 6),
    ("write-64k-ib", to_row, "write-64k-roce", ">=", 0.9),
    ("send-64k-ib", to_row, "send-64k-roce", ">=", 0.9),
    ("read-64k-ib", to_row, "read-64k-roce", ">=", 0.9),
    ("iwarp-*-64k", to_peer, "siw", ">=", 1.5),
    ("iwarp-*-64k", to_peer, "tcp", ">=", 0.8),
    ("iwarp-send-64-latency", to_peer, "siw", "<=", 1),
    ("offloads-off", to_peer, "rxe", ">=", 3),
    ("netem-loss", to_row, "netem-clean", ">=", 0.7),
    ("netem-loss/packets", to_row, "netem-clean/packets", "<=", 1.05),
    ("netem-reorder", to_row, "netem-clean", ">=", 0.7),
    ("netem-reorder/packets", to_row, "netem-clean/packets", "<=", 1.05),
    ("path-80ms", to_row, "path-80ms-patient", ">=", 0.8),
    ("path-jitter-one-port", to_row, "path-jitter", ">=", 0.8),
    ("path-40ms-*", to_peer, "tcp", ">=", 1),
    ("path-100ms-*", to_peer, "tcp", ">=", 1),
    ("crowd-*[de]", own, ">=", 85),
    ("crowd-*/lost", own, "<", 5),
    ("one-device-1m", to_peer, "tcp", ">=", 2),
    ("qps-1000", to_row, "qps-1", ">=", 0.8),
    ("qps-1000/least-share", own, ">=", 50),
    ("beside-stopped", to_row, "write-64k", ">=", 0.8),
    ("four-senders", own, ">=", 80),
    ("four-senders/least-share", own, ">=", 50),
    ("beside-tcp", own, ">=", 25),
    ("beside-tcp/tcp", own, ">=", 25),
    ("osu-latency/*", to_peer, "rxe", "<", 1),
    ("osu-bandwidth/*", to_peer, "rxe", ">", 1),
    ("idle-qp", own, "<=", 4),
    ("counted-message", to_peer, "tcp", "<=", 1),
    ("virtio-write-64k", to_peer, "tcp", ">=", 1),
    ("virtio-send-64-latency", to_peer, "tcp", "<=", 1.2),
]


def read_samples(path):
    runs, units, failed = collections.defaultdict(list), {}, collections.Counter()
    with open(path) as lines:
        for row, peer, value, unit in (line.split() for line in lines):
            if value == "failed":
                failed[row, peer] += 1
            else:
                runs[row, peer].append(float(value))
                units[row] = unit
    return runs, units, failed


def worked_out(function, median):
    """None if a row was not selected, or a divisor was zero."""
    try:
        return function(median)
    except (KeyError, ZeroDivisionError):
        return None


def cell(value):
    return f"{'-':>9}" if value is None else f"{value:9.{1 if value >= 10 else 2}f}"


def spread(values):
    if not values:
        return ""
    return f" {len(values)}: {cell(min(values)).strip()} to {cell(max(values)).strip()}"


def print_figures(runs, units, median):
    rivals = [peer for peer in PEERS[1:] if any(peer == sampled for _, sampled in runs)]
    headings = ("weft", *rivals, *(f"/ {peer}" for peer in rivals))
    print(f"{'row':28}{'unit':6}" + "".join(f"{word:>9}" for word in headings) + "  Weft's runs")
    for row, unit in units.items():
        values = [median.get((row, peer)) for peer in ("weft", *rivals)]
        values += [worked_out(to_peer(row, peer)[1], median) for peer in rivals]
        print(f"{row:28}{unit:6}" + "".join(map(cell, values)), spread(runs.get((row, "weft"))))


def target_lines(units, median):
    for pattern, kind, *sources, relation, bound in TARGETS:
        for row in fnmatch.filter(units, pattern):
            label, function = kind(row, *sources)
            value = worked_out(function, median)
            if value is not None:
                verdict = "met" if RELATIONS[relation](value, bound) else "MISSED"
                yield (f"{row:28}{label or units[row]:24}{value:9.3f}  "
                       f"{relation:2} {bound:<6.3g} {verdict}")


def write_medians(path, units, median):
    with open(path, "w") as table:
        for row in units:
            print(row, *(median.get((row, peer), "NaN") for peer in PEERS), sep="\t", file=table)


def main(samples_path, medians_path):
    runs, units, failed = read_samples(samples_path)
    median = {key: statistics.median(values) for key, values in runs.items()}

    write_medians(medians_path, units, median)
    print_figures(runs, units, median)
    if lines := list(target_lines(units, median)):
        print(f"\n{'row':28}{'Weft':24}{'figure':>9}  target", *lines, sep="\n")
    for (row, peer), count in failed.items():
        print(f"FAILED: {count} of the runs of {row} over {peer}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
