// SPDX-License-Identifier: GPL-2.0
/* Reads counters at a fixed period, in a thread since most sources sleep. It resets none. */
#include <linux/freezer.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/slab.h>
#include <linux/timex.h>

#include "arith.h"
#include "counter.h"
#include "sampler.h"

/* @ref has no reader if the counter is unset. @repeat is set if a lower index has the same one. */
struct sampled_counter {
	struct dpuscope_counter_ref ref;
	bool repeat;
};

/* The readings at the start of the current interval. */
struct baseline {
	u64 seq;
	u64 time_ns;
	u64 cycles;
	struct dpuscope_track tracks[DPUSCOPE_NR_COUNTERS];
};

struct dpuscope_sampler {
	struct dpuscope_device *dev;
	struct dpuscope_catalog catalog;
	struct dpuscope_reader *perf[DPUSCOPE_NR_COUNTERS];
	struct sampled_counter counters[DPUSCOPE_NR_COUNTERS];
	struct dpuscope_reader *used[DPUSCOPE_NR_COUNTERS];
	u32 nr_used;

	u64 period_ns;
	dpuscope_emit_fn *emit;
	struct task_struct *thread;
	struct dpuscope_sample sample;

	struct mutex read_lock;		/* protects the readers and the baseline */
	struct baseline baseline;
};

static u64 cycles_hz(void)
{
#if defined(CONFIG_X86)
	return tsc_khz * 1000ULL;
#elif defined(CONFIG_ARM64)
	return arch_timer_get_cntfrq();
#else
	return 0;
#endif
}

static const char *name_of(const struct sampled_counter *counter)
{
	return counter->ref.reader->counters[counter->ref.index].name;
}

int dpuscope_period_check(u64 period_us, struct dpuscope_error *err)
{
	if (period_us < DPUSCOPE_MIN_PERIOD_US || period_us > DPUSCOPE_MAX_PERIOD_US)
		return dpuscope_error_set(err, -EINVAL,
					  "a period of %llu us is out of range: it may be %d us to %ld s",
					  period_us, DPUSCOPE_MIN_PERIOD_US,
					  DPUSCOPE_MAX_PERIOD_US / USEC_PER_SEC);
	return 0;
}

int dpuscope_sampler_check_period(const struct dpuscope_sampler *sampler, u64 period_us,
				  struct dpuscope_error *err)
{
	const struct sampled_counter *counter;
	int ret = dpuscope_period_check(period_us, err);
	u32 i;

	for (i = 0; !ret && i < DPUSCOPE_NR_COUNTERS; i++) {
		counter = &sampler->counters[i];
		if (counter->ref.reader && period_us < counter->ref.reader->min_period_us)
			ret = dpuscope_error_set(err, -EINVAL,
						 "counter %s needs a period of at least %llu us, not %llu: lengthen the period, or choose another counter",
						 name_of(counter),
						 counter->ref.reader->min_period_us, period_us);
	}
	return ret;
}
EXPORT_SYMBOL_GPL(dpuscope_sampler_check_period);

static int find_source(struct dpuscope_sampler *sampler, u32 i,
		       const struct dpuscope_counter_spec *spec, struct dpuscope_counter_ref *ref,
		       struct dpuscope_error *err)
{
	if (!spec->perf)
		return dpuscope_catalog_find(&sampler->catalog, spec->name, ref, err);

	sampler->perf[i] = dpuscope_reader_open(sampler->dev, DPUSCOPE_SOURCE_PERF);
	if (!sampler->perf[i])
		return dpuscope_error_set(err, -ENOMEM, "not enough memory for a perf event");
	*ref = (struct dpuscope_counter_ref){ sampler->perf[i], 0 };
	return dpuscope_spec_check_label(spec, err) ?: dpuscope_perf_open(ref->reader, spec, err);
}

static int add_counter(struct dpuscope_sampler *sampler, u32 i, struct dpuscope_counter_ref ref,
		       struct dpuscope_error *err)
{
	struct sampled_counter *counter = &sampler->counters[i], *earlier;
	bool used = false;

	counter->ref = ref;
	for (earlier = sampler->counters; earlier < counter; earlier++) {
		used |= earlier->ref.reader == ref.reader;
		if (!earlier->ref.reader || strcmp(name_of(earlier), name_of(counter)))
			continue;
		if (earlier->ref.reader != ref.reader)
			return dpuscope_error_set(err, -EINVAL,
						  "two counters would be called %s: choose another label",
						  name_of(counter));
		counter->repeat = true;
	}
	if (!used)
		sampler->used[sampler->nr_used++] = ref.reader;
	return 0;
}

