// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Management datagrams and their attributes. libibmad knows where each field lies.
#pragma once

#include <infiniband/mad.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace weft::fabric {

template <size_t Size>
struct Fields {
    uint32_t get(MAD_FIELDS field) const { return mad_get_field(writable(), 0, field); }
    uint64_t get64(MAD_FIELDS field) const { return mad_get_field64(writable(), 0, field); }
    void set(MAD_FIELDS field, uint32_t value) { mad_set_field(bytes.data(), 0, field, value); }
    void set64(MAD_FIELDS field, uint64_t value) { mad_set_field64(bytes.data(), 0, field, value); }

    // For tables of 16-bit entries.
    uint16_t entry(size_t index) const {
        return bytes.at(2 * index) << 8 | bytes.at(2 * index + 1);
    }
    void set_entry(size_t index, uint16_t value) {
        bytes.at(2 * index) = value >> 8;
        bytes.at(2 * index + 1) = value & 0xff;
    }

    std::array<uint8_t, Size> bytes{};

private:
    void* writable() const { return const_cast<uint8_t*>(bytes.data()); }
};

// The data of an SMP.
using Attribute = Fields<IB_SMP_DATA_SIZE>;

enum MadStatus : uint16_t {
    kGood = 0,
    kBadVersion = IB_MAD_STS_BAD_BASE_VER_OR_CLASS,
    kUnsupported = IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED,
    kInvalid = IB_MAD_STS_INV_ATTR_VALUE,
};

struct Mad : Fields<IB_MAD_SIZE> {
    bool is_directed() const { return get(IB_MAD_MGMTCLASS_F) == IB_SMI_DIRECT_CLASS; }
    bool is_set() const { return get(IB_MAD_METHOD_F) == IB_MAD_METHOD_SET; }
    bool is_request() const {
        return !get(IB_MAD_RESPONSE_F) && (is_set() || get(IB_MAD_METHOD_F) == IB_MAD_METHOD_GET);
    }
    bool has_known_version() const {
        return get(IB_MAD_BASEVER_F) == 1 && get(IB_MAD_CLASSVER_F) == 1;
    }

    template <size_t Size = IB_SMP_DATA_SIZE>
    Fields<Size> data() const {
        Fields<Size> data;
        std::copy_n(&bytes[IB_SMP_DATA_OFFS], Size, data.bytes.begin());
        return data;
    }

    template <size_t Size>
    void set_data(const Fields<Size>& data) {
        std::copy_n(data.bytes.begin(), Size, &bytes[IB_SMP_DATA_OFFS]);
    }

    // Turns a request into its response.
    void answer(MadStatus status) {
        set(IB_MAD_METHOD_F, IB_MAD_METHOD_GET);
        set(IB_MAD_RESPONSE_F, 1);
        set(IB_DRSMP_STATUS_F, status);
        set(IB_DRSMP_DIRECTION_F, is_directed());
    }
};

}  // namespace weft::fabric
