// SPDX-License-Identifier: GPL-2.0
/* Runs gnuplot on a chart's script, and puts the user's texts into the SVG or the PDF. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/temp.h"
#include "cli/report/html/plot.h"
#include "process/subprocess.h"

static int check_memory(const struct plot *plot)
{
	return plot->failed ? error_errno(ENOMEM, "cannot put the chart together") : 0;
}

static int run_gnuplot(const char *script, char **drawn, size_t *len)
{
	/* -d leaves the user's start-up files out. */
	const char *const words[] = { "gnuplot", "-d", "/dev/stdin", NULL };
	int in = temp_file(), out = in < 0 ? in : temp_file(), err;
	struct subprocess gnuplot;

	err = out < 0 ? out :
	      file_write_all(in, "a temporary file for gnuplot", script, strlen(script));
	if (!err && lseek(in, 0, SEEK_SET))
		err = error_errno(errno, "cannot rewind a temporary file for gnuplot");
	err = err ?: subprocess_start(&gnuplot, words, "gnuplot-nox", in, out) ?:
	      subprocess_wait(&gnuplot);
	if (!err && !lseek(out, 0, SEEK_SET))
		err = file_read_all(out, "gnuplot's output", SIZE_MAX, drawn, len);
	if (in >= 0)
		close(in);
	if (out >= 0)
		close(out);
	return err;
}

int plot_check(void)
{
	char *drawn = NULL;
	size_t len;
	int err = run_gnuplot("", &drawn, &len);

	free(drawn);
	return err;
}

/* Returns the text for a placeholder at @at, or NULL. *@len gets the placeholder's length. */
static const char *find_text(const struct plot *plot, const char *at, size_t *len)
{
	unsigned long index;
	char *end;

	if (*at != '@')
		return NULL;
	index = strtoul(at + 1, &end, 10);
	end += strspn(end, "_");
	*len = end + 1 - at;
	return *end == '@' && index < plot->nr_texts ? plot->texts[index] : NULL;
}

/* Copies or replaces the start of the SVG at @at, and returns how many bytes it has used. */
static size_t translate(const struct plot *plot, const char *id, const char *at, FILE *out)
{
	static const char *const before_id[] = {
		" id='", " id=\"", "href='#", "href=\"#", "url(#",
	};
	static const char own_title[] = "<title>Gnuplot</title>";
	size_t len;
	const char *text = find_text(plot, at, &len), *end;

	if (text) {
		markup_text(out, text);
		return len;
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

static int finish_svg(struct plot *plot, const char *id, const char *drawn, char **svg)
{
	const char *at = strstr(drawn ?: "", "<svg");
	struct plot_part result = {};

	if (!at || !strstr(at, "</svg>"))
		return error_set(EIO, "gnuplot gave no SVG; check that it has the terminal svg");
	plot_open_part(plot, &result);
	while (result.file && *at)
		at += translate(plot, id, at, result.file);
	plot_close_part(plot, &result);
	*svg = result.data;
	return check_memory(plot);
}

int plot_draw_svg(struct plot *plot, const char *id, int height, char **svg)
{
	char *script = plot_script(plot, PLOT_SVG, height), *drawn = NULL;
	size_t len;
	int err;

	*svg = NULL;
	err = check_memory(plot) ?: run_gnuplot(script, &drawn, &len) ?:
	      finish_svg(plot, id, drawn, svg);
	free(script);
	free(drawn);
	return err;
}

/*
 * A PDF cannot be edited afterwards, so gnuplot must get the text. Every byte but a letter is
 * written in octal, which gnuplot decodes only after it has looked for commands, macros and the end
 * of the string. gnuplot 5 would take a plain digit for a part of the escape before it. A tic's
 * label is a format, in which % is written twice.
 */
static void print_string(FILE *out, const char *text, bool is_format)
{
	putc('"', out);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < 128 && isalpha(*c))
			putc(*c, out);
		else
			fprintf(out, *c == '%' && is_format ? "%%%%" : "\\%03o", *c);
	}
	putc('"', out);
}

static char *put_texts_in(struct plot *plot, const char *script)
{
	struct plot_part result = {};

	plot_open_part(plot, &result);
	for (const char *at = script; result.file && at && *at; at++) {
		size_t len;
		const char *text = *at == '\'' ? find_text(plot, at + 1, &len) : NULL;

		if (!text) {
			putc(*at, result.file);
			continue;
		}
		/* Only in PLOT_ADD_TIC does a text follow a parenthesis. */
		print_string(result.file, text, at[-1] == '(');
		at += len + 1;
	}
	plot_close_part(plot, &result);
	return result.data;
}

int plot_draw_pdf(struct plot *plot, int height, char **pdf, size_t *len)
{
	char *blank = plot_script(plot, PLOT_PDF, height), *script = put_texts_in(plot, blank);
	int err;

	*pdf = NULL;
	err = check_memory(plot) ?: run_gnuplot(script, pdf, len);
	if (!err && !(*pdf && memmem(*pdf, *len, "%%EOF", 5)))
		err = error_set(EIO,
				"gnuplot gave no whole PDF; check that it has the terminal pdfcairo");
	free(blank);
	free(script);
	return err;
}
