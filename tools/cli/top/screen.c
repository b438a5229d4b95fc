// SPDX-License-Identifier: GPL-2.0
/* Shows top on a terminal, with a graph for each device, and keys to sort and scroll. */
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/top/top.h"
#include "common/params.h"

#define HISTORY_LEN	60
#define GRAPH_MARGIN	34
#define NR_LEVELS	8
/* The title and the headings do not scroll. */
#define NR_FIXED_LINES	2

/* The recent rates of a device's SUM and OTHER together, with the newest last. NaN is unknown. */
struct history {
	char device[TOP_NAME_LEN];
	double rates[DPUSCOPE_NR_DIRECTIONS][HISTORY_LEN];
};

struct top_screen {
	SCREEN *terminal;
	int resize_fd;
	bool utf8;
	struct top_view view;
	int scrolled;
	int nr_lines;
	struct history *histories;
	size_t nr_histories;
};

static struct history *find_history(const struct top_screen *screen, const char *device)
{
	for (size_t i = 0; i < screen->nr_histories; i++)
		if (!strcmp(screen->histories[i].device, device))
			return &screen->histories[i];
	return NULL;
}

static struct history *add_history(struct top_screen *screen)
{
	struct history *history = array_append(&screen->histories, &screen->nr_histories,
					       sizeof(*history));

	for (int i = 0; history && i < DPUSCOPE_NR_DIRECTIONS; i++)
		for (int n = 0; n < HISTORY_LEN; n++)
			history->rates[i][n] = NAN;
	return history;
}

static void remember(struct top_screen *screen, const struct top_device *device)
{
	struct history *history = find_history(screen, device->name) ?: add_history(screen);

	if (!history)
		return;
	memcpy(history->device, device->name, sizeof(history->device));
	for (int i = 0; i < DPUSCOPE_NR_DIRECTIONS; i++) {
		double sum = top_rate(&device->sum, i), other = top_rate(&device->unexplained, i);
		double *rates = history->rates[i];

		memmove(rates, rates + 1, (HISTORY_LEN - 1) * sizeof(*rates));
		/* A SUM of 0 beside an unknown OTHER does not show that the device is idle. */
		rates[HISTORY_LEN - 1] = isnan(other) && sum > 0 ? sum : fmax(sum, 0) + other;
	}
}

/* Moves to the place of the next line, and returns false if that is off the screen. */
static bool next_line(struct top_screen *screen)
{
	int line = screen->nr_lines++;

	if (line >= NR_FIXED_LINES) {
		line -= screen->scrolled;
		if (line < NR_FIXED_LINES)
			return false;
	}
	return line < LINES - 1 && move(line, 0) == OK;
}

static void draw_text(const char *text, attr_t look)
{
	attrset(look);
	printw("%-*.*s", COLS, COLS, text);
	attrset(A_NORMAL);
}

static void draw_graph(struct top_screen *screen, const char *label, const double *rates)
{
	static const char plain[NR_LEVELS + 1] = { ' ', '_', '.', ':', '-', '=', '+', '*', '#' };
	int len = COLS - GRAPH_MARGIN < HISTORY_LEN ? COLS - GRAPH_MARGIN : HISTORY_LEN;
	double peak = NAN;

	if (len <= 0 || !next_line(screen))
		return;
	rates += HISTORY_LEN - len;
	for (int i = 0; i < len; i++)
		peak = fmax(peak, rates[i]);
	printw("   %-8s|", label);
	for (int i = 0; i < len; i++) {
		int level = rates[i] > 0 ? ceil(rates[i] / peak * NR_LEVELS) : 0;

		/* In UTF-8 these are U+2581 to U+2588, the blocks of one to eight eighths. */
		if (screen->utf8 && level)
			printw("\xe2\x96%c", 0x80 + level);
		else
			addch(plain[level]);
	}
	if (isnan(peak))
		printw("| peak unknown");
	else
		printw("| peak %.5g MB/s", peak / 1e6);
}

static void draw_line(enum top_line kind, const char *text, const struct top_device *device,
		      void *arg)
{
	struct top_screen *screen = arg;
	const struct history *history;

	if (next_line(screen))
		draw_text(text, kind == TOP_LINE_HEADINGS ? A_REVERSE :
				kind == TOP_LINE_ROW ? A_NORMAL : A_BOLD);
	history = kind == TOP_LINE_DEVICE ? find_history(screen, device->name) : NULL;
	for (int i = 0; history && i < DPUSCOPE_NR_DIRECTIONS; i++)
		draw_graph(screen, dpuscope_direction_names[i], history->rates[i]);
}

