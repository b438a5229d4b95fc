# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# What a guest boots from: a cached archive of busybox and the modules that
# reach the machine's files, followed by a small one that describes this run.

boot_modules=(virtio_pci virtio_console 9pnet_virtio 9p overlay)

# Opening a file or following a link over 9p is a round trip to QEMU, and starting
# a program takes dozens. So guests hold the common ones in memory.
resident_programs=(bash sh env cat grep sed awk sleep timeout setsid mkfifo head tail rm mkdir
	mktemp cmp kill jq modprobe rmmod ip rdma ssh dropbear sudo)
resident_files=(/etc/ld.so.cache /usr/lib/locale/C.utf8/{LC_*,LC_MESSAGES/*}
	/usr/lib/*/gconv/gconv-modules.cache /usr/lib/*/libibverbs/lib{rxe,siw}-*.so)

# Where guests see build/, whatever the modes of the directories above it.
guest_build=/opt/dpuscope

system_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
guest_path=$guest_build/bin:$guest_build/selftests:$system_path

archive() {
	(cd "$1" && find . -mindepth 1 | cpio --quiet -o -H newc -R 0:0)
}

index_modules() {
	local dir=$module_root/lib/modules/$release

	mkdir -p "$dir"
	cp "$kernel_dir"/modules/modules.{order,builtin,builtin.modinfo} "$dir"
	ln -sfn "$kernel_dir/modules/kernel" "$dir/kernel"
	ln -sfn "$kernel_dir/build" "$dir/build"
	ln -sfn "$products/modules/$release" "$dir/updates"
	depmod -b "$module_root" "$release"
	ln -sfn "$guest_build/modules/$release" "$dir/updates"
}

# depmod takes seconds, and what modprobe needs of its output changes only with
# the names, dependencies and aliases of our modules.
prepare_modules() {
	module_root=$kernel_dir/depmod/$(
		for module in "$products/modules/$release"/*.ko; do
			[[ ! -e $module ]] ||
				modinfo "$module" | grep -E '^(name|depends|softdep|alias):'
		done | digest
	)
	once "$module_root" index_modules
}

# Print the 32-bit field at this offset of the kernel image's setup header.
image_field() {
	od -An -tu4 -j "$1" -N4 "$kernel_dir/vmlinuz"
}

# A kernel with a PVH entry boots from its ELF file, which saves an emulated
# guest the seconds that decompressing takes.
choose_boot_image() {
	local unpack start

	ln -sfn "$kernel_dir/vmlinuz" "$boot_dir/image"
	grep -qx CONFIG_PVH=y "$kernel_dir/build/.config" || return 0
	unpack=$(sed -nE 's/^CONFIG_KERNEL_(XZ|ZSTD|GZIP)=y/\L\1/p' "$kernel_dir/build/.config")
	[[ $unpack ]] || return 0
	start=$((($(image_field 0x1f1) % 256 + 1) * 512 + $(image_field 0x248)))
	# The payload's last word is its unpacked size, which only gzip expects.
	if dd if="$kernel_dir/vmlinuz" iflag=skip_bytes,count_bytes skip="$start" bs=1M \
		count=$(($(image_field 0x24c) - 4)) status=none |
		"$unpack" -dc >"$boot_dir/vmlinux"; then
		ln -sfn vmlinux "$boot_dir/image"
	fi
}

build_boot_archive() {
	local root=$boot_dir/root busybox=$system/bin/busybox file n=10

	rm -rf "$root"
	[[ $system ]] || busybox=$(command -v busybox)
	install -D "$busybox" "$root/bin/busybox"
	install "$lab/guest/mount-root" "$root/init"
	for file in $(ldd "$root/bin/busybox" 2>/dev/null | grep -o '/[^ ]*'); do
		install -D "$file" "$root$file"
	done
	mkdir "$root/modules"
	modprobe -C /dev/null -d "$module_root" -S "$release" --show-depends -a \
		"${boot_modules[@]}" >"$boot_dir/order" ||
		die "the lab needs a kernel with these, as modules or built in: ${boot_modules[*]}"
	while read -r file; do
		case $file in
		*.xz) xz -dc "$file" ;;
		*.zst) zstd -dc "$file" ;;
		*.gz) gzip -dc "$file" ;;
		*) cat "$file" ;;
		esac >"$root/modules/$((n++)).ko"
	done < <(awk '$1 == "insmod" && !seen[$2]++ { print $2 }' "$boot_dir/order")
	archive "$root" >"$boot_dir/initramfs"
	rm -r "$root"
	choose_boot_image
}

prepare_boot_archive() {
	boot_dir=$kernel_dir/boot/$(cat "$lab/guest/mount-root" "${BASH_SOURCE[0]}" | digest)
	once "$boot_dir" build_boot_archive
}

# Print VALUE quoted for any Bourne shell.
quote() {
	printf "'%s'" "${1//\'/\'\\\'\'}"
}

# assign NAME=VALUE...
assign() {
	local pair

	for pair; do
		printf 'export %s=' "${pair%%=*}"
		quote "${pair#*=}"
		echo
	done
}

# The environment of every shell in a guest. LAB_ROLE comes from the kernel's arguments.
guest_environment() {
	assign "PATH=$guest_path" LANG=C.UTF-8 "LAB_TOPOLOGY=$topology" "LAB_KERNEL=$kernel" \
		"LAB_KERNEL_IMAGE=/boot/vmlinuz-$release" "LAB_IOMMU=$iommu" \
		"LAB_CHECKOUT=$checkout" "LAB_SHARE=$share" TEST_DEVICE=0000:5e:00.0 TEST_USER=lab
	! has_card || assign "LAB_CARD_OPTS=${card_opts#,}"
	! has_dpu ||
		assign "TEST_REMOTE=ssh dpu" TEST_REMOTE_DEVICE=0000:03:00.0 "LAB_DPU_ARCH=$dpu_arch"
}

# write_etc DIR: the files that take the place of the machine's.
write_etc() {
	local etc=$1 file

	cp -r "$lab/guest/etc" "$etc"
	chmod -R u=rwX,go=rX "$etc"
	mkdir "$etc"/{dropbear,lab,libibverbs.d}
	for file in rxe siw; do
		echo "driver $file" >"$etc/libibverbs.d/$file.driver"
	done
	guest_environment >"$etc/lab/environment"
	printf '%s\n' 'root::0:0::/root:/bin/bash' 'lab::1000:1000::/home/lab:/bin/bash' \
		'nobody:*:65534:65534::/nonexistent:/usr/sbin/nologin' >"$etc/passwd"
	printf '%s\n' root:x:0: tty:x:5: lab:x:1000: nogroup:x:65534: >"$etc/group"
	: >"$etc/shadow"
	echo "Defaults secure_path=\"$guest_path\"" >>"$etc/sudoers"
	chmod 440 "$etc/sudoers"
	for file in profile bash.bashrc; do
		echo '. /etc/lab/environment' >"$etc/$file"
	done
	[[ -e $run/key ]] || dropbearkey -t ed25519 -f "$run/key" &>/dev/null
	cp "$run/key" "$etc/dropbear/dropbear_ed25519_host_key"
	dropbearkey -y -f "$run/key" |
		sed -n 's/^ssh-ed25519 [^ ]*/* &/p' >"$etc/ssh/ssh_known_hosts"
}

# copy_resident_files TOP
copy_resident_files() {
	local programs libraries file dir
	local -A files=()

	mapfile -t programs < <(PATH=$system_path type -P "${resident_programs[@]}")
	mapfile -t libraries < <(ldd "${programs[@]}" "$checkout"/build/bin/* 2>/dev/null |
		grep -oE '\s/(usr/)?lib[^ ]*' | tr -d ' \t' | sort -u)
	for file in "${programs[@]}" "${libraries[@]}" "${resident_files[@]}"; do
		[[ ! -f $file ]] || files[${file%/*}]+=" $file"
	done
	for dir in "${!files[@]}"; do
		file=$1$(realpath "$dir")
		mkdir -p "$file"
		# shellcheck disable=SC2086
		cp -L --preserve=mode,timestamps ${files[$dir]} "$file"
	done
	find / -maxdepth 1 -type l -exec cp -Pt "$1" {} +
}

# The machine's directories that every guest sees, each followed by a null byte.
visible_paths() {
	local path

	for path in "$checkout" "$cache" "$(realpath "$kernel_dir/build")" \
		"$(realpath "$kernel_dir/modules")" "$(realpath "$kernel_dir/vmlinuz")"; do
		[[ -d $path ]] || path=${path%/*}
		[[ $path == "$cache"/* ]] || printf '%s\0' "$path"
	done
}

# What mount-root needs to know. Its arguments become the paths to keep visible.
mount_settings() {
	local path

	assign "share=$share" "system=$system" "build=$products" "guest_build=$guest_build"
	printf 'set --'
	while IFS= read -rd '' path; do
		printf ' %s' "$(quote "$path")"
	done < <(visible_paths)
	echo
}

# write_initramfs NAME: as $run/NAME.cpio.
write_initramfs() (
	local root=$run/$1 top=$run/$1/top

	umask 022
	mkdir -p "$top"/{boot,usr/lib/modules,usr/local/bin,home/lab,"$guest_build"}
	write_etc "$top/etc"
	if [[ $system ]]; then
		complete_system "$top"
	else
		copy_resident_files "$top"
	fi
	! has_card || install_card "$top"
	install "$lab"/guest/{init,finish} "${lab_modules[stale-int3]}" "$top/etc/lab"
	install "$lab/guest/lab-monitor" "$top/usr/local/bin"
	ln -s "$module_root/lib/modules/$release" "$top/usr/lib/modules/$release"
	ln -s "$kernel_dir/vmlinuz" "$top/boot/vmlinuz-$release"
	declare -p cmd workdir >"$top/etc/lab/command"
	mount_settings >"$root/settings"
	{
		cat "$boot_dir/initramfs"
		archive "$root"
	} >"$root.cpio"
)
