#include "data/diff.h"

static void
compare(Builder *changes, const char *path, Value from, Value to)
{
    Arena *arena = changes->arena;
    if (from.kind != VALUE_OBJECT || to.kind != VALUE_OBJECT) {
        if (value_digest(from) != value_digest(to))
            builder_add(changes, value_object_of(arena, MEMBER("path", value_string(path)),
                                                 MEMBER("from", from), MEMBER("to", to)));
        return;
    }
    for (size_t i = 0; i < (size_t)from.size + to.size; i++) {
        const Member *member = i < from.size ? &from.members[i] : &to.members[i - from.size];
        Value before = value_find(from, member_key(member));
        if (i < from.size || !before.kind)
            compare(changes, arena_printf(arena, "%s%s%s", path, *path ? "." : "", member->key),
                    before, value_find(to, member_key(member)));
    }
}

Value
value_diff(Arena *arena, Value from, Value to)
{
    Builder changes = { arena };
    compare(&changes, "", from, to);
    return builder_list(&changes);
}
