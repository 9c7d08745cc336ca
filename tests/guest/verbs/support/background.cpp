// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "background.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <utility>

namespace verbs {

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
