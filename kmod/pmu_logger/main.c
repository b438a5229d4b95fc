// SPDX-License-Identifier: GPL-2.0
/*
 * The debugfs interface of ARM's pmu_logger, on dpuscope's sampler. Its consumers need a bprint
 * event. It is a separate module because any module that logs one makes the kernel print a banner.
 */
#include <linux/capability.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "observe/arith.h"
#include "observe/sampler.h"

#define NR_LOGGED	4
#define LINE_LEN	160

#define LINE_FORMAT \
	"Cycles: %08llx Counter_0: %08llx Counter_1: %08llx Counter_2: %08llx Counter_3: %08llx\n"

static int pmu_type = -1;
module_param(pmu_type, int, 0444);
MODULE_PARM_DESC(pmu_type, "Take event codes from the perf PMU of this type, not from dpuscope");

static bool enable_ftrace = true;
static bool enable_console;
static struct dentry *directory;

static DEFINE_MUTEX(logger_lock);	/* protects running, period_us and codes */
static struct dpuscope_sampler *running;
static u64 period_us;
static struct code {
	bool set;
	u64 value;
} codes[NR_LOGGED];

/* @store may be NULL. Both are called under logger_lock. */
struct logger_file {
	const char *name;
	int (*show)(int index, char *line);
	int (*store)(int index, const char *line, struct dpuscope_error *err);
	int index;
};

static void emit(struct dpuscope_device *dev, const struct dpuscope_sample *sample)
{
	const u64 *deltas = sample->by_index;

	/* Log nothing if the device has gone, since a line of zeros would say that it is idle. */
	if (!sample->nr)
		return;
	if (READ_ONCE(enable_ftrace))
		trace_printk(LINE_FORMAT, sample->cycles, deltas[0], deltas[1], deltas[2],
			     deltas[3]);
	if (READ_ONCE(enable_console))
		pr_info(LINE_FORMAT, sample->cycles, deltas[0], deltas[1], deltas[2], deltas[3]);
}

static void fill_spec(struct dpuscope_counter_spec *spec, int index, u64 code)
{
	if (pmu_type < 0) {
		snprintf(spec->name, sizeof(spec->name), "0x%llx", code);
		return;
	}
	snprintf(spec->name, sizeof(spec->name), "Counter_%d", index);
	spec->perf = true;
	spec->perf_type = pmu_type;
	spec->perf_config[0] = code;
}

/* Creates a sampler on the bound device with the lowest index. */
static struct dpuscope_sampler *create(const struct code *from, u64 with_period_us,
				       struct dpuscope_error *err)
{
	struct dpuscope_device *dev = dpuscope_device_next(0);
	struct dpuscope_sampler *sampler;
	struct dpuscope_counter_spec *specs;
	int i;

	if (!dev)
		return ERR_PTR(dpuscope_error_set(err, -ENODEV,
						  "no device is bound: load dpuscope with bdf="));
	specs = kcalloc(DPUSCOPE_NR_COUNTERS, sizeof(*specs), GFP_KERNEL);
	if (!specs) {
		dpuscope_device_put(dev);
		return ERR_PTR(dpuscope_error_set(err, -ENOMEM, "not enough memory for counters"));
	}
	for (i = 0; i < NR_LOGGED; i++)
		if (from[i].set)
			fill_spec(&specs[i], i, from[i].value);
	sampler = dpuscope_sampler_create(dev, specs, 0, with_period_us, err);
	kfree(specs);
	dpuscope_device_put(dev);
	return sampler;
}

static int control_show(int index, char *line)
{
	return scnprintf(line, LINE_LEN, "%s\n", running ? "enabled" : "disabled");
}

static int control_store(int index, const char *line, struct dpuscope_error *err)
{
	struct dpuscope_sampler *sampler;
	int ret;

	if (running) {
		dpuscope_sampler_destroy(running);
		running = NULL;
		return 0;
	}
	sampler = create(codes, period_us, err);
	if (IS_ERR(sampler))
		return PTR_ERR(sampler);
	ret = dpuscope_sampler_start(sampler, KBUILD_MODNAME, emit, err);
	if (ret)
		dpuscope_sampler_destroy(sampler);
	else
		running = sampler;
	return ret;
}

static int period_show(int index, char *line)
{
	return scnprintf(line, LINE_LEN, "%llu\n", dpuscope_us_to_ticks(period_us, HZ));
}

static int period_store(int index, const char *line, struct dpuscope_error *err)
{
	u64 next_us;
	int ret;

	ret = dpuscope_period_parse_jiffies(line, &next_us, err);
	if (!ret && running)
		ret = dpuscope_sampler_check_period(running, next_us, err);
	if (ret)
		return ret;
	period_us = next_us;
	if (running)
		dpuscope_sampler_set_period(running, period_us);
	return 0;
}

static int counter_show(int index, char *line)
{
	if (!codes[index].set)
		return scnprintf(line, LINE_LEN, "none\n");
	return scnprintf(line, LINE_LEN, "0x%llx\n", codes[index].value);
}

