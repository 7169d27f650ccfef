#include "data/input.h"

#include "data/charset.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { CHUNK = 64 * 1024, MOST_GROWTH = 4 };

typedef struct {
    Input input;
    char *buffer;  /* for a file */
    size_t offset; /* of the first byte that is not decoded */
    const char *encoding;
    GIConv converter; /* NULL for UTF-8 */
    GString *window;
} Source;

static Input *
input_new(int fd, Text bytes, const char *encoding)
{
    Source *source = g_new(Source, 1);
    *source = (Source){ .buffer = fd < 0 ? NULL : g_malloc(CHUNK),
                        .encoding = encoding,
                        .window = g_string_new(NULL) };
    source->converter = charset_is_utf8(encoding) ? NULL : g_iconv_open("UTF-8", encoding);
    source->input = (Input){ text_of_buffer(source->window), .line = 1, .fd = fd, .bytes = bytes };
    return &source->input;
}

Input *
input_of_file(int fd, const char *encoding)
{
    return input_new(fd, (Text){ 0 }, encoding);
}

Input *
input_of_bytes(Text bytes, const char *encoding)
{
    return input_new(-1, bytes.size > 0 ? bytes : TEXT(""), encoding);
}

void
input_free(Input *input)
{
    Source *source = (Source *)input;
    if (!source)
        return;
    if (source->converter)
        g_iconv_close(source->converter);
    g_string_free(source->window, true);
    g_free(source->buffer);
    g_free(source);
}

bool
input_blame_line(int64_t line, GError **error)
{
    return error_prefix(error, "line %" PRId64 ": ", line);
}

bool
input_check_size(size_t size, size_t most, int64_t line, GError **error)
{
    if (size <= most)
        return true;
    error_set(error, ERROR_FAILED, "a record is larger than the limit of %zu bytes", most);
    error_set_hint(
        error, "look there for a quote or a bracket that is not closed, or raise limits.record");
    return input_blame_line(line, error);
}

static int64_t
count_lines(Text text)
{
    int64_t count = 0;
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, '\n', end - at)); at++)
        count++;
    return count;
}

/* Adds to the window as much of `chunk` as decodes, and returns how many bytes that took. What is
 * left, such as half a character, is read again with the next chunk. */
static size_t
decode(Source *source, Text chunk)
{
    if (!source->converter) {
        const char *end = NULL;
        g_utf8_validate_len(chunk.data, chunk.size, &end);
        buffer_append(source->window, (Text){ chunk.data, end - chunk.data });
        return end - chunk.data;
    }
    char *from = (char *)chunk.data;
    gsize left = chunk.size, room = chunk.size * MOST_GROWTH;
    char *start = buffer_reserve(source->window, room), *to = start;
    g_iconv(source->converter, &from, &left, &to, &room);
    bool is_text = g_utf8_validate_len(start, to - start, NULL);
    buffer_advance(source->window, is_text ? to - start : 0);
    return is_text ? chunk.size - left : 0;
}

static bool
peek_chunk(const Source *source, Text *chunk, GError **error)
{
    const Input *input = &source->input;
    ssize_t size = source->buffer ? pread(input->fd, source->buffer, CHUNK, (off_t)source->offset)
                                  : (ssize_t)MIN(input->bytes.size - source->offset, CHUNK);
    *chunk = (Text){ source->buffer ? source->buffer : input->bytes.data + source->offset,
                     MAX(size, 0) };
    return size >= 0 || fail(error, ERROR_FAILED, "cannot read it: %s", g_strerror(errno));
}

bool
input_next_bytes(Input *input, Text *bytes, GError **error)
{
    Source *source = (Source *)input;
    bool is_read = peek_chunk(source, bytes, error);
    source->offset += bytes->size;
    return is_read;
}

static bool
read_chunk(Source *source, GError **error)
{
    Input *input = &source->input;
    Text chunk;
    if (!peek_chunk(source, &chunk, error))
        return false;
    input->is_ended = chunk.size == 0;

    g_string_erase(source->window, 0, input->rest.data - source->window->str);
    size_t taken = decode(source, chunk);
    input->rest = text_of_buffer(source->window);
    if (source->offset == 0)
        input->rest = text_without_bom(input->rest);
    source->offset += taken;
    if (taken > 0 || input->is_ended)
        return true;
    if (!source->converter && chunk.data[0] == '\0') {
        error_set(error, ERROR_FAILED, "it has a NUL byte, which is not text");
        error_set_hint(error, "remove it; or, if the file is UTF-16, set \"encoding\"");
    } else {
        charset_refuse(source->encoding, error);
    }
    return input_blame_line(input->line + count_lines(input->rest), error);
}

bool
input_need(Input *input, size_t size, GError **error)
{
    while (input->rest.size < size && !input->is_ended) {
        if (!read_chunk((Source *)input, error))
            return false;
    }
    return true;
}

void
input_pass(Input *input, size_t size)
{
    input->line += count_lines((Text){ input->rest.data, size });
    input->rest = (Text){ input->rest.data + size, input->rest.size - size };
}
