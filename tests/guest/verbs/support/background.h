/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
// What goes on beside a test: threads, processes and the device's counters.
#pragma once

#include "host.h"

#include <sys/types.h>

#include <atomic>
#include <thread>

namespace verbs {

// A port counter, by its name in "rdma statistic".
uint64_t counter(const Host& host, const std::string& name);

// Repeats a step in a thread of its own until it is destroyed. An exception fails the test.
class Repeater {
public:
    explicit Repeater(std::function<void()> step);

    // Returns once a step has both begun and ended since the call.
    void await_step() const;

private:
    std::atomic<uint64_t> steps_ = 0;
    std::jthread thread_;
};

// A forked process. It exits with 0 if `body` returns with no test failure.
class Child {
public:
    explicit Child(const std::function<void()>& body);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    // Kills it if it is still there.
    ~Child();

    // As from waitpid().
    int wait();
    int kill();

private:
    pid_t pid_;
};

}  // namespace verbs
