// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "support.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <utility>

namespace verbs {

int number_setting(const char* name, int fallback) {
    return std::stoi(setting(name, std::to_string(fallback).c_str()));
}

int repeats(int usual) {
    return usual * number_setting("REPEAT", 1);
}

uint32_t random_below(uint32_t limit) {
    thread_local std::mt19937 random(GTEST_FLAG_GET(random_seed));
    return random() % limit;
}

void pause_randomly(std::chrono::microseconds most) {
    std::this_thread::sleep_for(most * random_below(1000) / 1000);
}

uint64_t counter(const Host& host, const std::string& name) {
    std::ifstream file(host.context->device->ibdev_path + ("/ports/1/hw_counters/" + name));
    uint64_t value = 0;

    if (!(file >> value))
        throw std::runtime_error("cannot read the counter " + name);
    return value;
}

Repeater::Repeater(std::function<void()> step)
    : thread_([this, step = std::move(step)](const std::stop_token& stop) {
          try {
              for (; !stop.stop_requested(); steps_++)
                  step();
          } catch (const std::exception& error) {
              ADD_FAILURE() << "in another thread: " << error.what();
          }
      }) {}

void Repeater::await_step() const {
    const uint64_t goal = steps_ + 2;
    wait_until([&] { return steps_ >= goal || testing::Test::HasFailure(); }, "another thread");
}

Bystander::Bystander()
    : mix_(a_, b_, random_below(1 << 30), Api::classic, patient),
      rounds_([this] { mix_.run_round(); }) {}

Bystander::~Bystander() {
    EXPECT_NO_THROW(rounds_.await_step());
}

Pump::Pump(const End& from, Request request) : from_(from), request_(std::move(request)) {}

std::optional<ibv_wc_status> Pump::turn() {
    if (!failure_ && posted_ - completed_ < from_.cap.max_send_wr)
        from_.post({request_.with_id(posted_++)});

    if (const auto wc = from_.sent->poll()) {
        EXPECT_EQ(wc->wr_id, completed_++);
        if (failure_) {
            EXPECT_EQ(wc->status, IBV_WC_WR_FLUSH_ERR);
        } else if (wc->status != IBV_WC_SUCCESS) {
            failure_ = wc->status;
        }
    }
    return failure_;
}

void Pump::await_completions(uint64_t count) {
    const uint64_t goal = completed_ + count;

    wait_until([&] { return turn() || completed_ >= goal; }, "completions");
    if (failure_)
        throw std::runtime_error(std::string("a request failed: ") + ibv_wc_status_str(*failure_));
}

// Also waits for the rest to be flushed.
ibv_wc_status Pump::await_failure() {
    wait_until([&] { return turn() && completed_ == posted_; }, "a failure");
    return failure_.value();
}

Child::Child(const std::function<void()>& body) : pid_((fflush(nullptr), fork())) {
    check(pid_ < 0 ? errno : 0, "fork");
    if (pid_)
        return;

    try {
        body();
    } catch (const std::exception& error) {
        ADD_FAILURE() << "in a child: " << error.what();
    }
    fflush(nullptr);
    _exit(testing::Test::HasFailure());
}

Child::~Child() {
    if (pid_)
        kill();
}

int Child::wait() {
    int status = -1;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
}

int Child::kill() {
    ::kill(pid_, SIGKILL);
    return wait();
}

}  // namespace verbs
