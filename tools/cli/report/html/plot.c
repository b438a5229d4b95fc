// SPDX-License-Identifier: GPL-2.0
/* Collects the description of a chart. plot_script.c lays it out, and plot_draw.c draws it. */
#include <math.h>
#include <stdarg.h>

#include "base/array.h"
#include "base/text.h"
#include "cli/report/html/plot.h"

const char *plot_color(unsigned int index)
{
	static const char *const colors[] = {
		"#0072b2", "#d55e00", "#009e73", "#cc79a7",
		"#e69f00", "#56b4e9", "#5b4b9a", "#444444",
	};

	return colors[index % ARRAY_SIZE(colors)];
}

void plot_open_part(struct plot *plot, struct plot_part *part)
{
	part->file = open_memstream(&part->data, &part->len);
	plot->failed |= !part->file;
}

void plot_close_part(struct plot *plot, struct plot_part *part)
{
	plot->failed |= part->file && (fclose(part->file) || !part->data);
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
	char *raw, *text = NULL, **slot = NULL;
	va_list args;
	size_t len;

	va_start(args, fmt);
	if (vasprintf(&raw, fmt, args) >= 0) {
		text = text_to_printable(raw);
		free(raw);
	}
	va_end(args);
	if (text)
		slot = array_append(&plot->texts, &plot->nr_texts, sizeof(*slot));
	if (!slot) {
		plot->failed = true;
		free(text);
		return placeholder;
	}
	*slot = text;
	shorten(text);
	/* The placeholder is as long as the text, so that gnuplot leaves room for it. */
	len = snprintf(placeholder.text, sizeof(placeholder.text), "'@%zu", plot->nr_texts - 1);
	while (len < text_length(text))
		placeholder.text[len++] = '_';
	memcpy(placeholder.text + len, "@'", sizeof("@'"));
	return placeholder;
}

void plot_set_top(struct plot *plot, double top)
{
	double decade = exp10(floor(log10(top / 3))), nr = top / decade;

	plot_set(plot, "set yrange [0:%g]; set ytics %g", top,
		 decade * (nr < 7 ? 1 : nr < 14 ? 2 : 5));
}

void plot_x_range(struct plot *plot, double from, double to)
{
	plot->x_span = to - from;
	plot_set(plot, "set xrange [%.15g:%.15g]", from, to);
}

void plot_tic(struct plot *plot, const char *axis, double position, const char *label)
{
	struct plot_text text = plot_text(plot, "%s", label);
	struct plot_tic *tic;

	if (strcmp(axis, "x")) {
		plot_set(plot, PLOT_ADD_TIC, axis, text.text, position);
		return;
	}
	tic = array_append(&plot->tics, &plot->nr_tics, sizeof(*tic));
	plot->failed |= !tic;
	if (!plot->failed)
		*tic = (struct plot_tic){
			position, text, text_length(plot->texts[plot->nr_texts - 1]),
		};
}

static void open_panel(struct plot *plot)
{
	plot->panel = &plot->panels[plot->nr_panels++];
	plot_open_part(plot, &plot->panel->settings);
	plot_open_part(plot, &plot->panel->curves);
	plot_open_part(plot, &plot->panel->points);
}

void plot_begin(struct plot *plot, const char *title, const char *note)
{
	*plot = (struct plot){ .note = note, .nr_columns = 1 };
	plot->title = plot_text(plot, "%s", title);
	open_panel(plot);
}

void plot_panel(struct plot *plot, const char *title)
{
	if (plot->panel->title && plot->nr_panels < PLOT_MAX_PANELS)
		open_panel(plot);
	free(plot->panel->title);
	plot->panel->title = strdup(title);
	plot->failed |= !plot->panel->title;
}

void plot_add_entry(struct plot *plot, bool curve, const char *title, const char *style, ...)
{
	unsigned int nr = plot->panel->nr_curves;
	FILE *out = plot->panel->curves.file;
	struct plot_text text;
	va_list args;

	if (plot->failed)
		return;
	fputs(ftell(out) ? ", " : "", out);
	if (curve) {
		/* Between panels, gnuplot 6 takes data only from named blocks. */
		plot_point(plot, "%s$c%u << e", nr ? "e\n" : "", nr);
		fprintf(out, "$c%u ", plot->panel->nr_curves++);
	} else {
		fputs("keyentry ", out);
	}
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

void plot_end(struct plot *plot)
{
	for (struct plot_panel *panel = plot->panels; panel <= plot->panel; panel++) {
		struct plot_part *parts[] = { &panel->settings, &panel->curves, &panel->points };

		for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
			plot_close_part(plot, parts[i]);
			free(parts[i]->data);
		}
		free(panel->title);
	}
	while (plot->nr_texts)
		free(plot->texts[--plot->nr_texts]);
	free(plot->texts);
	free(plot->tics);
}
