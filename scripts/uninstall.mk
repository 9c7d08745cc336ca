# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# install-dkms leaves this beside the module's source, so it must need nothing from a checkout.

INSTALLED := $(addprefix $(DESTDIR),$(PROVIDER_DIR:%=%/libweft*.so) \
	/usr/lib*/libibverbs/libweft*.so /usr/lib/*/libibverbs/libweft*.so \
	/etc/libibverbs.d/weft.driver /etc/weft/devices.conf /etc/weft/devices.conf.new \
	/etc/systemd/system/*.wants/weft-fabric-*.service /run/weft.lock /usr/bin/weft \
	/usr/lib/weft/libweft*.so /usr/lib/weft/weft-daemon \
	/usr/lib/systemd/system/weft-*.service /usr/lib/udev/rules.d/90-weft.rules \
	/usr/share/man/man5/weft-devices.conf.5 /usr/share/man/man8/weft.8 \
	$(WIRESHARK_DIR:%=%/weft.lua) /usr/lib*/wireshark/plugins/weft.lua \
	/usr/lib/*/wireshark/plugins/weft.lua /usr/share/bash-completion/completions/weft)
SYSTEMD := $(if $(DESTDIR),,$(wildcard /run/systemd/system))

.PHONY: uninstall uninstall-dkms

# A fabric's key and options were written by the administrator, and stay.
uninstall: uninstall-dkms ## remove what install or install-dkms put there, and the persistent devices
	$(if $(SYSTEMD),systemctl stop 'weft-*')
	$(if $(DESTDIR),,[ ! -d /sys/module/weft ] || rmmod weft || echo "Weft is in use until a reboot")
	@for module in $(DESTDIR)/lib/modules/*/updates/weft.ko; do \
		[ -e $$module ] || continue; \
		rm -v $$module && release=$${module%/updates/*} && \
			$(if $(DESTDIR),:,depmod $${release##*/}) || exit; \
	done
	rm -f $(INSTALLED)
	$(if $(SYSTEMD),systemctl daemon-reload)
	for folder in $(DESTDIR)/etc/weft $(DESTDIR)/usr/lib/weft; do \
		[ ! -d $$folder ] || rmdir --ignore-fail-on-non-empty $$folder || exit; \
	done

uninstall-dkms:
	@for source in $(DESTDIR)/usr/src/weft-[0-9]*/dkms.conf; do \
		[ -e $$source ] || continue; \
		source=$${source%/*}; version=$${source##*/weft-}; \
		[ ! -d $(DESTDIR)/var/lib/dkms/weft/$$version ] || dkms remove weft/$$version --all || exit; \
		rm -rf $$source; \
	done
