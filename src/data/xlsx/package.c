#include "data/xlsx/package.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

/* Sheets pack to about a tenth, and very regular ones to a hundredth; deflate can reach 1000. */
enum { MOST_RATIO = 250, ALWAYS_ALLOWED = 16 * 1024 * 1024, CHUNK = 64 * 1024, MOST_DEPTH = 64 };

struct Package {
    zip_t *zip;
    uint64_t size;
};

typedef struct {
    zip_file_t *file;
    uint64_t left; /* of the size that the archive states */
    char buffer[CHUNK];
} Part;

/* Both an .xls and an encrypted .xlsx are compound files; the latter names a stream of its own. */
static bool
refuse_compound_file(Input *input, Text bytes, GError **error)
{
    static const char stream[] = "E\0n\0c\0r\0y\0p\0t\0e\0d\0P\0a\0c\0k\0a\0g\0e";
    while (bytes.size > 0) {
        if (memmem(bytes.data, bytes.size, stream, sizeof stream)) {
            error_set(error, ERROR_FAILED, "the workbook is protected by a password");
            return error_hint(error, "save a copy without the password");
        }
        if (!input_next_bytes(input, &bytes, error))
            return false;
    }
    error_set(error, ERROR_FAILED, "it is in the .xls format of Excel 97-2003, which is not read");
    return error_hint(error, "save it as .xlsx or as CSV");
}

static bool
check_signature(Input *input, GError **error)
{
    Text start;
    if (!input_next_bytes(input, &start, error))
        return false;
    if (start.size >= 4 && memcmp(start.data, "\xD0\xCF\x11\xE0", 4) == 0)
        return refuse_compound_file(input, start, error);
    if (start.size >= 2 && memcmp(start.data, "PK", 2) == 0)
        return true;
    error_set(error, ERROR_FAILED, "it is %s", start.size ? "not an xlsx workbook" : "empty");
    return error_hint(error,
                      "save it as .xlsx; or, if it is text under another name, set \"format\"");
}

static zip_source_t *
source_of(const Input *input, zip_error_t *cause)
{
    if (input->fd < 0)
        return zip_source_buffer_create(input->bytes.data, input->bytes.size, false, cause);
    int fd = fcntl(input->fd, F_DUPFD_CLOEXEC, 0);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "rb");
    if (file)
        return zip_source_filep_create(file, 0, -1, cause);
    zip_error_set(cause, ZIP_ER_OPEN, errno);
    return NULL;
}

Package *
package_open(Arena *arena, Input *input, GError **error)
{
    if (!check_signature(input, error))
        return NULL;
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *source = source_of(input, &cause);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_RDONLY, &cause) : NULL;
    if (!zip) {
        error_set(error, ERROR_FAILED, "the workbook is damaged or incomplete: %s",
                  zip_error_strerror(&cause));
        zip_error_fini(&cause);
        zip_source_free(source);
        return NULL;
    }
    Package *package = arena_array(arena, Package, 1);
    package->zip = arena_adopt(arena, zip, (GDestroyNotify)zip_discard);
    package->size = input->fd < 0 ? input->bytes.size : (uint64_t)lseek(input->fd, 0, SEEK_END);
    return package;
}

static bool
unpack(void *state, Text *bytes, GError **error)
{
    Part *part = state;
    zip_int64_t size = zip_fread(part->file, part->buffer, CHUNK);
    if (size < 0 || (uint64_t)size > part->left)
        return fail(error, ERROR_FAILED, "the workbook is damaged: %s",
                    size < 0 ? zip_file_strerror(part->file) : "a part is larger than it claims");
    part->left -= size;
    *bytes = (Text){ part->buffer, size };
    return true;
}

static void
close_part(void *part)
{
    zip_fclose(((Part *)part)->file);
}

XmlParser *
package_part(Package *package, Arena *arena, const char *name, GError **error)
{
    zip_stat_t status;
    zip_file_t *file = zip_stat(package->zip, name, ZIP_FL_NOCASE, &status) == 0
                           ? zip_fopen_index(package->zip, status.index, 0)
                           : NULL;
    if (!file) {
        error_set(error, ERROR_FAILED, "it is not a whole xlsx workbook: %s: %s", name,
                  zip_strerror(package->zip));
        return NULL;
    }
    Part *part = arena_adopt(arena, arena_alloc(arena, sizeof(Part)), close_part);
    part->file = file;
    part->left = status.size;
    if (status.size > ALWAYS_ALLOWED
        && status.size / MOST_RATIO > MIN(status.comp_size, package->size)) {
        error_set(error, ERROR_FAILED, "%s unpacks to more than %d times its size, like a zip bomb",
                  name, MOST_RATIO);
        return NULL;
    }
    return arena_adopt(arena, xml_parser_new((XmlFeed){ part, unpack }, MOST_DEPTH),
                       (GDestroyNotify)xml_parser_free);
}

static bool
is_wanted_link(const XmlEvent *event, const char *id, const char *type)
{
    const char *own = xml_attribute(event, id ? "Id" : "Type");
    const char *last_word = own ? strrchr(own, '/') : NULL;
    return id ? g_strcmp0(own, id) == 0 : last_word && g_str_equal(last_word + 1, type);
}

bool
package_find_link(Package *package, Arena *arena, const char *from, const char *id,
                  const char *type, const char **name, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    const char *slash = strrchr(from, '/'), *base = slash ? slash + 1 : from;
    const char *folder = arena_printf(scratch, "/%.*s", (int)(base - from), from);
    XmlParser *parser = package_part(
        package, scratch, arena_printf(scratch, "%s_rels/%s.rels", folder + 1, base), error);
    const XmlEvent *event = NULL;
    *name = NULL;
    while (parser && !*name && (event = xml_next(parser, error)) && event->kind != XML_END) {
        const char *target = xml_attribute(event, "Target");
        if (target && is_wanted_link(event, id, type)) {
            g_autofree char *path = g_canonicalize_filename(target, folder);
            *name = arena_strdup(arena, path + 1);
        }
    }
    return event != NULL;
}