static int counter_store(int index, const char *line, struct dpuscope_error *err)
{
	struct code next[NR_LOGGED] = {};
	struct dpuscope_sampler *trial;

	if (kstrtou64(line, 16, &next[index].value))
		return dpuscope_error_set(err, -EINVAL, "\"%s\" is not a hexadecimal event code",
					  line);
	next[index].set = true;
	/* The period may yet change, and is checked at the start. */
	trial = create(next, DPUSCOPE_MAX_PERIOD_US, err);
	if (IS_ERR(trial))
		return PTR_ERR(trial) == -ENOENT ? -EINVAL : PTR_ERR(trial);
	dpuscope_sampler_destroy(trial);
	codes[index] = next[index];
	return 0;
}

static int values_show(int index, char *line)
{
	struct dpuscope_sample *sample = kzalloc(sizeof(*sample), GFP_KERNEL);
	int len;

	if (!sample)
		return -ENOMEM;
	if (running)
		dpuscope_sampler_peek(running, sample);
	len = scnprintf(line, LINE_LEN, LINE_FORMAT, sample->cycles, sample->by_index[0],
			sample->by_index[1], sample->by_index[2], sample->by_index[3]);
	kfree(sample);
	return len;
}

/* debugfs_create_bool() is not used for these, since it checks no capability. */
static bool *const switches[] = { &enable_ftrace, &enable_console };

static int switch_show(int index, char *line)
{
	return scnprintf(line, LINE_LEN, "%c\n", *switches[index] ? 'Y' : 'N');
}

static int switch_store(int index, const char *line, struct dpuscope_error *err)
{
	bool on;

	if (kstrtobool(line, &on))
		return dpuscope_error_set(err, -EINVAL, "a switch takes 1 or 0, not \"%s\"", line);
	WRITE_ONCE(*switches[index], on);
	return 0;
}

static const struct logger_file files[] = {
	{ "control", control_show, control_store },
	{ "period_jiffies", period_show, period_store },
	{ "counter0", counter_show, counter_store, 0 },
	{ "counter1", counter_show, counter_store, 1 },
	{ "counter2", counter_show, counter_store, 2 },
	{ "counter3", counter_show, counter_store, 3 },
	{ "values", values_show },
	{ "enable_ftrace", switch_show, switch_store, 0 },
	{ "enable_console", switch_show, switch_store, 1 },
};

/* seq_file keeps one text across short reads, so that a line is never made of two samples. */
static int file_show(struct seq_file *seq, void *unused)
{
	const struct logger_file *entry = seq->private;
	char line[LINE_LEN];
	int len;

	if (mutex_lock_killable(&logger_lock))
		return -EINTR;
	len = entry->show(entry->index, line);
	mutex_unlock(&logger_lock);
	if (len > 0)
		seq_puts(seq, line);
	return min(len, 0);
}

static int file_open(struct inode *inode, struct file *file)
{
	const struct logger_file *entry = inode->i_private;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if ((file->f_mode & FMODE_WRITE) && !entry->store)
		return -EACCES;
	return single_open(file, file_show, inode->i_private);
}

static ssize_t file_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	const struct logger_file *entry = file_inode(file)->i_private;
	struct dpuscope_error err;
	char line[LINE_LEN] = {};
	int ret;

	if (!len)
		return 0;
	/* Any write at all toggles control. */
	if (len >= sizeof(line) && entry->store != control_store)
		return -E2BIG;
	if (copy_from_user(line, from, min(len, sizeof(line) - 1)))
		return -EFAULT;
	if (mutex_lock_killable(&logger_lock))
		return -EINTR;
	ret = entry->store(entry->index, strim(line), &err);
	mutex_unlock(&logger_lock);
	if (ret)
		pr_info_ratelimited("%s: %s\n", entry->name, err.text);
	return ret ?: len;
}

static const struct file_operations file_fops = {
	.owner = THIS_MODULE,
	.open = file_open,
	.release = single_release,
	.read = seq_read,
	.write = file_write,
	.llseek = seq_lseek,
};

static int __init pmu_logger_init(void)
{
	size_t i;

	period_us = dpuscope_ticks_to_us(DPUSCOPE_DEFAULT_PERIOD_JIFFIES, HZ);
	for (i = 0; pmu_type < 0 && i < NR_LOGGED; i++)
		codes[i] = (struct code){ true, DPUSCOPE_MEANS_BYTES_TO_HOST + i };

	directory = debugfs_create_dir("cci_pmu_logger", NULL);
	if (IS_ERR(directory)) {
		pr_err("cannot create cci_pmu_logger in debugfs: %pe\n", directory);
		return -ENODEV;
	}
	for (i = 0; i < ARRAY_SIZE(files); i++)
		debugfs_create_file(files[i].name, files[i].store ? 0600 : 0400, directory,
				    (void *)&files[i], &file_fops);
	return 0;
}
module_init(pmu_logger_init);

static void __exit pmu_logger_exit(void)
{
	debugfs_remove(directory);
	if (running)
		dpuscope_sampler_destroy(running);
}
module_exit(pmu_logger_exit);

MODULE_DESCRIPTION("ARM's pmu_logger interface for dpuscope's counters");
MODULE_LICENSE("GPL");
MODULE_VERSION(DPUSCOPE_VERSION);