static void draw_once(struct top_screen *screen, struct top *top)
{
	char keys[TOP_LINE_LEN];

	erase();
	screen->nr_lines = 0;
	screen->view.width = COLS;
	if (top->nr_samples > 1)
		top_render(top, &screen->view);
	else
		draw_line(TOP_LINE_TITLE, "dpuscope top  measuring", NULL, screen);
	snprintf(keys, sizeof(keys), "q quit  < > sort by %s  r %s  up/down scroll",
		 top_sort_name(screen->view.sort), screen->view.reverse ? "reversed" : "reverse");
	move(LINES - 1, 0);
	draw_text(*top->warning ? top->warning : keys, A_REVERSE);
}

/* How far it can scroll is known only once it has been drawn. */
static void draw(struct top_screen *screen, struct top *top)
{
	int most;

	if (screen->scrolled < 0)
		screen->scrolled = 0;
	draw_once(screen, top);
	most = screen->nr_lines > LINES - 1 ? screen->nr_lines - (LINES - 1) : 0;
	if (screen->scrolled > most) {
		screen->scrolled = most;
		draw_once(screen, top);
	}
	refresh();
}

void top_screen_update(struct top_screen *screen, struct top *top)
{
	for (size_t i = 0; top->nr_samples > 1 && i < top->nr_devices; i++)
		remember(screen, &top->devices[i]);
	draw(screen, top);
}

static void take_key(struct top_screen *screen, int key)
{
	struct top_view *view = &screen->view;
	int nr_orders = top_nr_columns + 1;

	if (key == '>' || key == KEY_RIGHT)
		view->sort = (view->sort + 1) % nr_orders;
	else if (key == '<' || key == KEY_LEFT)
		view->sort = (view->sort + nr_orders - 1) % nr_orders;
	else if (key == 'r')
		view->reverse = !view->reverse;
	else if (key == KEY_DOWN || key == KEY_UP)
		screen->scrolled += key == KEY_DOWN ? 1 : -1;
	else if (key == KEY_NPAGE || key == KEY_PPAGE)
		screen->scrolled += (key == KEY_NPAGE ? 1 : -1) * (LINES - 1 - NR_FIXED_LINES);
	else if (key == KEY_HOME)
		screen->scrolled = 0;
}

void top_screen_fds(const struct top_screen *screen, struct pollfd *fds)
{
	fds[0] = (struct pollfd){ isatty(STDIN_FILENO) ? STDIN_FILENO : -1, POLLIN, 0 };
	fds[1] = (struct pollfd){ screen->resize_fd, POLLIN, 0 };
}

bool top_screen_react(struct top_screen *screen, struct top *top, const struct pollfd *fds)
{
	struct signalfd_siginfo info;
	struct winsize size;
	int key;

	if (fds[0].revents & ~POLLIN)
		return false;
	if (fds[1].revents && read(screen->resize_fd, &info, sizeof(info)) > 0 &&
	    !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size)) {
		resizeterm(size.ws_row, size.ws_col);
		clearok(curscr, TRUE);
	}
	while (fds[0].revents && (key = getch()) != ERR) {
		if (key == 'q')
			return false;
		take_key(screen, key);
	}
	draw(screen, top);
	return true;
}

static SCREEN *open_terminal(void)
{
	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (terminal && !tigetstr("cup")) {
		endwin();
		delscreen(terminal);
		return NULL;
	}
	return terminal;
}

struct top_screen *top_screen_open(void)
{
	struct top_screen *screen = isatty(STDOUT_FILENO) ? calloc(1, sizeof(*screen)) : NULL;
	sigset_t resize;

	if (!screen)
		return NULL;
	setlocale(LC_CTYPE, "");
	screen->terminal = open_terminal();
	if (!screen->terminal) {
		free(screen);
		return NULL;
	}
	screen->utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");
	screen->view = (struct top_view){ .put = draw_line, .arg = screen };
	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	sigprocmask(SIG_BLOCK, &resize, NULL);
	screen->resize_fd = signalfd(-1, &resize, SFD_NONBLOCK | SFD_CLOEXEC);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(50);
	return screen;
}

void top_screen_close(struct top_screen *screen)
{
	endwin();
	delscreen(screen->terminal);
	if (screen->resize_fd >= 0)
		close(screen->resize_fd);
	free(screen->histories);
	free(screen);
}
