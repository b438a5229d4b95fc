// SPDX-License-Identifier: GPL-2.0
/*
 * Lays out a chart for the page or for a paper, and writes gnuplot's script. Lengths are in
 * pixels of the page, and from the top left.
 */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cli/report/html/plot.h"

#define PAGE_WIDTH		960
/* A paper has two columns, and its text is 7 inches wide. A letter of 12 pixels has 7 points. */
#define PAPER_WIDTH		864
#define COLUMN_WIDTH		416
#define PIXELS_PER_INCH		(PAPER_WIDTH / 7.0)

#define LETTER_WIDTH		7.0
#define LINE_HEIGHT		16
#define KEY_ROW_HEIGHT		20
/* The width of one curve's sample in the key, in letters. */
#define KEY_SAMPLE_LEN		8
#define COLOR_BAR_HEIGHT	56

#define EDGE			12
#define LEFT_MARGIN		82
#define RIGHT_MARGIN		24
#define COLUMN_GAP		68
#define ROW_GAP			44
#define TOP_MARGIN		54
#define X_AXIS_HEIGHT		56

static const char common_settings[] =
	"set border 3 lc rgb '#8a94a0'\n"
	"set tics nomirror out scale 0.6,0 textcolor rgb '#3d4650'\n"
	"set grid ytics lt 1 lw 0.7 lc rgb '#dfe3e8' back\n"
	"set xtics offset 0,0.3\n"
	"set xlabel offset 0,0.7\n";

/* @top is that of the first row's axes, and @pitch is the distance to the next row's. */
struct sheet {
	struct plot *plot;
	FILE *out;
	double width;
	double height;
	double panel_width;
	double panel_height;
	double top;
	double pitch;
	double key_top;
	unsigned int key_rows;
	unsigned int note_lines;
	unsigned int title_lines;
};

static double panel_width(const struct plot *plot, double width)
{
	return (width - LEFT_MARGIN - RIGHT_MARGIN - COLUMN_GAP * (plot->nr_columns - 1)) /
	       plot->nr_columns;
}

unsigned int plot_panel_len(const struct plot *plot)
{
	return panel_width(plot, PAPER_WIDTH) / LETTER_WIDTH;
}

/* Returns the length of the first line of @text, which is broken after a comma if it is long. */
static size_t first_line(const char *text, double width)
{
	size_t room = fmin(width / LETTER_WIDTH, PLOT_MAX_TEXT_LEN), len = strlen(text);
	const char *comma = text;

	if (len <= room)
		return len;
	while ((comma = strstr(comma, ", ")) && ((size_t)(comma - text) < room || !text[len])) {
		len = comma + 1 - text;
		comma += 2;
	}
	return len;
}

static const char *next_line(const char *text, double width)
{
	text += first_line(text, width);
	return text + (*text == ' ');
}

static unsigned int count_lines(const char *text, double width)
{
	unsigned int nr = 0;

	for (; text && *text; text = next_line(text, width))
		nr++;
	return nr;
}

static double text_width(const struct sheet *sheet)
{
	return sheet->width - 2 * EDGE;
}

static double title_width(const struct sheet *sheet)
{
	return sheet->panel_width + (sheet->plot->nr_columns > 2 ? RIGHT_MARGIN : 0);
}

static void measure(struct sheet *sheet, int height)
{
	const struct plot *plot = sheet->plot;
	unsigned int rows = howmany(plot->nr_panels, plot->nr_columns), key_columns;

	sheet->panel_width = panel_width(plot, sheet->width);
	sheet->panel_height = height - TOP_MARGIN - X_AXIS_HEIGHT;
	if (plot->nr_panels > 1 || sheet->width == COLUMN_WIDTH)
		sheet->panel_height = fmin(sheet->panel_height,
					   fmax(0.56 * sheet->panel_width, 130));
	for (unsigned int i = 0; i < plot->nr_panels; i++)
		sheet->title_lines = MAX(sheet->title_lines,
					 count_lines(plot->panels[i].title, title_width(sheet)));
	sheet->note_lines = plot->note && sheet->width == COLUMN_WIDTH;
	sheet->top = TOP_MARGIN - (plot->subtitle ? 10 : 0) + LINE_HEIGHT * (sheet->note_lines +
		     count_lines(plot->subtitle, text_width(sheet)) + sheet->title_lines);
	sheet->pitch = sheet->panel_height + ROW_GAP + LINE_HEIGHT * sheet->title_lines;
	sheet->key_top = sheet->top + (rows - 1) * sheet->pitch + sheet->panel_height +
			 X_AXIS_HEIGHT;
	key_columns = text_width(sheet) / LETTER_WIDTH / 1.2 / (plot->key_len + KEY_SAMPLE_LEN);
	sheet->key_rows = howmany(plot->nr_keys, key_columns ?: 1) ?: 1;
	sheet->height = sheet->key_top + (plot->color_label ? COLOR_BAR_HEIGHT :
					  sheet->key_rows * KEY_ROW_HEIGHT + 8);
}

