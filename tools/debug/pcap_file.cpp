// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "pcap_file.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace weft::debug {
namespace {

constexpr mode_t kOwnerOnly = S_IRUSR | S_IWUSR;

struct FileHeader {
    uint32_t magic = 0xa1b23c4d;  // for times in nanoseconds
    uint16_t major_version = 2;
    uint16_t minor_version = 4;
    uint32_t reserved[2] = {};
    uint32_t longest_frame = 256 << 10;
    LinkType link_type;
};

struct FrameHeader {
    uint32_t seconds;
    uint32_t nanoseconds;
    uint32_t captured_size;
    uint32_t original_size;
};

template <typename Header>
void add_header(std::vector<uint8_t>& bytes, const Header& header) {
    const auto* start = reinterpret_cast<const uint8_t*>(&header);

    bytes.insert(bytes.end(), start, start + sizeof(header));
}

// In a shared folder, another user could have put there a file or a FIFO to read the capture from,
// or a link to a file that root must not empty. The names in /dev are the system's.
int open_own(const std::string& path) {
    constexpr int kFlags = O_WRONLY | O_CLOEXEC | O_NOCTTY;
    struct stat name = {};

    if (lstat(path.c_str(), &name))
        return open(path.c_str(), kFlags | O_CREAT | O_EXCL, kOwnerOnly);
    if (name.st_uid != geteuid() && (!path.starts_with("/dev/") || path.starts_with("/dev/shm/")))
        throw std::runtime_error(path + " belongs to another user; give a new name");
    return open(path.c_str(), kFlags | (S_ISLNK(name.st_mode) ? O_CREAT : O_NOFOLLOW), kOwnerOnly);
}

// A file that exists is made private before it is emptied.
int open_privately(const std::string& path) {
    const std::string failure = "cannot create " + path;
    Descriptor file(open_own(path), failure);
    struct stat status = {};

    check(fstat(file.get(), &status), failure);
    if (S_ISREG(status.st_mode)) {
        if (status.st_mode & (S_IRWXG | S_IRWXO))
            check(fchmod(file.get(), kOwnerOnly), "cannot make " + path + " private");
        check(ftruncate(file.get(), 0), failure);
    }
    return file.release();
}

}  // namespace

PcapFile::PcapFile(const std::string& path, LinkType type)
    : name_(path == kStandardOutput ? "the standard output" : path),
      file_(path == kStandardOutput ? dup(STDOUT_FILENO) : open_privately(path),
            "cannot write to " + name_),
      type_(type) {
    if (isatty(file_.get()))
        throw std::runtime_error(name_ + " is a terminal; give a file, or a pipe to tshark -r -");
    add_header(unwritten_, FileHeader{.link_type = type});
    flush();
}

void PcapFile::add(const Batch& batch, uint64_t most_packets) {
    for (size_t index = 0; index < batch.count() && index < most_packets; index++, count_++) {
        const std::vector<uint8_t> frame = build_frame(type_, batch, index);
        const auto size = static_cast<uint32_t>(frame.size());

        add_header(unwritten_,
                   FrameHeader{static_cast<uint32_t>(batch.record.time_ns / kNanosecondsPerSecond),
                               static_cast<uint32_t>(batch.record.time_ns % kNanosecondsPerSecond),
                               size, size});
        unwritten_.insert(unwritten_.end(), frame.begin(), frame.end());
    }
}

void PcapFile::flush() {
    for (size_t done = 0; done < unwritten_.size();) {
        const ssize_t size = write(file_.get(), &unwritten_[done], unwritten_.size() - done);
        const int error = errno;

        if (size >= 0) {
            done += size;
        } else if (error != EINTR) {
            // Readers call a file damaged if it ends within a frame. A pipe has no position.
            if (const off_t end = lseek(file_.get(), 0, SEEK_CUR); done && end > 0)
                std::ignore = ftruncate(file_.get(), end - static_cast<off_t>(done));
            throw std::system_error(error, std::generic_category(), "cannot write to " + name_);
        }
    }
    unwritten_.clear();
}

}  // namespace weft::debug
