/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What commands that run at the same time know of each other. It is kept as locks on files,
 * so the kernel withdraws a command however that ends.
 *
 * A command that cannot write the directory, such as one without root, goes on alone: it
 * gets no lock, and finds every roster empty.
 */
#ifndef DPUSCOPE_HOST_LOCK_H
#define DPUSCOPE_HOST_LOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct lock_text {
	char text[128];
};

/* Only tests change these. The patience is how long one holder may keep us waiting. */
extern const char *lock_directory;
extern unsigned int lock_patience_ms;

/* Returns the path of the file NAME.@suffix in the directory. */
struct lock_text lock_path(const char *name, const char *suffix);

/* Returns "process 12 (dpuscope bench -p 5e:00.0)". */
struct lock_text lock_describe(pid_t pid);

/*
 * Takes the one lock under which commands load modules, bind devices and undo both. If the
 * holder keeps it too long, this returns -EBUSY and names the holder.
 */
int lock_take(bool interruptible);
void lock_drop(void);

enum roster_role {
	ROSTER_SHARES,
	ROSTER_OWNS,
};

/*
 * The commands that are using one thing, and a record that they have in common. The record
 * lasts only while the roster has a member. All of these calls need the lock.
 */
struct roster {
	struct lock_text path;
	int fd;
};

#define ROSTER_CLOSED	((struct roster){ .fd = -1 })

/* Opens the roster without joining it. */
void roster_open(struct roster *roster, const char *name);
void roster_join(const struct roster *roster, enum roster_role role);

/* Leaves the roster, and removes it if it is empty. Without the lock, call roster_abandon(). */
void roster_close(struct roster *roster);
void roster_abandon(struct roster *roster);

/* Returns the process of another member that has @role, or 0. */
pid_t roster_find(const struct roster *roster, enum roster_role role);
bool roster_has_others(const struct roster *roster);

/* Leaves @record as it is if there is none. */
void roster_read(const struct roster *roster, void *record, size_t size);
void roster_write(const struct roster *roster, const void *record, size_t size);

/* Dismisses every member. Whoever opens the roster next finds it empty. */
void roster_dissolve(const struct roster *roster);
bool roster_is_dissolved(const struct roster *roster);

#endif
