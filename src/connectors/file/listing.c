#include "connectors/file/listing.h"

#include "connectors/file/place.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <xxhash.h>

enum { VERSION = 1, MOST_FILES = 100 * 1000 };

uint64_t
listing_stamp(const char *name, const struct stat *status)
{
    /* With ctime, since a program that copies a file can set its mtime back. */
    int64_t facts[] = { status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                        status->st_ctim.tv_sec, status->st_ctim.tv_nsec };
    return XXH3_64bits_withSeed(facts, sizeof facts, XXH3_64bits(name, strlen(name)));
}

static ListedFile
listed(Arena *arena, const char *path, size_t folders, const struct stat *status)
{
    path = arena_strdup(arena, path);
    const char *name = path + strlen(path);
    while (name > path && (name[-1] != '/' || folders-- > 0))
        name--;
    return (ListedFile){ path, name, listing_stamp(name, status),
                         status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec / 1000,
                         status->st_size == 0 };
}

bool
listing_of_file(Arena *arena, const char *path, Listing *listing, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return place_fail("open", path, error);
    *listing = (Listing){ arena_array(arena, ListedFile, 1), 1 };
    listing->files[0] = listed(arena, path, 0, &status);
    return true;
}

const char *
pattern_wildcard(const char *pattern)
{
    while ((pattern = strpbrk(pattern, "*?\\")) && *pattern == '\\')
        pattern += pattern[1] ? 2 : 1;
    return pattern;
}

/* *.csv also finds ORDERS.CSV. */
static const char *
in_either_case(Arena *arena, const char *pattern)
{
    const char *dot = strrchr(pattern, '.');
    if (!dot || strpbrk(dot, "/[]\\"))
        return pattern;
    g_autoptr(GString) both = g_string_new_len(pattern, dot - pattern);
    for (; *dot; dot++) {
        if (g_ascii_isalpha(*dot))
            g_string_append_printf(both, "[%c%c]", g_ascii_tolower(*dot), g_ascii_toupper(*dot));
        else
            g_string_append_c(both, *dot);
    }
    return arena_strdup(arena, both->str);
}

static int
compare_names(const void *a, const void *b)
{
    return strverscmp(((const ListedFile *)a)->path, ((const ListedFile *)b)->path);
}

static void
list_matches(Arena *arena, const glob_t *matches, size_t folders, Listing *listing)
{
    *listing = (Listing){ arena_array(arena, ListedFile, matches->gl_pathc + 1) };
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        const char *path = matches->gl_pathv[i];
        struct stat status = { 0 };
        /* One that cannot be examined stays, so that opening it names the cause. */
        bool is_file = stat(path, &status) == 0 ? !S_ISDIR(status.st_mode) : errno != ENOENT;
        bool is_office_lock = g_str_has_prefix(strrchr(path, '/'), "/~$");
        if (is_file && !is_office_lock)
            listing->files[listing->count++] = listed(arena, path, folders, &status);
    }
    qsort(listing->files, listing->count, sizeof(ListedFile), compare_names);
}

bool
listing_of_pattern(Arena *arena, const char *pattern, Listing *listing, GError **error)
{
    size_t folders = 0;
    for (const char *at = pattern_wildcard(pattern); *at; at++)
        folders += *at == '/';
    glob_t matches = { 0 };
    int result = glob(in_either_case(arena, pattern), GLOB_ERR | GLOB_NOSORT, NULL, &matches);
    bool is_listed = result == 0 || result == GLOB_NOMATCH || place_fail("list", pattern, error);
    if (is_listed && matches.gl_pathc > MOST_FILES) {
        error_set(error, ERROR_FAILED, "%s matches more than %d files", pattern, MOST_FILES);
        is_listed = error_hint(error, "move those that have been read to another folder");
    }
    if (is_listed)
        list_matches(arena, &matches, folders, listing);
    globfree(&matches);
    return is_listed;
}

static Text
stamp_key(Arena *arena, const ListedFile *file)
{
    return text_of(arena_printf(arena, "%016" PRIx64, file->stamp));
}

typedef struct {
    uint64_t name, content;
} Digests;

static uint64_t
name_digest(const ListedFile *file)
{
    return XXH3_64bits(file->name, strlen(file->name));
}

static void
recall_contents(Listing *listing, Value saved)
{
    gsize size = 0;
    g_autofree Digests *all = (Digests *)g_base64_decode(value_as_text(saved).data ?: "", &size);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = 0; i < size / sizeof *all; i++)
        g_hash_table_add(by_name, &all[i]);
    for (ListedFile *file = listing->files; file < listing->files + listing->count; file++) {
        const Digests *known = g_hash_table_lookup(by_name, &(uint64_t){ name_digest(file) });
        file->content = known ? known->content : 0;
    }
}

static Value
saved_contents(const Listing *listing, Arena *arena)
{
    g_autofree Digests *all = g_new(Digests, listing->count);
    size_t count = 0;
    for (const ListedFile *file = listing->files; file < listing->files + listing->count; file++) {
        if (file->content)
            all[count++] = (Digests){ name_digest(file), file->content };
    }
    return value_string(
        arena_adopt(arena, g_base64_encode((guchar *)all, count * sizeof *all), g_free));
}

void
listing_recall(Listing *listing, Value bookmark)
{
    if (value_get_integer(bookmark, "version", 0) != VERSION)
        return;
    g_autoptr(Arena) arena = arena_new();
    gsize size = 0;
    g_autofree uint64_t *stamps =
        (uint64_t *)g_base64_decode(value_as_text(value_get(bookmark, "read")).data ?: "", &size);
    g_autoptr(GHashTable) read = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = 0; i < size / sizeof *stamps; i++)
        g_hash_table_add(read, &stamps[i]);

    recall_contents(listing, value_get(bookmark, "contents"));
    Value broken = value_get(bookmark, "broken");
    listing->failed_at = value_get_integer(bookmark, "failed_at", 0);
    listing->is_whole =
        value_get(bookmark, "is_whole").truth && g_hash_table_size(read) == listing->count;
    for (ListedFile *file = listing->files; file < listing->files + listing->count; file++) {
        if (g_hash_table_contains(read, &file->stamp))
            file->state = FILE_READ;
        else if (value_as_integer(value_find(broken, stamp_key(arena, file)), &file->given))
            file->state = FILE_BROKEN;
        listing->is_whole &= file->state == FILE_READ;
    }
}

Value
listing_bookmark(const Listing *listing, Arena *arena)
{
    g_autofree uint64_t *stamps = g_new(uint64_t, listing->count);
    size_t count = 0;
    Builder broken = { arena };
    for (const ListedFile *file = listing->files; file < listing->files + listing->count; file++) {
        if (file->state == FILE_READ)
            stamps[count++] = file->stamp;
        else if (file->state == FILE_BROKEN)
            builder_put(&broken, stamp_key(arena, file), value_integer(arena, file->given));
    }
    char *read =
        arena_adopt(arena, g_base64_encode((guchar *)stamps, count * sizeof *stamps), g_free);
    return value_object_of(arena, MEMBER("version", value_integer(arena, VERSION)),
                           MEMBER("read", value_string(read)),
                           MEMBER("contents", saved_contents(listing, arena)),
                           MEMBER("broken", builder_object(&broken)),
                           MEMBER("failed_at", value_integer(arena, listing->failed_at)),
                           MEMBER("is_whole", value_bool(listing->is_whole)));
}