static int add_counters(struct dpuscope_sampler *sampler, struct dpuscope_counter_spec *specs,
			u32 optional, struct dpuscope_error *err)
{
	struct dpuscope_counter_ref ref;
	int ret;
	u32 i;

	for (i = 0; i < DPUSCOPE_NR_COUNTERS; i++) {
		if (!specs[i].name[0] && !specs[i].perf)
			continue;
		ret = find_source(sampler, i, &specs[i], &ref, err);
		if (ret && (optional & BIT(i)))
			continue;
		ret = ret ?: add_counter(sampler, i, ref, err) ?:
		      dpuscope_spec_set_name(&specs[i], name_of(&sampler->counters[i]), err);
		if (ret)
			return ret;
	}
	return 0;
}

struct dpuscope_sampler *dpuscope_sampler_create(struct dpuscope_device *dev,
						 struct dpuscope_counter_spec *specs, u32 optional,
						 u64 period_us, struct dpuscope_error *err)
{
	struct dpuscope_sampler *sampler = kzalloc(sizeof(*sampler), GFP_KERNEL);
	int ret;

	if (!sampler)
		return ERR_PTR(dpuscope_error_set(err, -ENOMEM, "not enough memory for a sampler"));
	dpuscope_device_get(dev);
	sampler->dev = dev;
	sampler->period_ns = period_us * NSEC_PER_USEC;
	mutex_init(&sampler->read_lock);

	ret = dpuscope_catalog_open(&sampler->catalog, dev, err) ?:
	      add_counters(sampler, specs, optional, err) ?:
	      dpuscope_sampler_check_period(sampler, period_us, err);
	if (ret) {
		dpuscope_sampler_destroy(sampler);
		return ERR_PTR(ret);
	}
	return sampler;
}
EXPORT_SYMBOL_GPL(dpuscope_sampler_create);

/* Returns the end of the list, once @word is added. Formatting it would cost several times more. */
static char *add_word(char *list, const char *word)
{
	size_t len = strnlen(word, DPUSCOPE_COUNTER_NAME_LEN - 1);
	char *end = list + strlen(list);

	if (end != list)
		*end++ = ' ';
	memcpy(end, word, len);
	end[len] = '\0';
	return end + len;
}

static void append(struct dpuscope_sample *sample, const char *name, u64 delta)
{
	char *end = add_word(sample->text, name);

	add_word(sample->names, name);
	*end++ = '=';
	scnprintf(end, sample->text + sizeof(sample->text) - end, "%llu", delta);
	sample->deltas[sample->nr++] = delta;
}

/* Ends the interval that began at @from, and moves @from to its end. */
static void measure(struct dpuscope_sampler *sampler, struct baseline *from,
		    struct dpuscope_sample *sample)
{
	u64 time_ns = ktime_get_ns(), cycles = get_cycles();
	const struct sampled_counter *counter;
	struct dpuscope_reader *reader;
	u32 i;

	lockdep_assert_held(&sampler->read_lock);
	for (i = 0; i < sampler->nr_used; i++) {
		dpuscope_reader_read(sampler->used[i]);
		/* With the engine's own time, busy_ns never exceeds the interval. */
		if (!sampler->used[i]->error && sampler->used[i]->time_ns)
			time_ns = sampler->used[i]->time_ns;
	}

	memset(sample, 0, offsetof(struct dpuscope_sample, names));
	sample->names[0] = '\0';
	sample->text[0] = '\0';
	sample->seq = from->seq++;
	sample->interval_ns = time_ns - from->time_ns;
	/* Timestamp counters may differ between CPUs, and restart after a suspend. */
	sample->cycles = cycles > from->cycles ? cycles - from->cycles : 0;
	sample->cycles_hz = cycles_hz();
	from->time_ns = time_ns;
	from->cycles = cycles;

	for (i = 0; i < DPUSCOPE_NR_COUNTERS; i++) {
		counter = &sampler->counters[i];
		reader = counter->ref.reader;
		if (!reader || reader->error)
			from->tracks[i].valid = false;
		else if (dpuscope_track_step(&from->tracks[i], reader->values[counter->ref.index],
					     &sample->by_index[i]) && !counter->repeat)
			append(sample, name_of(counter), sample->by_index[i]);
	}
}

static void advance(struct dpuscope_sampler *sampler)
{
	mutex_lock(&sampler->read_lock);
	measure(sampler, &sampler->baseline, &sampler->sample);
	mutex_unlock(&sampler->read_lock);
}

