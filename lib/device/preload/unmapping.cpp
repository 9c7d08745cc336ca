// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The calls that take memory away. A region that covers it must know.

#include <malloc.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include <cstdarg>
#include <cstdlib>

#include "base/old_libc.h"
#include "base/shared_memory.h"
#include "memory/extent.h"
#include "preload/next.h"

// The C library's own free(), whichever allocator the program uses.
extern "C" void libc_free(void* block) asm("__libc_free");
// What sbrk(0) would return.
extern "C" [[gnu::visibility("default")]] uintptr_t libc_break asm("__curbrk");

namespace weft::device {
namespace {

uintptr_t address_of(const void* pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
}

struct Range {
    uintptr_t start;
    size_t size;
};

// The C library gives a large block a mapping of its own, and unmaps that by a call that cannot be
// replaced. The two words before such a block hold its offset in the mapping, and its size with a
// flag.
Range mapping_of(const void* block) {
    constexpr size_t kIsMapped = 2;
    constexpr size_t kFlags = 7;

    if (!block || !Extent::generation() || WEFT_NEXT(free) != libc_free)
        return {};

    const size_t* header = static_cast<const size_t*>(block) - 2;
    if (!(header[1] & kIsMapped))
        return {};
    return {address_of(header) - header[0], header[0] + (header[1] & ~kFlags)};
}

// After a call that may have moved or shrunk `old`.
void note_resized(Range old, Range now, uint64_t generation) {
    const size_t kept =
        now.start == old.start ? (now.size + page_size() - 1) / page_size() * page_size() : 0;

    if (kept < old.size)
        Extent::note_unmapped(old.start + kept, old.size - kept, generation);
}

// Lasts for a call in which the C library may give back the top of its heap, again by a call that
// cannot be replaced.
class HeapWatch {
public:
    HeapWatch() = default;
    HeapWatch(const HeapWatch&) = delete;
    HeapWatch& operator=(const HeapWatch&) = delete;

    ~HeapWatch() {
        if (const uintptr_t now = top(); now < old_top_) [[unlikely]]
            note_resized({0, old_top_}, {0, now}, generation_);
    }

private:
    static uintptr_t top() { return __atomic_load_n(&libc_break, __ATOMIC_RELAXED); }

    uint64_t generation_ = Extent::generation();
    uintptr_t old_top_ = top();
};

void note_replaced(const void* start, size_t size, int flags) {
    if (flags & MAP_FIXED && !(flags & MAP_FIXED_NOREPLACE))
        Extent::note_unmapped(address_of(start), size);
}

}  // namespace
}  // namespace weft::device

using namespace weft::device;

WEFT_INTERPOSE int munmap(void* start, size_t size) noexcept {
    Extent::note_unmapped(address_of(start), size);
    return WEFT_NEXT(munmap)(start, size);
}

WEFT_INTERPOSE void* mmap(void* start, size_t size, int access, int flags, int fd,
                          off_t offset) noexcept {
    note_replaced(start, size, flags);
    return WEFT_NEXT(mmap)(start, size, access, flags, fd, offset);
}

WEFT_INTERPOSE void* mmap64(void* start, size_t size, int access, int flags, int fd,
                            off64_t offset) noexcept {
    note_replaced(start, size, flags);
    return WEFT_NEXT(mmap64)(start, size, access, flags, fd, offset);
}

WEFT_INTERPOSE void* mremap(void* start, size_t size, size_t new_size, int flags, ...) noexcept {
    const uint64_t generation = Extent::generation();
    va_list arguments;

    va_start(arguments, flags);
    void* target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void*) : nullptr;
    va_end(arguments);

    note_replaced(target, new_size, flags & MREMAP_FIXED ? MAP_FIXED : 0);
    void* moved = WEFT_NEXT(mremap)(start, size, new_size, flags, target);
    if (moved != MAP_FAILED)
        note_resized({address_of(start), size}, {address_of(moved), new_size}, generation);
    return moved;
}

WEFT_INTERPOSE int mprotect(void* start, size_t size, int access) noexcept {
    if (~access & (PROT_READ | PROT_WRITE))
        Extent::note_protected(address_of(start), size);
    return WEFT_NEXT(mprotect)(start, size, access);
}

// The segment's size is not at hand.
WEFT_INTERPOSE int shmdt(const void* start) noexcept {
    Extent::note_protected(address_of(start), 1);
    return WEFT_NEXT(shmdt)(start);
}

WEFT_INTERPOSE void free(void* block) noexcept {
    if (!Next<"free">::is_found() && is_finding_next) [[unlikely]]
        return;
    if (const Range mapping = mapping_of(block); mapping.size) [[unlikely]]
        Extent::note_unmapped(mapping.start, mapping.size);

    const HeapWatch watch;
    WEFT_NEXT(free)(block);
}

WEFT_INTERPOSE void* realloc(void* block, size_t size) noexcept {
    const uint64_t generation = Extent::generation();
    const Range old = mapping_of(block);
    const HeapWatch watch;
    void* moved = WEFT_NEXT(realloc)(block, size);

    if (old.size && (moved || !size)) [[unlikely]]
        note_resized(old, mapping_of(moved), generation);
    return moved;
}

WEFT_INTERPOSE int malloc_trim(size_t spare) noexcept {
    const HeapWatch watch;

    return WEFT_NEXT(malloc_trim)(spare);
}
