// SPDX-License-Identifier: GPL-2.0
/* Checks the host's modules, mounts and limits. */
#include <mntent.h>
#include <string.h>
#include <sys/resource.h>

#include "base/sysfs.h"
#include "base/units.h"
#include "cli/doctor/doctor.h"
#include "host/module.h"
#include "uapi/dpuscope.h"

#define SECURE_BOOT	"firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define SIGN_MODULES	"sign the modules with a key that mokutil has enrolled, or turn Secure Boot off"
#define ENOUGH_MEMLOCK	(256 << 20)

static void check_module(struct doctor *doctor, const struct module_file *file)
{
	bool loaded = module_is_loaded("dpuscope");
	char version[sizeof(file->version)];

	memcpy(version, file->version, sizeof(version));
	if (loaded)
		sysfs_read(version, sizeof(version), "module/dpuscope/version");
	if (!loaded && !file->found)
		doctor_say(doctor, DOCTOR_WARNING, "module", "build it with 'make modules'",
			   "there is no dpuscope module for this kernel, and measuring needs one");
	else if (strcmp(version, DPUSCOPE_VERSION))
		doctor_say(doctor, DOCTOR_PROBLEM, "module",
			   "unload the modules, and build them and the tool from one release",
			   "the module is release %s, and this tool is " DPUSCOPE_VERSION,
			   version[0] ? version : "unknown");
	else
		doctor_ok(doctor, "module", "release %s, as the tool is; %s", version,
			  loaded ? "loaded" : "it will be loaded on demand");
}

/* An EFI variable's value follows four bytes of attributes. */
static bool secure_boot_is_on(void)
{
	FILE *file = fopen(sysfs_path(SECURE_BOOT).text, "re");
	unsigned char bytes[5];
	bool on;

	if (!file)
		return false;
	on = fread(bytes, sizeof(bytes), 1, file) && bytes[4];
	fclose(file);
	return on;
}

static void check_signing(struct doctor *doctor, const struct module_file *file)
{
	bool loaded = module_is_loaded("dpuscope"), secure = secure_boot_is_on();
	char text[96], mode[32] = "none", enforced[4];

	sysfs_read(text, sizeof(text), "kernel/security/lockdown");
	if (strchr(text, '['))
		sscanf(strchr(text, '['), "[%31[^]]", mode);
	sysfs_read(enforced, sizeof(enforced), "module/module/parameters/sig_enforce");
	if (strcmp(mode, "none"))
		doctor_say(doctor, DOCTOR_WARNING, "lockdown",
			   "use the commands, which need no debugfs; or boot without lockdown",
			   "the mode is %s, which closes most of debugfs%s", mode,
			   strcmp(mode, "integrity") ? ", and tracefs too" : "");
	else
		doctor_ok(doctor, "lockdown", "off");
	if (!strcmp(mode, "none") && enforced[0] != 'Y')
		doctor_ok(doctor, "secure-boot", "%s, and modules need no signature",
			  secure ? "on" : "off");
	else if (loaded)
		doctor_ok(doctor, "secure-boot", "%s, and the kernel has accepted the module",
			  secure ? "on" : "off");
	else
		doctor_say(doctor, file->is_signed ? DOCTOR_UNKNOWN : DOCTOR_PROBLEM, "secure-boot",
			   SIGN_MODULES, "%s, and modules need a signature: ours %s",
			   secure ? "on" : "off",
			   file->is_signed ? "has one, whose key may not be trusted" :
			   file->found ? "has none" : "is yet to be built");
}

/* The mount table's paths start at the root, which is above the sysfs tree. */
static bool tracing_is_off(const struct mntent *mount)
{
	char state[4];

	return !strcmp(mount->mnt_type, "tracefs") &&
	       sysfs_read(state, sizeof(state), "..%s/tracing_on", mount->mnt_dir) && *state == '0';
}

