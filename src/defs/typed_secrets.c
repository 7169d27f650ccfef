/* Scalars are replaced where they stand, so that the author's layout and comments survive. */
#include "defs/typed_secrets.h"

#include "data/json.h"
#include "defs/credentials.h"
#include "defs/secrets.h"

#include <yaml.h>

/* Leaves room for the kind and a number in a secret's name. */
enum { LONGEST_STEM = 40 };

typedef struct {
    Store *store;
    Arena *arena;
    const Definition *definition;
    Builder unsaved;
} Mover;

static const char *
secret_name(const Mover *mover, int number)
{
    char *stem = g_strdelimit(arena_strdup(mover->arena, mover->definition->name), "-", '_');
    while (strlen(stem) > LONGEST_STEM)
        *g_utf8_prev_char(strchr(stem, '\0')) = '\0';
    return arena_printf(mover->arena, "%s_%s_%d", mover->definition->type->key, stem, number);
}

static const char *
name_for(Mover *mover, Text credential, GError **error)
{
    for (int number = 1;; number++) {
        const char *name = secret_name(mover, number);
        Text held = value_as_text(value_get(builder_object(&mover->unsaved), name));
        DocumentKey key = secret_key(secret_tenant(mover->definition), name);
        if (!held.data && !sealed_get(mover->store, mover->arena, key, &held, error))
            return NULL;
        if (!held.data)
            builder_put(&mover->unsaved, text_of(name),
                        value_text(text_copy(mover->arena, credential)));
        if (!held.data || text_equal(held, credential))
            return name;
    }
}

/* As a JSON string, which YAML reads anywhere. */
static bool
append_hidden(Mover *mover, GString *out, const char *scalar, const GArray *credentials,
              GError **error)
{
    g_autoptr(GString) hidden = g_string_new(NULL);
    for (guint i = 0; i < credentials->len; i++) {
        Text credential = g_array_index(credentials, Text, i);
        const char *name = name_for(mover, credential, error);
        if (!name)
            return false;
        g_string_append_printf(hidden, "%.*s{{ secret.%s }}", (int)(credential.data - scalar),
                               scalar, name);
        scalar = credential.data + credential.size;
    }
    g_string_append(hidden, scalar);
    json_write_text(out, text_of_buffer(hidden));
    return true;
}

static bool
is_under_key(Value tree, Value wanted, const char *key)
{
    for (size_t i = 0; tree.kind == VALUE_LIST && i < tree.size; i++) {
        if (is_under_key(tree.items[i], wanted, key))
            return true;
    }
    for (size_t i = 0; tree.kind == VALUE_OBJECT && i < tree.size; i++) {
        const Member *member = &tree.members[i];
        bool is_it = member->value.kind == wanted.kind && member->value.text == wanted.text;
        if (is_it ? g_str_equal(member->key, key) : is_under_key(member->value, wanted, key))
            return true;
    }
    return false;
}

/* `key` is NULL for a scalar with an anchor, which any key may refer to. */
static bool
is_secret(const Definition *definition, const yaml_token_t *scalar, const char *key)
{
    Text text = { (const char *)scalar->data.scalar.value, scalar->data.scalar.length };
    size_t line = scalar->start_mark.line + (size_t)definition->first_line;
    for (size_t i = 0; i < definition->secrets.size; i++) {
        Value secret = definition->secrets.items[i];
        if (text_equal(value_as_text(secret), text)
            && (!key || (secret.line == line && is_under_key(definition->tree, secret, key))))
            return true;
    }
    return false;
}

static bool
replace_scalar(Mover *mover, GString *out, const char **copied, const yaml_token_t *scalar,
               GError **error)
{
    const char *text = (const char *)scalar->data.scalar.value;
    g_autoptr(GArray) credentials = credentials_typed(text);
    if (credentials->len == 0)
        return true;
    /* libyaml counts characters. */
    const char *source = text_without_bom(mover->definition->source).data;
    const char *start = g_utf8_offset_to_pointer(source, (glong)scalar->start_mark.index);
    const char *end = g_utf8_offset_to_pointer(source, (glong)scalar->end_mark.index);
    while (g_ascii_isspace(end[-1]))
        end--;
    g_string_append_len(out, *copied, start - *copied);
    *copied = end;
    return append_hidden(mover, out, text, credentials, error);
}

static bool
rewrite(Mover *mover, yaml_parser_t *scanner, GString *out, GError **error)
{
    const char *copied = mover->definition->source.data;
    const char *key = NULL;
    bool ok = true;
    for (yaml_token_type_t before = YAML_NO_TOKEN; ok && before != YAML_STREAM_END_TOKEN;) {
        yaml_token_t token;
        if (!yaml_parser_scan(scanner, &token))
            return fail(error, ERROR_FAILED, "cannot read the definition again: %s",
                        scanner->problem);
        if (token.type == YAML_ANCHOR_TOKEN)
            key = NULL;
        else if (token.type == YAML_SCALAR_TOKEN && before == YAML_KEY_TOKEN)
            key = arena_strdup(mover->arena, (const char *)token.data.scalar.value);
        else if (token.type == YAML_SCALAR_TOKEN && is_secret(mover->definition, &token, key))
            ok = replace_scalar(mover, out, &copied, &token, error);
        before = token.type;
        yaml_token_delete(&token);
    }
    g_string_append(out, copied);
    return ok;
}

bool
typed_secrets_find(Store *store, Arena *arena, const Definition *definition, Text *source,
                   Value *unsaved, GError **error)
{
    Mover mover = { store, arena, definition, { arena } };
    g_autoptr(GString) out = g_string_new(NULL);
    yaml_parser_t scanner;
    yaml_parser_initialize(&scanner);
    yaml_parser_set_input_string(&scanner, (const unsigned char *)definition->source.data,
                                 definition->source.size);
    bool ok = rewrite(&mover, &scanner, out, error);
    yaml_parser_delete(&scanner);
    *source = text_copy(arena, text_of_buffer(out));
    *unsaved = builder_object(&mover.unsaved);
    return ok;
}

bool
typed_secrets_save(Store *store, const Definition *definition, Value unsaved, GError **error)
{
    for (size_t i = 0; i < unsaved.size; i++) {
        const Member *secret = &unsaved.members[i];
        if (!secret_put(store, secret_tenant(definition), secret->key, value_as_text(secret->value),
                        false, error))
            return false;
    }
    return true;
}

bool
typed_secrets_check_none(const Definition *definition, GError **error)
{
    for (size_t i = 0; i < definition->secrets.size; i++) {
        Value secret = definition->secrets.items[i];
        g_autoptr(GArray) left = credentials_typed(value_as_text(secret).data ?: "");
        if (left->len == 0)
            continue;
        error_set(error, ERROR_INVALID, "%s:%u: this credential cannot be moved into the secrets",
                  definition->file, (unsigned)secret.line);
        return error_hint(error,
                          "save it with `tenon secret set NAME`, and write {{ secret.NAME }}");
    }
    return true;
}
