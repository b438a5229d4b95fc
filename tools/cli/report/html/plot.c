// SPDX-License-Identifier: GPL-2.0
/* Builds a gnuplot script, runs it, and puts the user's texts into the SVG. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/temp.h"
#include "base/text.h"
#include "cli/report/html/plot.h"
#include "process/subprocess.h"

#define FONT			"sans-serif,12"
#define KEY_ROW_HEIGHT		20
/* These give, in characters, the width of the key and that of one curve's sample in it. */
#define KEY_ROW_LEN		98
#define KEY_SAMPLE_LEN		7

static const char common_settings[] =
	"set border 3 lc rgb '#8a94a0'\n"
	"set tics nomirror out scale 0.6,0 textcolor rgb '#3d4650'\n"
	"set grid ytics lt 1 lw 0.7 lc rgb '#dfe3e8' back\n"
	"set lmargin at screen 0.085\n"
	"set rmargin at screen 0.975\n"
	"set tmargin 3\n"
	"set xtics offset 0,0.3\n"
	"set xlabel offset 0,0.7\n";

const char *plot_color(unsigned int index)
{
	static const char *const colors[] = {
		"#0072b2", "#d55e00", "#009e73", "#cc79a7",
		"#e69f00", "#56b4e9", "#5b4b9a", "#444444",
	};

	return colors[index % ARRAY_SIZE(colors)];
}

static void open_part(struct plot *plot, struct plot_part *part)
{
	part->file = open_memstream(&part->data, &part->len);
	plot->failed |= !part->file;
}

static void close_part(struct plot *plot, struct plot_part *part)
{
	plot->failed |= part->file && fclose(part->file);
	part->file = NULL;
}

void plot_add_line(struct plot_part *part, const char *fmt, ...)
{
	va_list args;

	if (!part->file)
		return;
	va_start(args, fmt);
	vfprintf(part->file, fmt, args);
	va_end(args);
	putc('\n', part->file);
}

static char *skip_characters(char *utf8, size_t nr)
{
	for (; nr; nr--)
		while ((*++utf8 & 0xc0) == 0x80)
			;
	return utf8;
}

/* Keeps both ends of a long text, since names tend to differ at the end. */
static void shorten(char *utf8)
{
	size_t len = text_length(utf8), kept = (PLOT_MAX_TEXT_LEN - 3) / 2;
	char *cut, *tail;

	if (len <= PLOT_MAX_TEXT_LEN)
		return;
	cut = skip_characters(utf8, kept);
	tail = skip_characters(utf8, len - kept);
	memset(cut, '.', 3);
	memmove(cut + 3, tail, strlen(tail) + 1);
}

struct plot_text plot_text(struct plot *plot, const char *fmt, ...)
{
	struct plot_text placeholder = { "''" };
	char *raw, *text = NULL;
	va_list args;
	size_t len;

	va_start(args, fmt);
	if (plot->nr_texts < PLOT_MAX_TEXTS && vasprintf(&raw, fmt, args) >= 0) {
		text = text_to_printable(raw);
		free(raw);
	}
	va_end(args);
	plot->failed |= !text;
	if (!text)
		return placeholder;
	shorten(text);
	/* The placeholder is as long as the text, so that gnuplot leaves room for it. */
	len = snprintf(placeholder.text, sizeof(placeholder.text), "'@%u", plot->nr_texts);
	while (len < text_length(text))
		placeholder.text[len++] = '_';
	memcpy(placeholder.text + len, "@'", sizeof("@'"));
	plot->texts[plot->nr_texts++] = text;
	return placeholder;
}

void plot_set_top(struct plot *plot, double top)
{
	double decade = exp10(floor(log10(top / 3))), nr = top / decade;

	plot_set(plot, "set yrange [0:%g]; set ytics %g", top,
		 decade * (nr < 7 ? 1 : nr < 14 ? 2 : 5));
}

void plot_begin(struct plot *plot, const char *title, const char *note)
{
	*plot = (struct plot){};
	open_part(plot, &plot->settings);
	open_part(plot, &plot->curves);
	open_part(plot, &plot->points);
	plot_set(plot, "%s", common_settings);
	plot_set(plot, "set label %s at screen 0.012,1 offset 0,-1 font ',14' tc rgb '#1b232c'",
		 plot_text(plot, "%s", title).text);
	if (note)
		plot_set(plot, "set label %s at screen 0.975,1 offset 0,-1 right tc rgb '#a34700'",
			 plot_text(plot, "%s", note).text);
}

void plot_add_entry(struct plot *plot, bool curve, const char *title, const char *style, ...)
{
	FILE *out = plot->curves.file;
	struct plot_text text;
	va_list args;

	if (plot->failed)
		return;
	if (curve && plot->nr_curves++)
		plot_point(plot, "e");
	fprintf(out, "%s%s ", ftell(out) ? ", " : "", curve ? "'-'" : "keyentry");
	va_start(args, style);
	vfprintf(out, style, args);
	va_end(args);
	fputs(title ? " title " : " notitle", out);
	if (!title)
		return;
	text = plot_text(plot, "%s", title);
	fputs(text.text, out);
	plot->nr_keys++;
	if (strlen(text.text) > plot->key_len)
		plot->key_len = strlen(text.text);
}

