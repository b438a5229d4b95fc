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

# Takes the host's link down. virtio_net frees a sent packet late, and never while its link is
# down. rxe would wait 50 s for such a packet before it destroyed its QP, and then warn. So the
# link comes up once more, with no route to the DPU, and frees what it has sent.
lose_link() {
	ip link set eth0 down
	[[ -d /sys/class/infiniband/rxe0 ]] || return 0
	# By then the DPU's QPs have failed, and cannot tell the host anything.
	sleep 2.5
	ip route add blackhole 192.0.2.2
	ip link set eth0 up
	sleep 0.2
	ip link set eth0 down
	ip route del blackhole 192.0.2.2
}
