// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "debug/explainer.h"

#include <cinttypes>

#include "../../reasons/reasons.h"
#include "base/system.h"
#include "preload/command.h"

namespace weft::device {
namespace {

// A flood gets a line whenever its count has grown so many times.
constexpr uint64_t kFoldFactor = 10;
// Thousands of QPs can fail for one reason.
constexpr uint64_t kMostLinesForReason = 20;

bool is_power_of_fold(uint64_t count) {
    while (count % kFoldFactor == 0)
        count /= kFoldFactor;
    return count == 1;
}

}  // namespace

Explainer::Explainer() {
    const char* level = std::getenv(kExplainVariable);

    if (!level)
        return;
    state_ = std::make_unique<State>();
    state_->shows_routine = !std::strcmp(level, kExplainAll);
    state_->owner.pid = getpid();
    std::strncpy(state_->owner.name, program_invocation_short_name, sizeof(state_->owner.name) - 1);
}

void Explainer::record(const weft_why& why, uint64_t count) {
    const weft_journal_entry* entry =
        weft_journal_add(&state_->journal, &why, &state_->owner, count, now_ns());
    const weft_explanation& explanation = entry->explanation;
    auto& [id, printed] = state_->printed.at(entry - state_->journal.entries);

    if ((!state_->shows_routine && !reasons::matters(explanation.why)) ||
        (id == explanation.id && explanation.count < kFoldFactor * printed))
        return;

    id = explanation.id;
    printed = explanation.count;
    print(explanation);
}

void Explainer::print(const weft_explanation& explanation) {
    const weft_owner& owner = explanation.owner;
    const uint16_t reason = explanation.why.reason;
    const uint64_t line = ++state_->lines.at(reason);
    std::string notes = "reason " + std::to_string(reason);

    if (line > kMostLinesForReason && !is_power_of_fold(line))
        return;
    if (explanation.count > 1)
        notes += ", " + std::to_string(explanation.count) + " times";
    if (line >= kMostLinesForReason)
        notes += "; that makes " + std::to_string(line) + " like it, and most are not shown";
    warn("%s[%" PRIu32 "]: %s (%s)", owner.name, owner.pid,
         reasons::sentence(explanation.why).c_str(), notes.c_str());
}

}  // namespace weft::device
