#include "connectors/file/place.h"

#include "data/charset.h"
#include "net/fence.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name;
    Format format;
    char separator;
} extensions[] = {
    { "json", FORMAT_JSON }, { "jsonl", FORMAT_JSONL },   { "ndjson", FORMAT_JSONL },
    { "csv", FORMAT_CSV },   { "tsv", FORMAT_CSV, '\t' }, { "xml", FORMAT_XML },
    { "xlsx", FORMAT_XLSX }, { "xlsm", FORMAT_XLSX },     { "xls", FORMAT_XLSX },
};

static bool
read_format(OptionReader *reader, Value node, Place *place, GError **error)
{
    Value path = expr_source(place->path);
    if (path.kind != VALUE_TEXT || path.size == 0)
        return option_fail(reader, path, error, "\"path\" must be the name of a file");
    const char *dot = strrchr(path.text, '.');
    const char *name = place->format_name.kind ? value_as_text(place->format_name).data
                       : dot                   ? dot + 1
                                               : NULL;
    for (size_t i = 0; name && i < G_N_ELEMENTS(extensions); i++) {
        if (g_ascii_strcasecmp(name, extensions[i].name) == 0) {
            place->format = extensions[i].format;
            place->separator = extensions[i].separator;
            return true;
        }
    }
    if (!place->format_name.kind) {
        error_set(error, ERROR_INVALID, "the extension of \"%s\" names no format that tenon knows",
                  path.text);
        error_set_hint(error, "add format: json, jsonl, csv, xml or xlsx");
    } else {
        error_set(error, ERROR_INVALID, "unknown format \"%s\"", name ? name : "");
        error_suggest(error, name ? name : "", format_names);
    }
    option_locate(reader, place->format_name.kind ? place->format_name : node, error);
    return false;
}

static bool
check_keys(OptionReader *reader, Value node, Format format, GError **error)
{
    enum { CSV = 1 << FORMAT_CSV, XLSX = 1 << FORMAT_XLSX };
    static const struct {
        const char *key;
        unsigned formats;
    } keys[] = {
        { "separator", CSV },         { "bom", CSV },
        { "guard_formulas", CSV },    { "header", CSV | XLSX },
        { "footer", CSV | XLSX },     { "totals", CSV | XLSX },
        { "pad_rows", CSV | XLSX },   { "sheet", XLSX },
        { "error_cells", XLSX },      { "records", ~(CSV | XLSX) },
        { "lists", 1 << FORMAT_XML }, { "encoding", ~XLSX },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        Value value = value_get(node, keys[i].key);
        if (value.kind && !(keys[i].formats & 1U << format))
            return option_fail(reader, value, error, "\"%s\" is not for the format %s", keys[i].key,
                               format_names[format]);
    }
    return true;
}

bool
place_check(OptionReader *reader, Value node, Place *place, GError **error)
{
    if (!read_format(reader, node, place, error))
        return false;
    if (!charset_check(place->encoding, error)) {
        option_locate(reader, value_get(node, "encoding"), error);
        return false;
    }
    if (!check_keys(reader, node, place->format, error))
        return false;
    if (!place->separator_name.kind)
        return true;
    Text name = value_as_text(place->separator_name);
    if (text_equal(name, TEXT("tab")) || text_equal(name, TEXT("\\t")))
        name = TEXT("\t");
    if (name.size != 1 || !strchr("\t,;|:^~", name.data[0]))
        return option_fail(reader, place->separator_name, error,
                           "\"separator\" must be tab or one of , ; | : ^ ~");
    place->separator = name.data[0];
    return true;
}

/* A value from a record stays within one name of the path. */
static void
escape_name(GString *out, Text piece, bool is_data)
{
    bool is_only_dots = strspn(piece.data, ".") == piece.size;
    for (size_t i = 0; i < piece.size; i++) {
        char byte = piece.data[i];
        g_string_append_c(out, !byte || (is_data && (byte == '/' || is_only_dots)) ? '_' : byte);
    }
}

static void
append_without_wildcards(GString *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("*?[\\", *text))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *text);
    }
}

static void
escape_pattern(GString *out, Text piece, bool is_data)
{
    g_autoptr(GString) name = g_string_new(NULL);
    escape_name(is_data ? name : out, piece, is_data);
    append_without_wildcards(out, name->str);
}

static const char *
resolve(const Place *place, const Scope *scope, const char *folder, Escape escape, GError **error)
{
    Text path;
    if (!expr_eval_escaped(place->path, scope, escape, &path, error))
        return NULL;
    return path.data[0] == '/' ? path.data : arena_printf(scope->arena, "%s/%s", folder, path.data);
}

const char *
place_path(const Place *place, const ConnectorContext *context, Arena *arena, Value names,
           GError **error)
{
    const char *path = resolve(place, &(Scope){ arena, context->host, .names = names },
                               context->folder, escape_name, error);
    return path && fence_check_path(context->fence, path, error) ? path : NULL;
}

const char *
place_pattern(const Place *place, const ConnectorContext *context, Arena *arena, Value names,
              GError **error)
{
    g_autoptr(GString) folder = g_string_new(NULL);
    append_without_wildcards(folder, context->folder);
    return resolve(place, &(Scope){ arena, context->host, .names = names }, folder->str,
                   escape_pattern, error);
}

bool
place_fail(const char *action, const char *path, GError **error)
{
    return fail(error, ERROR_FAILED, "cannot %s %s: %s", action, path, g_strerror(errno));
}

static bool
check_and_lock(int fd, const char *path, int lock, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return place_fail("open", path, error);
    if (!S_ISREG(status.st_mode))
        return fail(error, ERROR_FAILED, "%s is not a regular file", path);
    if (!lock || flock(fd, lock | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return place_fail("lock", path, error);
    error_set(error, ERROR_UNAVAILABLE, "%s is in use by a flow", path);
    return error_hint(
        error,
        "a file has one writer or many readers at a time, so a flow cannot write its own source");
}

int
place_open(const char *path, int flags, int lock, GError **error)
{
    /* O_NONBLOCK, so that a named pipe is refused and not waited for. */
    int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
    if (fd < 0) {
        place_fail("open", path, error);
    } else if (!check_and_lock(fd, path, lock, error)) {
        close(fd);
        return -1;
    }
    return fd;
}

Value
place_shown(const ConnectorContext *context, Arena *arena, const char *path)
{
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    return value_text(text_copy(arena, redact(context->redactor, arena, text_of(valid))));
}
