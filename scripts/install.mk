# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The ways onto a machine: plainly, through DKMS, as Debian packages, or as an archive.

SOURCE_DIR = $(DESTDIR)/usr/src/weft-$(VERSION)
DEB_TREE = $(BUILD)/deb/weft-$(VERSION)
DEB_PACKAGES := $(BUILD_PACKAGES) build-essential debhelper dh-dkms fakeroot

.PHONY: build-packages install install-module install-provider install-tools install-device install-user \
	install-source install-dkms deb dist dist-arm64 conda

build-packages:
	@scripts/need $(BUILD_PACKAGES)

install: install-module install-provider install-tools install-device ## install everything, under DESTDIR if it is set

install-module: module
	install -C -D -m 644 $(MODULE_TREE)/kernel/weft.ko $(DESTDIR)/lib/modules/$(RELEASE)/updates/weft.ko
	$(if $(DESTDIR),,depmod $(RELEASE))

install-provider: provider ## install only the provider, to go with a module from DKMS
	install -C -D -m 644 $(PROVIDER) $(DESTDIR)$(PROVIDER_DIR)/libweft.so
	for abi in $(PROVIDER_ABIS); do \
		ln -sf libweft.so $(DESTDIR)$(PROVIDER_DIR)/libweft-rdmav$$abi.so || exit; \
	done
	echo 'driver weft' | install -D -m 644 /dev/stdin $(DESTDIR)/etc/libibverbs.d/weft.driver

install-tools: tools ## install only the weft command, with its units, udev rules, manual and dissector
	install -C -D $(TOOL) $(DESTDIR)/usr/bin/weft
	install -C -D -m 644 -t $(DESTDIR)/usr/lib/systemd/system udev/*.service
	install -C -D -m 644 -t $(DESTDIR)/usr/lib/udev/rules.d udev/*.rules
	install -C -D -m 644 -t $(DESTDIR)/usr/share/man/man5 Documentation/man/*.5
	install -C -D -m 644 -t $(DESTDIR)/usr/share/man/man8 Documentation/man/*.8
	install -C -D -m 644 tools/completion.bash $(DESTDIR)/usr/share/bash-completion/completions/weft
	install -C -D -m 644 -t $(DESTDIR)$(WIRESHARK_DIR) tools/weft.lua

# $(call install_device,PREFIX): the command looks in lib/weft, beside its own bin. That folder has a
# provider of its own, so that the device never meets one of another release.
define install_device
install -C -D -t $(1)/lib/weft $(DAEMON)
install -C -m 644 -t $(1)/lib/weft $(DEVICE_LIBRARY) $(PROVIDER)
cp -Pf $(PROVIDER_LINKS) $(1)/lib/weft
endef

install-device: device ## install only what "weft run" gives a program
	$(call install_device,$(DESTDIR)/usr)

# Through the environment and unexpanded, so that the path may hold any character. Some shells leave
# a tilde after the equals sign.
install-user: export USER_TREE = $(DESTDIR)$(subst //~/,$(HOME)/,$(if $(filter ~/%,$(firstword \
	$(value PREFIX))),//)$(value PREFIX))
install-user: tools device ## install "weft run" into PREFIX, with no root and no kernel headers
	install -C -D $(TOOL) "$$USER_TREE/bin/weft"
	$(call install_device,"$$USER_TREE")
	install -C -D -m 644 -t "$$USER_TREE/share/man/man8" Documentation/man/*.8
	install -C -D -m 644 tools/completion.bash "$$USER_TREE/share/bash-completion/completions/weft"
	install -C -D -m 644 -t "$$USER_TREE/lib/wireshark/plugins" tools/weft.lua

install-source:
	rm -rf $(SOURCE_DIR)
	install -d $(SOURCE_DIR)
	cp -r --no-preserve=ownership dkms.conf core include kernel $(SOURCE_DIR)

# Any earlier release makes way, but only once this one is known to build.
install-dkms: module all ## install everything, with DKMS to build the module for each kernel
	@dkms --version >/dev/null || { echo "Install the package dkms first" >&2; exit 1; }
	@$(if $(DESTDIR),$(error DKMS has no DESTDIR; use install-source))
	@$(MAKE) uninstall-dkms
	@$(MAKE) install-source install-provider install-tools install-device
	install -m 644 scripts/uninstall.mk $(SOURCE_DIR)/Makefile
	dkms install weft/$(VERSION) -k $(RELEASE)
	@for headers in /lib/modules/*/build/Makefile; do \
		release=$${headers#/lib/modules/}; release=$${release%%/*}; \
		[ ! -e $$headers ] || [ $$release = $(RELEASE) ] || \
			dkms install weft/$(VERSION) -k $$release || \
			echo "Linux $$release will have no Weft" >&2; \
	done

# Debian's tools want a changelog of their own, which only names the version.
deb: ## build Debian packages into build/deb
	@scripts/need $(DEB_PACKAGES)
	rm -rf $(BUILD)/deb
	mkdir -p $(DEB_TREE)
	cp -a Makefile README.md CHANGELOG.md CONTRIBUTING.md dkms.conf Documentation core debian \
		include kernel lib scripts tools udev $(DEB_TREE)
	printf 'weft (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
		$(VERSION) $(VERSION) "$$(sed -n 's/^Maintainer: //p' debian/control)" "$$(date -R)" \
		>$(DEB_TREE)/debian/changelog
	cd $(DEB_TREE) && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign
	rm -rf $(DEB_TREE) $(BUILD)/deb/*-dbgsym_*
	@ls $(BUILD)/deb/*.deb

dist: MACHINE := x86_64
dist: ## pack "weft run" into build/dist, for any x86-64 Linux with glibc 2.28 (needs micromamba)
dist-arm64: MACHINE := aarch64
dist-arm64: ## cross-build that archive for arm64 (needs micromamba)

dist dist-arm64:
	@BUILD=$(abspath $(BUILD)) VERSION=$(VERSION) scripts/dist $(MACHINE) $(SUBMAKE_FLAGS)

conda: dist ## repack that archive as a conda package, in build/conda (needs micromamba)
	@rm -rf $(BUILD)/conda
	@tools=$$(scripts/conda rattler-build-0.63) && PATH=$$tools/bin:$$PATH WEFT_VERSION=$(VERSION) \
		WEFT_TREE=$(abspath $(BUILD))/dist-x86_64/weft-$(VERSION) rattler-build build \
		--recipe conda/recipe.yaml --channel conda-forge --output-dir $(BUILD)/conda
	@ls $(BUILD)/conda/linux-64/*.conda

include scripts/uninstall.mk
