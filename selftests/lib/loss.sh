# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Loses packets on the lab's link. Source it after ktap.sh.

# lose_large_packets N [remote]: for the rest of the case, the host or else the DPU drops every
# Nth IPv4 packet of 4 KiB that arrives. A drop on the sending side would fail rxe's QP.
lose_large_packets() {
	need_lab pair
	"${@:2}" tc -batch - <<-END
		qdisc add dev eth0 ingress
		filter add dev eth0 ingress protocol ip u32 match u16 0x1000 0x1000 at 2 \
			action pass random determ drop $1
	END
	defer "${@:2}" tc qdisc del dev eth0 ingress
}
