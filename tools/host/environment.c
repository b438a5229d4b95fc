// SPDX-License-Identifier: GPL-2.0
/* Collects the facts about the machine that go with a result. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sysfs.h"
#include "base/text.h"
#include "host/environment.h"

/* On Arm, /proc/cpuinfo has no model name, only the part number of the core. */
static void read_cpu(char *cpu, size_t size)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256], value[96];

	if (!file)
		return;
	while (!cpu[0] && fgets(line, sizeof(line), file)) {
		if (sscanf(line, "model name : %95[^\n]", value) == 1)
			snprintf(cpu, size, "%s", value);
		else if (sscanf(line, "CPU part : %95[^\n]", value) == 1)
			snprintf(cpu, size, "Arm part %s", value);
	}
	fclose(file);
}

static long long count_numa_nodes(void)
{
	long long nr = 0;

	sysfs_for_each(entry, "devices/system/node")
		nr += !strncmp(entry.name, "node", strlen("node"));
	return nr ?: -1;
}

static void read_function(struct environment *env, const char *bdf)
{
	long long vendor, device;

	sysfs_read_number(&env->device_numa_node, SYSFS_PCI "%s/numa_node", bdf);
	if (sysfs_read_number(&vendor, SYSFS_PCI "%s/vendor", bdf) &&
	    sysfs_read_number(&device, SYSFS_PCI "%s/device", bdf))
		snprintf(env->pci_id, sizeof(env->pci_id), "%04x:%04x", (uint16_t)vendor,
			 (uint16_t)device);
	if (sysfs_exists(SYSFS_PCI "%s/iommu_group", bdf))
		sysfs_read(env->iommu, sizeof(env->iommu), SYSFS_PCI "%s/iommu_group/type", bdf);
	else
		snprintf(env->iommu, sizeof(env->iommu), "none");
}

void environment_read(struct environment *env, const char *bdf, char *const *argv)
{
	time_t now = time(NULL);
	struct tm utc;

	*env = (struct environment){
		.argv = argv,
		.cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.numa_nodes = count_numa_nodes(),
		.device_numa_node = -1,
	};
	if (gmtime_r(&now, &utc))
		strftime(env->date, sizeof(env->date), "%FT%TZ", &utc);
	uname(&env->system);
	sysfs_read(env->module_version, sizeof(env->module_version), "module/dpuscope/version");
	read_cpu(env->cpu, sizeof(env->cpu));
	read_function(env, bdf);
}

static void emit_if_known(struct emit *e, const char *key, long long value)
{
	emit_u64_if(e, key, NULL, value >= 0, value);
}

static void emit_agent(struct emit *e, const struct dpuscope_peer *agent)
{
	if (!agent->protocol) {
		emit_null(e, "agent", NULL);
		return;
	}
	emit_object(e, "agent");
	emit_string(e, "version", NULL, agent->version);
	emit_u64(e, "protocol", NULL, agent->protocol);
	emit_string(e, "device", NULL, agent->device);
	emit_string(e, "machine", NULL, agent->machine);
	emit_u64(e, "page_bytes", NULL, agent->page_bytes);
	emit_close(e);
}

void environment_emit(struct emit *e, const struct environment *env)
{
	char *command_line = text_shell_words((const char *const *)env->argv);

	emit_string(e, "date", NULL, env->date);
	emit_string(e, "command_line", NULL, command_line);
	emit_string(e, "tool_version", NULL, DPUSCOPE_VERSION);
	emit_string(e, "module_version", NULL, env->module_version);
	emit_string(e, "kernel", NULL, env->system.release);
	emit_string(e, "hostname", NULL, env->system.nodename);
	emit_string(e, "machine", NULL, env->system.machine);
	emit_string(e, "cpu", NULL, env->cpu);
	emit_if_known(e, "cpus", env->cpus);
	emit_if_known(e, "page_bytes", sysconf(_SC_PAGESIZE));
	emit_if_known(e, "numa_nodes", env->numa_nodes);
	emit_if_known(e, "device_numa_node", env->device_numa_node);
	emit_string(e, "pci_id", NULL, env->pci_id);
	emit_string(e, "iommu", NULL, env->iommu);
	emit_agent(e, &env->agent);
	free(command_line);
}
