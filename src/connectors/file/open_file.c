#include "connectors/file/open_file.h"
#include "net/fence.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <xxhash.h>

enum { READ_RECORDS = 1000, READ_BYTES = 2 * 1024 * 1024, DIGEST_BYTES = 64 * 1024 };

struct OpenFile {
    const SourceConfig *config;
    const ConnectorContext *context;
    const ListedFile *listed;
    int fd;
    struct stat at_start;
    FormatReader *reader;
    int64_t count;
    Arena *arena;  /* of `waiting`; pages keep it too */
    Value waiting; /* a list of the records that are read and not yet in a page */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(OpenFile, open_file_free)

/* Linux refuses a read lease while any process has the file open for writing. It tells only the
 * file's owner and root. A lease that is broken sends a signal, so it gets one that is ignored. */
static bool
has_writer(int fd)
{
    if (fcntl(fd, F_SETSIG, SIGURG) != 0)
        return false;
    if (fcntl(fd, F_SETLEASE, F_RDLCK) == 0) {
        fcntl(fd, F_SETLEASE, F_UNLCK);
        return false;
    }
    /* A network file system refuses in the same way when it cannot tell. */
    int refusal = errno;
    struct statfs system;
    return refusal == EAGAIN && fstatfs(fd, &system) == 0 && system.f_type != NFS_SUPER_MAGIC
           && system.f_type != CIFS_SUPER_MAGIC && system.f_type != SMB2_SUPER_MAGIC;
}

static bool
check_finished(const OpenFile *file, GError **error)
{
    if (listing_stamp(file->listed->name, &file->at_start) == file->listed->stamp
        && (file->config->settle == 0 || !has_writer(file->fd)))
        return true;
    error_set(error, ERROR_UNAVAILABLE, "%s is still being written", file->listed->path);
    return error_hint(error, "if a program always keeps it open, set settle: 0s");
}

OpenFile *
open_file_new(const SourceConfig *config, const ConnectorContext *context, const ListedFile *listed,
              GError **error)
{
    g_autoptr(OpenFile) file = g_new(OpenFile, 1);
    *file = (OpenFile){ config, context, listed,
                        fence_check_path(context->fence, listed->path, error)
                            ? place_open(listed->path, O_RDONLY, LOCK_SH, error)
                            : -1 };
    if (file->fd < 0
        || !(fstat(file->fd, &file->at_start) == 0 || place_fail("open", listed->path, error))
        || !check_finished(file, error))
        return NULL;

    const Place *place = &config->place;
    Reading reading = { place->format,
                        place->encoding,
                        (int)context->limits.depth,
                        .table = config->table,
                        .most_record = context->limits.record,
                        .most_whole = context->limits.reply,
                        .records = config->records
                                       ? value_as_text(expr_source(config->records)).data
                                       : NULL };
    file->reader = format_reader_new(input_of_file(file->fd, place->encoding), &reading, error);
    if (file->reader)
        return g_steal_pointer(&file);
    g_prefix_error(error, "%s: ", listed->path);
    return NULL;
}

void
open_file_free(OpenFile *file)
{
    format_reader_free(file->reader);
    if (file->fd >= 0)
        close(file->fd);
    arena_unref(file->arena);
    g_free(file);
}

bool
open_file_digest(const OpenFile *file, uint64_t *digest, GError **error)
{
    g_autofree char *piece = g_malloc(DIGEST_BYTES);
    *digest = 1;
    for (off_t offset = 0, size = 0;; offset += size) {
        size = pread(file->fd, piece, DIGEST_BYTES, offset);
        if (size <= 0)
            return size == 0 || place_fail("read", file->listed->path, error);
        *digest = XXH3_64bits_withSeed(piece, size, *digest);
    }
}

/* A file that is still being written may end in half a row, which would read as a whole one. */
static bool
check_unchanged(const OpenFile *file, GError **error)
{
    struct stat now;
    if (fstat(file->fd, &now) == 0 && now.st_size == file->at_start.st_size
        && memcmp(&now.st_mtim, &file->at_start.st_mtim, sizeof now.st_mtim) == 0)
        return true;
    error_set(error, ERROR_CONFLICT, "the file changed while it was being read");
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
add_records_of(OpenFile *file, Value document, Value names, Builder *records, GError **error)
{
    const Expr *expr = file->config->records;
    /* A key such as 3166-1 means itself, though it also reads as arithmetic. */
    Value found = value_find(document, value_as_text(expr_source(expr)));
    Scope scope = { file->arena, file->context->host, document, .fallbacks = names };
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
find_records(OpenFile *file, Value items, Value names, Value *found, GError **error)
{
    const SourceConfig *config = file->config;
    bool is_whole = format_reader_is_whole(file->reader);
    *found = items;
    if (config->place.format == FORMAT_XML)
        *found = connector_with_lists(file->context, file->arena, items, config->lists);
    if (!config->records || !(is_whole || config->place.format == FORMAT_JSONL))
        return !is_whole || check_lone_document(items.items[0], error);
    Builder records = { file->arena };
    for (size_t i = 0; i < items.size; i++) {
        if (!add_records_of(file, items.items[i], names, &records, error))
            return false;
    }
    *found = builder_list(&records);
    return true;
}

static Value
with_file_name(const OpenFile *file, Value records)
{
    Arena *arena = file->arena;
    Value name =
        value_string(arena_adopt(arena, g_utf8_make_valid(file->listed->name, -1), g_free));
    Builder named = { arena };
    for (const Value *record = records.items; record < records.items + records.size; record++)
        builder_add(&named, record->kind == VALUE_OBJECT
                                ? value_with(arena, *record, text_of(file->config->keep_name), name)
                                : *record);
    return builder_list(&named);
}

static bool
read_on(OpenFile *file, Value names, GError **error)
{
    arena_unref(file->arena);
    file->arena = arena_new();
    Value items, records;
    if (!format_reader_page(file->reader, file->arena, READ_RECORDS, READ_BYTES, &items, error)
        || !check_unchanged(file, error) || !find_records(file, items, names, &records, error))
        return false;
    file->waiting =
        file->config->keep_name && records.size > 0 ? with_file_name(file, records) : records;
    return true;
}

bool
open_file_page(OpenFile *file, Arena *arena, Value names, size_t most, Value *page, GError **error)
{
    while (file->waiting.size == 0 && !format_reader_is_ended(file->reader)) {
        if (!read_on(file, names, error))
            return error_prefix(error, "%s: ", file->listed->path);
    }
    *page = value_list(file->waiting.items, MIN(file->waiting.size, most));
    if (page->size > 0) {
        file->waiting = value_list(page->items + page->size, file->waiting.size - page->size);
        arena_adopt(arena, arena_ref(file->arena), (GDestroyNotify)arena_unref);
    }
    file->count += page->size;
    return true;
}

int64_t
open_file_count(const OpenFile *file)
{
    return file->count;
}

bool
open_file_is_ended(const OpenFile *file)
{
    return file->waiting.size == 0 && format_reader_is_ended(file->reader);
}
