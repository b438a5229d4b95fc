# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The guests' virtual hardware. The add_* functions append to the array "args".

qemu_options=(-nodefaults -no-user-config -display none -no-reboot)
qemu=(qemu-system-x86_64 "${qemu_options[@]}" -machine q35)

x86_args="console=ttyS0 no_timer_check tsc=reliable"
kernel_args="loglevel=5 printk.devkmsg=on oops=panic panic=-1 mitigations=off cryptomgr.notests"
# QEMU translates a program anew for each address that it is loaded at.
kernel_args+=" norandmaps"
# Loading, unloading and tracing wait for many grace periods: 5 s for one run of trace-cmd.
kernel_args+=" rcupdate.rcu_expedited=1"
# Debian's kernels zero every allocation, which costs time and would hide a failure to zero one.
kernel_args+=" init_on_alloc=0"

# /dev/kvm can exist and yet hang a guest, notably inside another virtual machine.
probe_kvm() {
	say "testing whether KVM works here"
	timeout -k 2 10 "${qemu[@]}" -accel kvm -cpu host -smp 2 -m 1G \
		-serial "file:$1/console" -kernel "$boot_dir/image" \
		-initrd "$boot_dir/initramfs" -append "$x86_args $kernel_args LAB_ROLE=probe" \
		</dev/null &>"$1/errors" || :
	if grep -qs lab-probe-passed "$1/console"; then
		echo kvm
	else
		echo tcg
	fi >"$1/answer"
}

choose_accelerator() {
	local dir

	accelerator=${LAB_ACCEL-}
	[[ $accelerator ]] && return
	accelerator=tcg
	[[ -r /dev/kvm && -w /dev/kvm ]] || return 0
	dir=$cache/kvm/$({ uname -rv; grep -m1 '^model name' /proc/cpuinfo || :; } | digest)
	once "$dir" probe_kvm "$dir"
	accelerator=$(<"$dir/answer")
}

# An emulated guest reads the machine's TSC, and times it against an emulated PIT.
# On a busy machine that can come out several times too slow, and so its clock too fast.
set_clock() {
	local khz

	[[ $accelerator == tcg ]] || return 0
	khz=$("$checkout/build/selftests/tsc-khz")
	x86_args+=${khz:+ tsc_early_khz=$khz}
}

add_processor() {
	if [[ $accelerator == kvm ]]; then
		args+=(-accel "kvm,kernel-irqchip=split" -cpu host)
	else
		# Emulated, "rep movsb" moves a byte at a time, and a fifth level of
		# page tables lengthens every TLB miss.
		args+=(-accel tcg -cpu "max,erms=off,fsrm=off,la57=off")
	fi
	args+=(-smp "$cpus" -m "$memory")
}

# add_export TAG DIR [OPTIONS]
add_export() {
	args+=(-fsdev "local,id=$1,path=${2//,/,,},security_model=none,multidevs=remap${3-}"
		-device "virtio-9p-pci,fsdev=$1,mount_tag=$1")
}

# add_port NUMBER ID BACKEND: the guest's /dev/vport*pNUMBER.
add_port() {
	args+=(-chardev "$3,id=$2" -device "virtserialport,nr=$1,chardev=$2")
}

add_channels() {
	local role=$1 dir=${run//,/,,}

	args+=(-chardev "file,id=console,path=${logs//,/,,}/$role.log" -serial chardev:console
		-chardev "socket,id=qmp,path=$dir/$role.qmp,server=on,wait=off"
		-mon "qmp,mode=control" -device "virtio-serial-pci,max_ports=4")
	add_port 1 control "pipe,path=$dir/$role"
	[[ $role != host ]] || add_port 2 stdin "socket,path=$dir/stdin"
	add_port 3 monitor "socket,path=$dir/$role.qmp"
	add_export machine / ,readonly=on
	add_export run "$run/output"
	[[ -z $share ]] || add_export share "$share"
}

# Two nodes that halve the memory, and take the CPUs in turn.
add_nodes() {
	local half_kib node cpu list

	half_kib=$(($(numfmt --from=iec "$memory") / 2048))
	args+=(-smp "sockets=$cpus")
	for node in 0 1; do
		list=
		for ((cpu = node; cpu < cpus; cpu += 2)); do
			list+=,cpus=$cpu
		done
		args+=(-object "memory-backend-ram,id=node$node,size=${half_kib}K"
			-numa "node,nodeid=$node,memdev=node$node$list")
	done
}

# add_function BUS DEVICE: put DEVICE at BUS:00.0, behind a hot-plug root port.
#
# An empty port uses up the bus numbers below. Only a second host bridge can give
# DEVICE a node, but its interrupt routing is an ACPI loop that takes the debug
# kernel 30 s each time a driver enables the function. It also needs pciehp in
# place of ACPI hot-plug, and lockdep objects to pciehp's own removal path.
add_function() {
	local parent=pcie.0

	if [[ $role == host ]] && ((numa)); then
		add_nodes
		parent=bridge
		args+=(-device "pxb-pcie,id=bridge,bus=pcie.0,bus_nr=$(($1 - 1)),numa_node=1"
			-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off)
	else
		args+=(-device "pcie-root-port,chassis=2,hotplug=off,bus-reserve=$(($1 - 2))")
	fi
	args+=(-device "pcie-root-port,id=rootport,bus=$parent,chassis=1"
		-device "$2,id=dut,bus=rootport")
}

# add_nic BUS NUMBER SERVER [PROPERTIES]
add_nic() {
	args+=(-netdev "stream,id=link,server=$3,addr.type=unix,addr.path=${run//,/,,}/link")
	add_function "$1" "virtio-net-pci,netdev=link,romfile=,mac=52:54:00:00:00:0$2${4-}"
}

add_nvme() {
	local file=${image:-$run/namespace} mode=off

	[[ $image ]] || truncate -s 1G "$file"
	[[ -w $file ]] || mode=on
	args+=(-blockdev "file,node-name=namespace,filename=${file//,/,,},read-only=$mode")
	add_function 0x5e "nvme,serial=dpuscope,drive=namespace$device_opts"
}

add_spare_port() {
	# After resetting a faster link, Linux waits for a status bit that QEMU leaves clear.
	args+=(-device "pcie-root-port,id=spare,addr=11.0,chassis=3,mem-reserve=8M,x-speed=5")
}

add_host_devices() {
	local platform=

	if ((iommu)); then
		# Without this property, virtio goes around the IOMMU.
		platform=,iommu_platform=on
	fi
	case $topology in
	pair | bluefield) add_nic 0x5e 1 on "$platform$device_opts" ;;
	nvme) add_nvme ;;
	edu) add_function 0x5e "edu$device_opts" ;;
	esac
	add_spare_port
	args+=("${qemu_extra[@]}")
}

# Start the QEMU of the guest "host" or "dpu" in the background.
start_qemu() {
	local role=$1 args=() line="$x86_args $kernel_args LAB_ROLE=$1"

	add_processor
	if [[ $role == host ]] && ((iommu)); then
		args+=(-device "intel-iommu,intremap=on")
		line+=" intel_iommu=on iommu.strict=1"
	fi
	add_channels "$role"
	if [[ $role == host ]]; then
		add_host_devices
	else
		add_nic 0x03 2 off
	fi
	! has_card || add_card
	spawn "${qemu[@]}" "${args[@]}" -kernel "$boot_dir/image" \
		-initrd "$run/x86-64.cpio" -append "$line$append" \
		</dev/null &>"$logs/$role.qemu.log"
}