static int write_script(const struct plot *plot, int fd, int height)
{
	unsigned int columns = KEY_ROW_LEN / (plot->key_len + KEY_SAMPLE_LEN) ?: 1;
	unsigned int rows = (plot->nr_keys + columns - 1) / columns ?: 1;
	int key_height = rows * KEY_ROW_HEIGHT + 8;

	height += key_height;
	if (dprintf(fd,
		    "set terminal svg size %d,%d noenhanced font '%s' background '#ffffff'\n"
		    "set bmargin at screen %f\n"
		    "set key at screen 0.08,%f left top Left reverse\n"
		    "set key samplen 2.5 spacing 1.1 vertical maxrows %u\n"
		    "%splot %s\n%se\n",
		    PLOT_WIDTH, height, FONT, (key_height + 56.0) / height,
		    (double)key_height / height, rows, plot->settings.data, plot->curves.data,
		    plot->points.data) < 0 ||
	    lseek(fd, 0, SEEK_SET))
		return error_errno(errno, "cannot write a temporary file for gnuplot");
	return 0;
}

static int draw(const struct plot *plot, int height, char **svg)
{
	/* -d leaves the user's start-up files out. */
	const char *const words[] = { "gnuplot", "-d", "/dev/stdin", NULL };
	int script_fd = temp_file(), svg_fd = script_fd < 0 ? script_fd : temp_file(), err;
	struct subprocess gnuplot;
	size_t len;

	err = svg_fd < 0 ? svg_fd : write_script(plot, script_fd, height) ?:
	      subprocess_start(&gnuplot, words, "gnuplot-nox", script_fd, svg_fd) ?:
	      subprocess_wait(&gnuplot);
	if (!err && !lseek(svg_fd, 0, SEEK_SET))
		err = file_read_all(svg_fd, "gnuplot's output", SIZE_MAX, svg, &len);
	if (script_fd >= 0)
		close(script_fd);
	if (svg_fd >= 0)
		close(svg_fd);
	return err;
}

/* Copies or replaces the start of the SVG at @at, and returns how many bytes it has used. */
static size_t translate(const struct plot *plot, const char *id, const char *at, FILE *out)
{
	static const char *const before_id[] = {
		" id='", " id=\"", "href='#", "href=\"#", "url(#",
	};
	static const char own_title[] = "<title>Gnuplot</title>";
	unsigned long index;
	char *end;

	if (*at == '@') {
		index = strtoul(at + 1, &end, 10);
		end += strspn(end, "_");
		if (*end == '@' && index < plot->nr_texts) {
			markup_text(out, plot->texts[index]);
			return end + 1 - at;
		}
	}
	if (!strncmp(at, own_title, strlen(own_title))) {
		markup_element(out, "title", "%s", plot->texts[0]);
		return strlen(own_title);
	}
	/* A curve with no title would show its id as a tooltip. */
	end = strncmp(at, "<title>gnuplot_plot", 19) ? NULL : strstr(at, "</title>");
	if (end)
		return end + strlen("</title>") - at;
	for (size_t i = 0; i < ARRAY_SIZE(before_id); i++) {
		if (!strncmp(at, before_id[i], strlen(before_id[i]))) {
			fprintf(out, "%s%s-", before_id[i], id);
			return strlen(before_id[i]);
		}
	}
	putc(*at, out);
	return 1;
}

static int finish(struct plot *plot, const char *id, const char *drawn, char **svg)
{
	const char *at = strstr(drawn ?: "", "<svg");
	struct plot_part result = {};

	if (!at || !strstr(at, "</svg>"))
		return error_set(EIO, "gnuplot gave no SVG; check that it has the terminal svg");
	open_part(plot, &result);
	while (result.file && *at)
		at += translate(plot, id, at, result.file);
	close_part(plot, &result);
	if (plot->failed) {
		free(result.data);
		return error_errno(ENOMEM, "cannot put the chart together");
	}
	*svg = result.data;
	return 0;
}

int plot_render(struct plot *plot, const char *id, int height, char **svg)
{
	char *drawn = NULL;
	int err;

	close_part(plot, &plot->settings);
	close_part(plot, &plot->curves);
	close_part(plot, &plot->points);
	if (plot->failed && plot->nr_texts == PLOT_MAX_TEXTS)
		err = error_set(E2BIG, "the chart %s has too much in it; give fewer files", id);
	else if (plot->failed)
		err = error_errno(ENOMEM, "cannot put the chart together");
	else
		err = draw(plot, height, &drawn) ?: finish(plot, id, drawn, svg);
	free(drawn);
	free(plot->settings.data);
	free(plot->curves.data);
	free(plot->points.data);
	while (plot->nr_texts)
		free(plot->texts[--plot->nr_texts]);
	return err;
}