void dpuscope_sampler_peek(struct dpuscope_sampler *sampler, struct dpuscope_sample *sample)
{
	struct baseline copy;
	u32 i;

	mutex_lock(&sampler->read_lock);
	copy = sampler->baseline;
	measure(sampler, &copy, sample);
	/* A source reports a reset only once, so pass that on to the next real sample. */
	for (i = 0; i < DPUSCOPE_NR_COUNTERS; i++)
		sampler->baseline.tracks[i].valid &= copy.tracks[i].valid;
	mutex_unlock(&sampler->read_lock);
}
EXPORT_SYMBOL_GPL(dpuscope_sampler_peek);

/* Returns false if something else woke the thread. */
static bool sleep_until(struct dpuscope_sampler *sampler, u64 deadline_ns, u64 period_ns)
{
	ktime_t deadline = ns_to_ktime(deadline_ns);

	set_current_state(TASK_INTERRUPTIBLE);
	if (!kthread_should_stop() && READ_ONCE(sampler->period_ns) == period_ns)
		return !schedule_hrtimeout_range(&deadline, 0, HRTIMER_MODE_ABS);
	__set_current_state(TASK_RUNNING);
	return false;
}

static int sample_loop(void *arg)
{
	struct dpuscope_sampler *sampler = arg;
	u64 period_ns = 0, deadline_ns = 0;

	/* A suspended device must get no firmware commands. */
	set_freezable();
	while (!kthread_freezable_should_stop(NULL)) {
		if (period_ns != READ_ONCE(sampler->period_ns)) {
			period_ns = READ_ONCE(sampler->period_ns);
			deadline_ns = sampler->baseline.time_ns + period_ns;
		}
		if (!sleep_until(sampler, deadline_ns, period_ns))
			continue;
		advance(sampler);
		sampler->emit(sampler->dev, &sampler->sample);
		cond_resched();
		deadline_ns = dpuscope_deadline_next(deadline_ns, period_ns, ktime_get_ns());
	}
	return 0;
}

static int take_baseline(struct dpuscope_sampler *sampler, struct dpuscope_error *err)
{
	const struct sampled_counter *counter;
	u32 i;

	advance(sampler);
	sampler->baseline.seq = 0;
	for (i = 0; i < DPUSCOPE_NR_COUNTERS; i++) {
		counter = &sampler->counters[i];
		if (counter->ref.reader && counter->ref.reader->error)
			return dpuscope_error_set(err, -EIO, "cannot read counter %s: %s",
						  name_of(counter),
						  dpuscope_reader_trouble(counter->ref.reader));
	}
	return 0;
}

int dpuscope_sampler_start(struct dpuscope_sampler *sampler, const char *name,
			   dpuscope_emit_fn *emit, struct dpuscope_error *err)
{
	struct task_struct *thread;
	int ret = 0;
	u32 i;

	if (!sampler->nr_used)
		return dpuscope_error_set(err, -EINVAL, "%s has no counter to sample: set counter0",
					  dpuscope_device_name(sampler->dev));
	for (i = 0; !ret && i < sampler->nr_used; i++)
		ret = dpuscope_reader_start(sampler->used[i], err);
	if (ret)
		return ret;

	thread = kthread_create(sample_loop, sampler, "%s", name);
	if (IS_ERR(thread))
		return dpuscope_error_set(err, PTR_ERR(thread), "cannot start the sampler: %s",
					  dpuscope_thread_trouble(PTR_ERR(thread)));
	ret = take_baseline(sampler, err);
	if (ret) {
		kthread_stop(thread);
		return ret;
	}
	/* Use nice, which lets it seek an idle CPU. A real-time thread would preempt a poller. */
	set_user_nice(thread, MIN_NICE);
	sampler->emit = emit;
	sampler->thread = thread;
	wake_up_process(thread);
	return 0;
}
EXPORT_SYMBOL_GPL(dpuscope_sampler_start);

void dpuscope_sampler_set_period(struct dpuscope_sampler *sampler, u64 period_us)
{
	WRITE_ONCE(sampler->period_ns, period_us * NSEC_PER_USEC);
	wake_up_process(sampler->thread);
}
EXPORT_SYMBOL_GPL(dpuscope_sampler_set_period);

void dpuscope_sampler_destroy(struct dpuscope_sampler *sampler)
{
	u32 i;

	if (sampler->thread) {
		kthread_stop(sampler->thread);
		advance(sampler);
		sampler->sample.last = true;
		sampler->emit(sampler->dev, &sampler->sample);
	}
	for (i = 0; i < DPUSCOPE_NR_COUNTERS; i++)
		dpuscope_reader_close(sampler->perf[i]);
	dpuscope_catalog_close(&sampler->catalog);
	dpuscope_device_put(sampler->dev);
	kfree(sampler);
}
EXPORT_SYMBOL_GPL(dpuscope_sampler_destroy);
