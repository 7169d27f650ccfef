/* Reads a file from its start, a page at a time. A position is the count of records before it. */
#include "connectors/file/place.h"

#include "data/json.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE_RECORDS = 1000, PAGE_BYTES = 2 * 1024 * 1024 };

typedef struct {
    Place place;
    const Expr *records;
    TableLayout table;
} Config;

typedef struct {
    const Config *config;
    const ConnectorContext *context;

    char *path;
    int fd;
    struct stat at_start;
    FormatReader *reader;
    int64_t position;
    Arena *arena;  /* of `waiting`; pages keep it too */
    Value waiting; /* a list of the records that are read and not yet in a page */
} Source;

static bool
check(OptionReader *reader, Value node, void *config, GError **error)
{
    Config *own = config;
    if (!place_check(reader, node, &own->place, error))
        return false;
    own->table.separator = own->place.separator;
    own->table.header_line = own->place.header_line;
    if (own->place.format == FORMAT_CSV || own->place.format == FORMAT_XLSX)
        compiler_ignore_case(&reader->compiler);
    return true;
}

static const Option options[] = {
    PLACE_OPTIONS(Config),
    { OPTION("records", OPT_EXPR, Config, records),
      .help =
          "The list of records in a JSON document, or in each line. Left out, the file is the list." },
    { OPTION("footer", OPT_INTEGER, Config, table.footer_rows), .max = 100,
      .help = "How many rows at the end of a table are not records. Empty ones do not count." },
    { OPTION("pad_rows", OPT_BOOL, Config, table.pads_rows), .fallback = "false",
      .help = "Whether a row of CSV may leave out cells at its end, which are then empty." },
    { OPTION("totals", OPT_CHOICE, Config, table.totals), .fallback = "refuse",
      .choices = (const char *const[]){ "keep", "skip", "refuse", NULL },
      .help = "What to do with a row that is only a label such as Total, and numbers." },
    { OPTION("sheet", OPT_TEXT, Config, table.sheet),
      .help =
          "The worksheet's name, or its number from 1. Left out, the first that is not hidden." },
    { OPTION("error_cells", OPT_CHOICE, Config, table.error_cells), .fallback = "refuse",
      .choices = (const char *const[]){ "refuse", "empty", NULL },
      .help = "What to do with a worksheet's cell that has no value to give, such as #N/A." },
    { 0 },
};

static void *
source_open(const void *config, const ConnectorContext *context, GError **error G_GNUC_UNUSED)
{
    return g_memdup2(&(Source){ config, context, .fd = -1 }, sizeof(Source));
}

static void
close_file(Source *source)
{
    format_reader_free(source->reader);
    if (source->fd >= 0)
        close(source->fd);
    arena_unref(source->arena);
    g_free(source->path);
    *source = (Source){ source->config, source->context, .fd = -1 };
}

static void
source_close(void *source)
{
    close_file(source);
    g_free(source);
}

static bool
open_file(Source *source, const char *path, GError **error)
{
    close_file(source);
    source->path = g_strdup(path);
    source->fd = place_open(path, O_RDONLY, LOCK_SH, error);
    if (source->fd < 0)
        return false;
    if (fstat(source->fd, &source->at_start) != 0)
        return place_fail("open", path, error);

    const Place *place = &source->config->place;
    const Limits *limits = &source->context->limits;
    Reading reading = { place->format,
                        place->encoding,
                        (int)limits->depth,
                        .table = source->config->table,
                        .most_record = limits->record,
                        .most_whole = limits->reply,
                        .is_whole = source->config->records != NULL };
    source->reader = format_reader_new(input_of_file(source->fd, place->encoding), &reading, error);
    return source->reader || error_prefix(error, "%s: ", path);
}

/* A file that is still being written may end in half a row, which would read as a whole one. */
static bool
check_unchanged(const Source *source, GError **error)
{
    struct stat now;
    if (fstat(source->fd, &now) == 0 && now.st_size == source->at_start.st_size
        && memcmp(&now.st_mtim, &source->at_start.st_mtim, sizeof now.st_mtim) == 0)
        return true;
    error_set(error, ERROR_FAILED, "the file changed while it was being read");
    return error_hint(error, "run the flow again when the file is complete");
}

/* A lone object is one record, unless it could just as well be a wrapper around them. */
static bool
check_lone_document(Value document, GError **error)
{
    if (document.kind != VALUE_OBJECT)
        return fail(error, ERROR_FAILED, "it holds %s, not a list of records",
                    value_kind_name(document));
    for (size_t i = 0; i < document.size; i++) {
        Value inner = document.members[i].value;
        if (inner.kind == VALUE_OBJECT
            || (inner.kind == VALUE_LIST
                && (inner.size == 0 || inner.items[0].kind == VALUE_OBJECT))) {
            error_set(error, ERROR_FAILED,
                      "it holds an object, and \"records\" does not say where its records are");
            return error_hint(
                error,
                "add, for example, records: %s; or records: record, if all of it is one record",
                document.members[i].key);
        }
    }
    return true;
}

