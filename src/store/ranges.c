#include "store/ranges.h"

#include <inttypes.h>

static void
write_run(Ranges *ranges)
{
    if (ranges->first == 0)
        return;
    g_string_append_printf(ranges->text, "%s%" PRId64, ranges->text->len ? "," : "", ranges->first);
    if (ranges->last > ranges->first)
        g_string_append_printf(ranges->text, "-%" PRId64, ranges->last);
}

void
ranges_add(Ranges *ranges, Seq seq)
{
    if (ranges->first == 0 || seq != ranges->last + 1) {
        write_run(ranges);
        ranges->first = seq;
    }
    ranges->last = seq;
}

Text
ranges_finish(Ranges *ranges, Arena *arena)
{
    write_run(ranges);
    Text text = text_copy(arena, text_of_buffer(ranges->text));
    g_string_free(g_steal_pointer(&ranges->text), true);
    return text;
}

bool
ranges_next(Text *text, Seq *first, Seq *last)
{
    if (text->size == 0)
        return false;
    char *end = NULL;
    *first = *last = g_ascii_strtoll(text->data, &end, 10);
    if (*end == '-')
        *last = g_ascii_strtoll(end + 1, &end, 10);
    size_t used = end - text->data + (*end == ',');
    *text = (Text){ text->data + used, text->size - used };
    return *first > 0;
}
