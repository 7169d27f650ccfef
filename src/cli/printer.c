#include "cli/printer.h"

#include "data/json.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>

enum { GAP = 2, LONGEST_CELL = 400, NARROWEST_CUT = 24, MOST_COLUMNS = 32, CELLS_A_TABLE = 100000 };

static size_t
character_width(gunichar character)
{
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

static size_t
display_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(g_utf8_get_char(text));
    return width;
}

/* For text that is wider than `width`. */
static const char *
end_of_width(const char *text, size_t width)
{
    for (size_t used = 0; (used += character_width(g_utf8_get_char(text))) <= width;)
        text = g_utf8_next_char(text);
    return text;
}

static const char *
cut_to(Arena *arena, const char *text, size_t width)
{
    if (display_width(text) <= width)
        return text;
    return arena_printf(arena, "%.*s…", (int)(end_of_width(text, width - 1) - text), text);
}

static size_t
terminal_width(int fd)
{
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : SIZE_MAX;
}

const char *
fit_terminal(Arena *arena, int fd, const char *text)
{
    return cut_to(arena, text_excerpt(arena, text_of(text), LONGEST_CELL), terminal_width(fd) - 1);
}

static Value
value_at(Value row, const char *path)
{
    for (const char *dot = strchr(path, '.'); dot; path = dot + 1, dot = strchr(path, '.'))
        row = value_find(row, (Text){ path, dot - path });
    return value_get(row, path);
}

static const char *
cell_text(Arena *arena, const Column *column, Value value)
{
    if (value_is_absent(value))
        return "";
    if (column->show == SHOW_PLAIN || column->show == SHOW_WRAPPED || value.kind != VALUE_NUMBER) {
        Text text = value_as_text(value);
        return text_excerpt(arena, text.data ? text : json_text(arena, value), LONGEST_CELL);
    }
    double seconds = g_ascii_strtod(value.text, NULL);
    if (column->show == SHOW_DURATION)
        return seconds < 1 ? arena_printf(arena, "%.0f ms", seconds * 1000)
                           : arena_printf(arena, "%.1f s", seconds);
    g_autoptr(GDateTime) time =
        seconds > 0 ? g_date_time_new_from_unix_local((gint64)seconds) : NULL;
    return time ? arena_adopt(arena, g_date_time_format(time, "%Y-%m-%d %H:%M:%S"), g_free) : "";
}

static size_t
column_count(const Column *columns)
{
    size_t count = 0;
    while (columns[count].title)
        count++;
    g_assert(count > 0 && count <= MOST_COLUMNS);
    return count;
}

/* Takes from the widest columns until the table fits. */
static void
narrow(size_t *widths, size_t count, size_t room)
{
    for (;;) {
        size_t total = 0;
        size_t widest = 0;
        for (size_t i = 0; i < count; i++) {
            total += widths[i] + (i > 0 && widths[i] > 0 ? GAP : 0);
            widest = widths[i] > widths[widest] ? i : widest;
        }
        if (total <= room || widths[widest] <= NARROWEST_CUT)
            return;
        widths[widest]--;
    }
}

static void
end_line(GString *out)
{
    while (out->len > 0 && out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

/* Breaks at spaces where it can, and goes on under the column. */
static void
append_wrapped(GString *out, const char *text, size_t indent, size_t width)
{
    while (display_width(text) > width) {
        const char *end = end_of_width(text, width);
        const char *space = g_strrstr_len(text, end - text + 1, " ");
        end = space && space > text ? space : end;
        g_string_append_printf(out, "%.*s\n%*s", (int)(end - text), text, (int)indent, "");
        text = end + (*end == ' ');
    }
    g_string_append(out, text);
}

static void
write_out(Printer *printer)
{
    if (!printer->json && printer->has_printed)
        (void)putchar('\n');
    (void)fwrite(printer->out->str, 1, printer->out->len, stdout);
    g_string_truncate(printer->out, 0);
    printer->has_printed = true;
}

void
printer_flush(Printer *printer)
{
    if (!printer->columns)
        return;
    size_t count = column_count(printer->columns);
    const char **cells = (const char **)printer->cells->pdata;

    /* A column with nothing under its title is left out. */
    size_t widths[MOST_COLUMNS] = { 0 };
    for (size_t i = count; i < printer->cells->len; i++) {
        size_t width = *cells[i] ? MAX(display_width(cells[i]), strlen(cells[i % count])) : 0;
        widths[i % count] = MAX(widths[i % count], width);
    }
    narrow(widths, count, terminal_width(fileno(stdout)));

    size_t before_last = 0;
    for (size_t i = 0; i + 1 < count; i++)
        before_last += widths[i] ? widths[i] + GAP : 0;

    for (size_t i = 0; i < printer->cells->len; i++) {
        size_t width = widths[i % count];
        if (width > 0 && printer->columns[i % count].show == SHOW_WRAPPED) {
            append_wrapped(printer->out, cells[i], before_last, width);
        } else if (width > 0) {
            const char *cell = cut_to(printer->arena, cells[i], width);
            g_string_append_printf(printer->out, "%s%*s", cell,
                                   (int)(width - display_width(cell) + GAP), "");
        }
        if (i % count == count - 1)
            end_line(printer->out);
    }
    write_out(printer);
    g_ptr_array_set_size(printer->cells, 0);
    arena_reset(printer->arena);
    printer->columns = NULL;
}

static void
gather(Printer *printer, const Column *columns, Value row)
{
    if (columns != printer->columns || printer->cells->len >= CELLS_A_TABLE) {
        printer_flush(printer);
        printer->columns = columns;
        for (const Column *column = columns; column->title; column++)
            g_ptr_array_add(printer->cells, (char *)column->title);
    }
    for (const Column *column = columns; column->title; column++)
        g_ptr_array_add(printer->cells,
                        (char *)cell_text(printer->arena, column, value_at(row, column->key)));
}

static bool
print_row(Report *report, const Column *columns, Value row)
{
    Printer *printer = (Printer *)report;
    if (columns && !printer->json && columns->show == SHOW_VERBATIM) {
        printer_flush(printer);
        Text text = value_as_text(value_at(row, columns->key));
        bool is_ended = text.size > 0 && text.data[text.size - 1] == '\n';
        return printf(TEXT_FORMAT "%s", TEXT_ARGS(text), is_ended ? "" : "\n") >= 0;
    }
    if (columns && !printer->json) {
        gather(printer, columns, row);
        return true;
    }
    printer_flush(printer);
    (printer->json ? json_write : json_write_pretty)(printer->out, row);
    g_string_append_c(printer->out, '\n');
    write_out(printer);
    return !ferror(stdout);
}

void
printer_init(Printer *printer, bool json)
{
    *printer = (Printer){ .report = { print_row },
                          .json = json,
                          .arena = arena_new(),
                          .cells = g_ptr_array_new(),
                          .out = g_string_new(NULL) };
}

bool
printer_finish(Printer *printer, GError **error)
{
    printer_flush(printer);
    arena_unref(printer->arena);
    g_ptr_array_unref(printer->cells);
    g_string_free(printer->out, true);

    /* A reader such as `head` may stop early. */
    return (fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE
           || fail(error, ERROR_FAILED, "cannot write the output: %s", g_strerror(errno));
}
