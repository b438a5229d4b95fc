# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The simulated card of the bluefield topology. See Documentation/card.rst.

card_setup=$checkout/build/selftests/card-setup

# This builds only the card, so that a wrong option is reported before any long wait.
check_card_options() {
	"$checkout/selftests/card/run" --card-opts "$card_opts" -- true || exit
}

# install_card TOP: every process of a guest loads the card, also under ssh and sudo.
install_card() {
	install -D -m 644 "$checkout/build/selftests/libcard.so" "${lab_modules[card-pin]}" \
		-t "$1/etc/lab"
	echo /etc/lab/libcard.so >"$1/etc/ld.so.preload"
	echo 'driver mlx5' >"$1/etc/libibverbs.d/mlx5.driver"
}

# The card's state and the host guest's RAM are files in memory, which this process
# holds until the lab ends. Each boot gets new ones.
start_card_memory() {
	rm -f "$run/card-memory"
	mkfifo "$run/card-memory"
	setpriv --pdeathsig KILL "$card_setup" memory "$(numfmt --from=iec "$memory")" \
		</dev/null >"$run/card-memory" &
	card_memory_pid=$!
	read -r state_file state_size ram_file ram_size <"$run/card-memory" ||
		die "cannot make the card's shared memory"
}

stop_card_memory() {
	[[ -z ${card_memory_pid-} ]] || kill "$card_memory_pid" 2>/dev/null || :
	card_memory_pid=
}

# add_shared_file ID PATH SIZE
add_shared_file() {
	args+=(-object "memory-backend-file,id=$1,mem-path=$2,size=$3,share=on")
}

# guest/init looks for the two ivshmem devices at these addresses.
add_card() {
	add_shared_file card "$state_file" "$state_size"
	args+=(-device "ivshmem-plain,memdev=card,addr=12.0")
	if [[ $role == host ]]; then
		add_shared_file ram "$ram_file" "$memory"
		args+=(-machine memory-backend=ram)
	else
		add_shared_file host-ram "$ram_file" "$ram_size"
		args+=(-device "ivshmem-plain,memdev=host-ram,addr=13.0")
	fi
}
