# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The address $ip and the port $port.

# IPv4 if there is one. A link-local address would need its scope.
network_address_of() {
	ip -o address show dev "$1" scope global -tentative |
		awk '{ sub("/.*", "", $4); print $4; exit }'
}

# Checks $ip, or sets it. A host name is left to the programs.
network_choose_address() {
	local links link

	links=$(rdma link show 2>/dev/null | grep ' state ACTIVE ') ||
		die "no RDMA link is active; 'sudo dpuscope softroce up' makes one in software"
	if [[ $ip ]]; then
		[[ ! $ip =~ ^[0-9.]+$|: || $(ip -o address show to "${ip%\%*}" 2>/dev/null) ]] ||
			die "$ip is not an address of this machine, where the servers run"
		return
	fi
	while read -r link; do
		[[ $link =~ \ netdev\ ([^ ]+) ]] || continue
		ip=$(network_address_of "${BASH_REMATCH[1]}")
		[[ -z $ip ]] || return 0
	done <<<"$links"
	die "no active RDMA link has a netdev with an IP address; give it one, or give IP"
}

# Asks the kernel, since a trial connection would use up a server that takes only one.
network_is_listening() {
	local nl=$'\n' tcp_listen=0A hex

	[[ "$(rdma resource show cm_id) " =~ \ LISTEN\ [^$nl]*src-addr\ [^\ ]*:${port}[[:space:]] ]] &&
		return
	printf -v hex %04X "$port"
	grep -qE "^ *[0-9]+: [0-9A-F]+:$hex [0-9A-F:]+ $tcp_listen " /proc/net/tcp{,6}
} 2>/dev/null