static double from_bottom(const struct sheet *sheet, double y)
{
	return 1 - y / sheet->height;
}

static void write_label(struct sheet *sheet, const char *text, double x, double y,
			const char *style)
{
	fprintf(sheet->out, "set label %s at screen %f,%f %s\n", text, x / sheet->width,
		from_bottom(sheet, y), style);
}

static void write_lines(struct sheet *sheet, const char *text, double x, double y, double width,
			const char *style)
{
	for (; text && *text; text = next_line(text, width), y += LINE_HEIGHT)
		write_label(sheet,
			    plot_text(sheet->plot, "%.*s", (int)first_line(text, width), text).text,
			    x, y, style);
}

static void write_heading(struct sheet *sheet)
{
	struct plot *plot = sheet->plot;

	write_label(sheet, plot->title.text, EDGE, 18, "font ',14' tc rgb '#1b232c'");
	if (sheet->note_lines)
		write_lines(sheet, plot->note, EDGE, 20 + LINE_HEIGHT, text_width(sheet),
			    "tc rgb '#a34700'");
	else
		write_lines(sheet, plot->note, sheet->width - RIGHT_MARGIN, 18, text_width(sheet),
			    "right tc rgb '#a34700'");
	write_lines(sheet, plot->subtitle, EDGE, 20 + LINE_HEIGHT * (1 + sheet->note_lines),
		    text_width(sheet), "tc rgb '#59636e'");
}

static bool tics_fit(const struct sheet *sheet, size_t stride)
{
	const struct plot *plot = sheet->plot;

	for (size_t i = stride; i < plot->nr_tics; i += stride) {
		const struct plot_tic *right = &plot->tics[i], *left = right - stride;

		if ((right->position - left->position) / plot->x_span * sheet->panel_width <
		    ((left->len + right->len) / 2.0 + 1.3) * LETTER_WIDTH)
			return false;
	}
	return true;
}

static void write_x_tics(struct sheet *sheet)
{
	const struct plot *plot = sheet->plot;
	size_t stride = 1;

	while (!tics_fit(sheet, stride))
		stride++;
	if (plot->x_span)
		fputs("set xtics ()\n", sheet->out);
	for (size_t i = 0; i < plot->nr_tics; i += stride)
		fprintf(sheet->out, PLOT_ADD_TIC "\n", "x", plot->tics[i].label.text,
			plot->tics[i].position);
}

static void write_key(struct sheet *sheet)
{
	double left = sheet->width == COLUMN_WIDTH ? EDGE : LEFT_MARGIN - 6;

	fprintf(sheet->out, "set key at screen %f,%f left top Left reverse\n", left / sheet->width,
		from_bottom(sheet, sheet->key_top));
	fprintf(sheet->out, "set key samplen 2.5 spacing 1.1 vertical maxrows %u\n",
		sheet->key_rows);
	if (!sheet->plot->color_label)
		return;
	fprintf(sheet->out, "set colorbox horizontal user origin 0.25,%f size 0.6,%f noborder\n",
		from_bottom(sheet, sheet->key_top + 16), 12 / sheet->height);
	write_label(sheet, plot_text(sheet->plot, "%s", sheet->plot->color_label).text,
		    0.23 * sheet->width, sheet->key_top + 10, "right");
}

