# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The command line of selftests/lab/run.

usage() {
	cat <<'END'
usage: selftests/lab/run [OPTION]... [-- CMD...]

Build, boot the lab, and run CMD (or a shell) as root in the host guest. The
status is CMD's, or 255 if a guest dies, hangs, warns or leaks.

  --kernel KERNEL      5.10, 6.1, 6.12 (the default), backports, debug, or the
                       path of a built tree or of a vmlinuz
  --topology pair|bluefield|nvme|edu  what 0000:5e:00.0 is; default pair
  --card-opts OPTS     of the simulated card in bluefield, such as latency=2ms
  --dpu-arch x86-64|arm64  of the DPU guest; arm64 has 16 KiB pages
  --iommu              put the host guest behind a strict Intel IOMMU
  --numa               give the host guest two nodes, with the function on node 1
  --image FILE         the NVMe namespace; default 1 GiB of zeros
  --share DIR          writable in every guest, and CMD's working directory
  --timeout SECONDS    for CMD; 0 is none; default 1800, and none for a shell
  --memory SIZE        of each guest; default 6G, at most a third of the machine's
  --cpus N             of each guest; default 2
  --append ARGS        more kernel arguments for each guest
  --device-opts PROPS  more QEMU properties for 0000:5e:00.0, such as mdts=3
  --qemu-arg ARG       one more argument for the host guest's QEMU
  --log-dir DIR        for the consoles; default build/lab/last
  --build-only         build and fetch, but do not boot
END
}

usage_error() {
	say "$*; see selftests/lab/run --help"
	exit 2
}

default_memory() {
	awk '/^MemTotal:/ { m = int($2 / 3072); print (m > 6144 ? 6144 : m < 1024 ? 1024 : m) "M" }' \
		/proc/meminfo
}

set_option() {
	case $1 in
	--kernel) kernel=$2 ;;
	--topology) topology=$2 ;;
	--card-opts) card_opts+=,$2 ;;
	--dpu-arch) dpu_arch=$2 ;;
	--image) image=$2 ;;
	--share) share=$2 ;;
	--timeout) timeout_s=$2 ;;
	--memory) memory=$2 ;;
	--cpus) cpus=$2 ;;
	--append) append+=" $2" ;;
	--device-opts) device_opts+=,$2 ;;
	--qemu-arg) qemu_extra+=("$2") ;;
	--log-dir) logs=$(realpath -m -- "$2") ;;
	*) usage_error "unknown option $1" ;;
	esac
}

has_card() {
	[[ $topology == bluefield ]]
}

has_dpu() {
	[[ $topology == pair ]] || has_card
}

check_options() {
	[[ $topology =~ ^(pair|bluefield|nvme|edu)$ ]] ||
		usage_error "--topology is pair, bluefield, nvme or edu, not '$topology'"
	[[ -z $card_opts ]] || has_card || usage_error "--card-opts needs --topology bluefield"
	((!numa)) || ! has_card || usage_error "--numa does not work with --topology bluefield"
	[[ $dpu_arch =~ ^(x86-64|arm64)$ ]] ||
		usage_error "--dpu-arch is x86-64 or arm64, not '$dpu_arch'"
	[[ $dpu_arch == x86-64 || $topology == pair ]] ||
		usage_error "--dpu-arch needs --topology pair"
	[[ $timeout_s =~ ^(0|[1-9][0-9]{0,8})$ ]] ||
		usage_error "--timeout takes whole seconds, not '$timeout_s'"
	[[ $cpus =~ ^[1-9][0-9]{0,2}$ ]] || usage_error "--cpus takes a count, not '$cpus'"
	[[ $memory =~ ^[1-9][0-9]*[MG]$ ]] ||
		usage_error "--memory takes a size such as 512M or 10G, not '$memory'"
	if [[ $image ]]; then
		[[ $topology == nvme ]] || usage_error "--image needs --topology nvme"
		[[ -f $image && -s $image ]] ||
			usage_error "--image '$image' is missing, empty or no regular file"
		image=$(realpath -- "$image")
	fi
	if [[ $share ]]; then
		[[ -d $share ]] || usage_error "--share '$share' is not a directory"
		share=$(realpath -- "$share")
		[[ $share != / ]] || usage_error "--share cannot be the root directory"
	fi
}

parse_options() {
	kernel=6.12 topology=pair iommu=0 numa=0 cpus=2 memory=$(default_memory) build_only=0
	dpu_arch=x86-64 image='' share='' timeout_s='' append='' device_opts='' logs='' qemu_extra=()
	card_opts=''

	while (($#)); do
		case $1 in
		--) shift; break ;;
		-h | --help) usage; exit ;;
		--iommu) iommu=1 ;;
		--numa) numa=1 ;;
		--build-only) build_only=1 ;;
		--*=*) set_option "${1%%=*}" "${1#*=}" ;;
		-*)
			set_option "$1" "${2-.}"
			[[ ${2-} ]] || usage_error "$1 needs a value"
			shift
			;;
		*) usage_error "put -- before the command '$1'" ;;
		esac
		shift
	done
	cmd=("$@")
	: "${timeout_s:=$(($# ? 1800 : 0))}"
	check_options
}