static void check_mount(struct doctor *doctor, const char *type, const char *need,
			const char *remedy)
{
	FILE *mounts = setmntent(sysfs_path(DOCTOR_PROC "mounts").text, "re");
	struct mntent *mount = NULL;

	while (mounts && (mount = getmntent(mounts)) && strcmp(mount->mnt_type, type))
		;
	if (mount && tracing_is_off(mount)) {
		char command[PATH_MAX];

		snprintf(command, sizeof(command), "echo 1 >%s/tracing_on", mount->mnt_dir);
		doctor_say(doctor, DOCTOR_WARNING, type, command,
			   "tracing_on is 0, so %s/trace gets no samples; 'dpuscope record' still works",
			   mount->mnt_dir);
	} else if (mount) {
		doctor_ok(doctor, type, "mounted at %s", mount->mnt_dir);
	} else {
		doctor_say(doctor, DOCTOR_WARNING, type, remedy, "not mounted, and %s", need);
	}
	if (mounts)
		endmntent(mounts);
}

void doctor_judge_governor(struct doctor *doctor, const char *governor)
{
	if (!*governor)
		doctor_ok(doctor, "governor", "the kernel does not set the CPUs' frequency");
	else if (!strcmp(governor, "performance"))
		doctor_ok(doctor, "governor", "performance");
	else
		doctor_say(doctor, DOCTOR_WARNING, "governor",
			   "cpupower frequency-set -g performance",
			   "%s lets the frequency vary, and the latency with it", governor);
}

static void check_governor(struct doctor *doctor)
{
	char governor[32];

	side_read_governor(governor, sizeof(governor));
	doctor_judge_governor(doctor, governor);
}

static void check_memlock(struct doctor *doctor)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY)
		doctor_ok(doctor, "memlock", "unlimited");
	else if (limit.rlim_cur >= ENOUGH_MEMLOCK)
		doctor_ok(doctor, "memlock", "%s", units_bytes(limit.rlim_cur).text);
	else
		doctor_say(doctor, DOCTOR_WARNING, "memlock",
			   "raise memlock in /etc/security/limits.conf, and log in again",
			   "%s limits verbs programs that are not root's, though not bench",
			   units_bytes(limit.rlim_cur).text);
}

/* OFED's modules, and all that is built against them, depend on its mlx_compat. */
void doctor_check_rdma_stack(struct doctor *doctor)
{
	struct module_file engine, core;
	bool ofed;

	module_describe("dpuscope_rdma", &engine);
	module_describe("ib_core", &core);
	ofed = module_is_loaded("ib_core") ? module_is_loaded("mlx_compat") : core.needs_ofed;
	if (module_is_loaded("dpuscope_rdma") || ofed == engine.needs_ofed)
		doctor_ok(doctor, "rdma-stack", "%s", ofed ? "OFED" : "the kernel's own");
	else if (ofed)
		doctor_say(doctor, DOCTOR_PROBLEM, "rdma-stack",
			   "install OFED's headers for this kernel, and rebuild; never force the load",
			   "OFED has replaced the kernel's own, and dpuscope-rdma is not built for its symbols");
	else
		doctor_say(doctor, DOCTOR_PROBLEM, "rdma-stack",
			   "rebuild it with DPUSCOPE_OFED=none, or start OFED's drivers",
			   "the kernel's own, but dpuscope-rdma is built for OFED's symbols");
}

void doctor_check_host(struct doctor *doctor)
{
	struct module_file file;

	doctor_subject(doctor, "host", "");
	module_describe("dpuscope", &file);
	check_module(doctor, &file);
	check_signing(doctor, &file);
	check_mount(doctor, "debugfs", "the echo and cat interface needs it",
		    "mount -t debugfs none /sys/kernel/debug");
	check_mount(doctor, "tracefs", "recording needs it",
		    "mount -t tracefs none /sys/kernel/tracing");
	check_governor(doctor);
	check_memlock(doctor);
}