static void write_panel(struct sheet *sheet, unsigned int index)
{
	struct plot *plot = sheet->plot;
	const struct plot_panel *panel = &plot->panels[index];
	unsigned int row = index / plot->nr_columns, column = index % plot->nr_columns;
	double left = LEFT_MARGIN + column * (sheet->panel_width + COLUMN_GAP);
	double top = sheet->top + row * sheet->pitch, bottom = top + sheet->panel_height;

	fprintf(sheet->out, "set lmargin at screen %f; set rmargin at screen %f\n",
		left / sheet->width, (left + sheet->panel_width) / sheet->width);
	fprintf(sheet->out, "set tmargin at screen %f; set bmargin at screen %f\n",
		from_bottom(sheet, top), from_bottom(sheet, bottom));
	write_lines(sheet, panel->title, left, top + 2 - LINE_HEIGHT * sheet->title_lines,
		    title_width(sheet), "tc rgb '#1b232c'");
	if (plot->x_label && index + plot->nr_columns >= plot->nr_panels)
		write_label(sheet, plot_text(plot, "%s", plot->x_label).text,
			    left + sheet->panel_width / 2, bottom + 36, "center");
	if (plot->y_label && !column)
		write_label(sheet, plot_text(plot, "%s", plot->y_label).text, EDGE,
			    (top + bottom) / 2, "center rotate by 90");
	if (index + 1 == plot->nr_panels)
		write_key(sheet);
	fprintf(sheet->out, "%s%s%s", panel->settings.data, panel->points.data,
		panel->nr_curves ? "e\n" : "");
	/* gnuplot draws no axes unless one of the curves has a point or is a function. */
	fprintf(sheet->out, "plot NaN notitle%s%s\n", panel->curves.len ? ", " : "",
		panel->curves.data);
	fputs("unset label; unset arrow\n", sheet->out);
}

static double choose_width(const struct plot *plot, enum plot_format format)
{
	bool fits = plot->fits_column && plot->nr_panels == 1 &&
		    (plot->key_len + KEY_SAMPLE_LEN) * LETTER_WIDTH < COLUMN_WIDTH;

	return format == PLOT_SVG ? PAGE_WIDTH : fits ? COLUMN_WIDTH : PAPER_WIDTH;
}

static void write_terminal(struct sheet *sheet, enum plot_format format)
{
	/* cairo takes a font's size in points at 96 to the inch. */
	if (format == PLOT_SVG)
		fprintf(sheet->out, "set terminal svg size %.0f,%.0f", sheet->width, sheet->height);
	else
		fprintf(sheet->out,
			"set encoding utf8; set terminal pdfcairo size %fin,%fin fontscale %f",
			sheet->width / PIXELS_PER_INCH, sheet->height / PIXELS_PER_INCH,
			0.75 * 72 / PIXELS_PER_INCH);
	fputs(" noenhanced font 'sans-serif,12' background '#ffffff'\n", sheet->out);
	/* A mark's size is given as a multiple of this. */
	fprintf(sheet->out, PLOT_MARK " = %g\n", format == PLOT_SVG ? 1 : 0.65);
}

char *plot_script(struct plot *plot, enum plot_format format, int height)
{
	struct sheet sheet = { .plot = plot, .width = choose_width(plot, format) };
	struct plot_part script = {};

	for (struct plot_panel *panel = plot->panels; panel <= plot->panel; panel++) {
		plot_close_part(plot, &panel->settings);
		plot_close_part(plot, &panel->curves);
		plot_close_part(plot, &panel->points);
	}
	plot_open_part(plot, &script);
	sheet.out = script.file;
	if (!plot->failed) {
		measure(&sheet, height);
		write_terminal(&sheet, format);
		fprintf(sheet.out, "%sunset colorbox\n%s", common_settings,
			plot->nr_panels > 1 ? "set multiplot\n" : "");
		write_heading(&sheet);
		write_x_tics(&sheet);
		for (unsigned int i = 0; i < plot->nr_panels; i++)
			write_panel(&sheet, i);
		fputs(plot->nr_panels > 1 ? "unset multiplot\n" : "", sheet.out);
	}
	plot_close_part(plot, &script);
	return script.data;
}
