#include "data/lines.h"

Value
path_keys(Arena *arena, const char *path)
{
    char **parts = arena_adopt(arena, g_strsplit(path, ".", 0), (GDestroyNotify)g_strfreev);
    Builder keys = { arena };
    for (; *parts; parts++)
        builder_add(&keys, value_string(*parts));
    return builder_list(&keys);
}

Value
value_at_path(Value document, Value path)
{
    for (size_t i = 0; i < path.size; i++)
        document = value_find(document, value_as_text(path.items[i]));
    return document;
}

Value
line_place(Arena *arena, Value document, Value path, Value line)
{
    if (path.size == 0)
        return line;
    Text key = value_as_text(path.items[0]);
    Value rest = value_list(path.items + 1, path.size - 1);
    return value_with(arena, document, key,
                      line_place(arena, value_find(document, key), rest, line));
}

Value
line_pick(Arena *arena, Value document, Value paths, Text lines)
{
    const char *at = lines.data;
    for (size_t level = 0; at && *at && level < paths.size; level++) {
        char *end = NULL;
        size_t position = g_ascii_strtoull(at, &end, 10);
        at = end + (*end == '.');

        Value list = value_at_path(document, paths.items[level]);
        Value items = lines_in(&list);
        if (position >= items.size)
            return VALUE_NONE;
        document = line_place(arena, document, paths.items[level], items.items[position]);
    }
    return document;
}
