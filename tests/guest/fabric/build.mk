# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

FABRIC_TEST_SOURCES := $(wildcard tests/guest/fabric/*.cpp)
FABRIC_TEST_OBJECTS := $(FABRIC_TEST_SOURCES:%.cpp=$(BUILD)/%.o)
SUBNET_PROGRAMS := $(BUILD)/subnet/unpacked

CXX_SOURCES += $(FABRIC_TEST_SOURCES)
GUEST_PROGRAMS += $(BUILD)/tests/infiniband-test
GOOGLETEST_OBJECTS += $(FABRIC_TEST_OBJECTS)

$(BUILD)/tests/infiniband-test: $(FABRIC_TEST_OBJECTS) \
		$(patsubst %.cpp,$(BUILD)/%.o,$(wildcard tests/guest/verbs/support/*.cpp))
	$(CXX) $(LDFLAGS) -o $@ $^ -lgtest_main -lgtest -lrdmacm -libverbs -pthread

# Installing these would start a subnet manager and an SRP client on this machine's own network.
$(SUBNET_PROGRAMS):
	rm -rf $(@D) && mkdir -p $(@D)
	bash -c 'source scripts/common.sh && unpack_packages $(@D) opensm srptools'
	touch $@

.PHONY: test-fabric

test-fabric: ## run every InfiniBand case, the long ones too, on KERNEL
	@ALL=1 $(MAKE) test KERNELS=$(KERNEL) TESTS='fabric.*($(value TESTS))'