static bool
add_records_of(Source *source, Value document, Value names, Builder *records, GError **error)
{
    const Expr *expr = source->config->records;
    /* A key such as 3166-1 means itself, though it also reads as arithmetic. */
    Value found = value_find(document, value_as_text(expr_source(expr)));
    Scope scope = { source->arena, source->context->host, document, .fallbacks = names };
    if (!found.kind && !expr_eval(expr, &scope, &found, error))
        return error_prefix(error, "records: ");
    if (found.kind == VALUE_OBJECT)
        builder_add(records, found);
    else if (found.kind != VALUE_LIST && found.kind != VALUE_NULL)
        return fail(error, ERROR_FAILED, "\"records\" gives %s, not a list",
                    value_kind_name(found));
    for (size_t i = 0; found.kind == VALUE_LIST && i < found.size; i++)
        builder_add(records, found.items[i]);
    return true;
}

static bool
read_on(Source *source, Value names, GError **error)
{
    arena_unref(source->arena);
    source->arena = arena_new();
    Value items;
    if (!format_reader_page(source->reader, source->arena, PAGE_RECORDS, PAGE_BYTES, &items, error)
        || !check_unchanged(source, error))
        return false;
    if (!source->config->records) {
        source->waiting = items;
        return !format_reader_is_whole(source->reader)
               || check_lone_document(items.items[0], error);
    }
    Builder records = { source->arena };
    for (size_t i = 0; i < items.size; i++) {
        if (!add_records_of(source, items.items[i], names, &records, error))
            return false;
    }
    source->waiting = builder_list(&records);
    return true;
}

static bool
take_page(Source *source, Value names, size_t most, Value *page, GError **error)
{
    while (source->waiting.size == 0 && !format_reader_is_ended(source->reader)) {
        if (!read_on(source, names, error))
            return error_prefix(error, "%s: ", source->path);
    }
    *page = value_list(source->waiting.items, MIN(source->waiting.size, most));
    if (page->size > 0)
        source->waiting = value_list(page->items + page->size, source->waiting.size - page->size);
    source->position += page->size;
    return true;
}

static bool
seek(Source *source, const char *path, int64_t position, Value names, GError **error)
{
    if (position > 0 && position == source->position && g_str_equal(path, source->path))
        return true;
    if (!open_file(source, path, error))
        return false;
    for (Value passed = { .size = 1 }; source->position < position && passed.size > 0;) {
        if (!take_page(source, names, position - source->position, &passed, error))
            return false;
    }
    return true;
}

static bool
read_page(Source *source, Fetch *fetch, GError **error)
{
    Exchange *exchange = &fetch->exchange;
    Arena *arena = exchange->arena;
    const char *path =
        place_path(&source->config->place, source->context, arena, exchange->names, error);
    if (!path)
        return false;
    int64_t position = 0;
    value_as_integer(fetch->position, &position);
    Value shown = place_shown(source->context, arena, path);
    exchange->api = shown.text;
    exchange->params =
        json_text(arena, value_object_of(arena, MEMBER("path", shown),
                                         MEMBER("after", value_integer(arena, position))));
    if (!seek(source, path, position, exchange->names, error)
        || !take_page(source, exchange->names, PAGE_RECORDS, &fetch->records, error))
        return false;

    arena_adopt(arena, source->arena ? arena_ref(source->arena) : NULL,
                (GDestroyNotify)arena_unref);
    bool has_more = source->waiting.size > 0 || !format_reader_is_ended(source->reader);
    fetch->more = has_more ? MORE_YES : MORE_NO;
    fetch->total = -1;
    fetch->next = has_more ? value_integer(arena, source->position) : VALUE_NONE;
    exchange->reply = json_text(
        arena,
        value_object_of(arena, MEMBER("records", value_integer(arena, fetch->records.size))));
    return true;
}

static void
source_fetch(void *source, Fetch *fetch)
{
    Exchange *exchange = &fetch->exchange;
    bool is_read = read_page(source, fetch, &exchange->error);
    if (!is_read || fetch->more == MORE_NO)
        close_file(source);
    exchange->outcome = is_read                                        ? OUTCOME_DONE
                        : error_is(exchange->error, ERROR_UNAVAILABLE) ? OUTCOME_RETRY
                                                                       : OUTCOME_FAILED;
    exchange->done = true;
}

const SourceConnector file_source = {
    .options = &(const OptionTable){ options, sizeof(Config), .shorthand = "path", .check = check },
    .is_snapshot = true,
    .open = source_open,
    .fetch = source_fetch,
    .close = source_close,
};
