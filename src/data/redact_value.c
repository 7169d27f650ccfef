#include "data/redact_value.h"

#include "data/json.h"

enum { SHORTEST_HIDDEN = 8 };

static Text
redact_if_long(Redactor *redactor, Arena *arena, Text text)
{
    return text.size < SHORTEST_HIDDEN ? text : redact(redactor, arena, text);
}

Value
redact_value(Redactor *redactor, Arena *arena, Value value)
{
    Builder copy = { arena };
    if (value.kind == VALUE_LIST) {
        for (size_t i = 0; i < value.size; i++)
            builder_add(&copy, redact_value(redactor, arena, value.items[i]));
        return builder_list(&copy);
    }
    if (value.kind == VALUE_OBJECT) {
        for (const Member *member = value.members; copy.count < value.size; member++)
            builder_put(&copy, redact_if_long(redactor, arena, member_key(member)),
                        redact_value(redactor, arena, member->value));
        return builder_object(&copy);
    }
    if (value_is_absent(value) || value.kind == VALUE_BOOL)
        return value;
    Text text = { value.text, value.size };
    Text clean = (value.kind == VALUE_NUMBER ? redact_if_long : redact)(redactor, arena, text);
    return clean.data == text.data ? value : value_text(clean);
}

Text
redact_json(Redactor *redactor, Arena *arena, Value value, Text json)
{
    bool is_clean = redact(redactor, arena, json).data == json.data;
    return is_clean ? json : json_text(arena, redact_value(redactor, arena, value));
}

Value
spoil_redacted(Arena *arena, Value value)
{
    if (value.kind == VALUE_TEXT
        && (strstr(value.text, "${") || strstr(value.text, "{{ secret.")
            || g_str_equal(value.text, "***"))) {
        value = value_text(json_text(arena, value));
        value.kind = VALUE_BAD_TEXT;
    }
    if (value.kind != VALUE_LIST && value.kind != VALUE_OBJECT)
        return value;
    Builder copy = { arena };
    for (size_t i = 0; i < value.size; i++) {
        if (value.kind == VALUE_LIST)
            builder_add(&copy, spoil_redacted(arena, value.items[i]));
        else
            builder_put(&copy, member_key(&value.members[i]),
                        spoil_redacted(arena, value.members[i].value));
    }
    return value.kind == VALUE_LIST ? builder_list(&copy) : builder_object(&copy);
}
