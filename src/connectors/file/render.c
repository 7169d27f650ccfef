#include "connectors/file/render.h"

#include "data/charset.h"
#include "data/json.h"
#include "data/xml/write.h"

enum { HEAD_BYTES = 1024 * 1024 };

bool
render_read_shape(const TargetConfig *config, const Output *output, Arena *arena, int64_t offset,
                  CsvShape *shape, GError **error)
{
    const Place *place = &config->place;
    g_autoptr(Arena) scratch = arena_new();
    Text head;
    if (!output_read(output, scratch, 0, MIN(offset, HEAD_BYTES), &head, error))
        return false;
    const char *last_break = memrchr(head.data, '\n', head.size);
    if (offset > HEAD_BYTES && last_break)
        head.size = last_break + 1 - head.data;

    TableLayout layout = { place->separator, head.size > 0 ? place->header_line : 0 };
    g_autoptr(Input) input = input_of_bytes(head, place->encoding);
    g_autoptr(TableReader) reader = csv_reader_new(input, &layout, HEAD_BYTES, error);
    if (!reader)
        return error_prefix(error, "cannot add to %s: ", output->path);
    const char *first_break = memchr(head.data, '\n', head.size);
    bool has_returns = first_break && first_break > head.data && first_break[-1] == '\r';
    *shape = (CsvShape){ value_copy(arena, table_reader_columns(reader)), layout.separator,
                         has_returns ? "\r\n" : "\n" };
    return true;
}

typedef struct {
    const TargetConfig *config;
    Arena *arena;
    CsvShape shape;
    GHashTable *positions; /* a column's name → its position, from 1 */
    Value *cells;
} Table;

/* A spreadsheet shows text after an apostrophe as it is. */
static Text
cell_text(const Table *table, Value value)
{
    if (value.kind == VALUE_LIST || value.kind == VALUE_OBJECT)
        return json_text(table->arena, value);
    if (!table->config->guards_formulas || !csv_is_formula(value))
        return value_as_text(value);
    char *guarded = arena_alloc(table->arena, value.size + 2);
    guarded[0] = '\'';
    memcpy(guarded + 1, value.text, value.size + 1);
    return (Text){ guarded, value.size + 1 };
}

/* The name that reading the header back gives for this key. */
static const char *
column_name(const Table *table, const Member *member)
{
    Text name = text_trimmed(cell_text(table, value_text(member_key(member))));
    return name.data[name.size] ? text_copy(table->arena, name).data : name.data;
}

static bool
is_writable(const Table *table, Text text)
{
    return !memchr(text.data, '\0', text.size)
           && charset_encode(table->arena, text, table->config->place.encoding, &text);
}

/* Every key in the batch, in the order in which they first come. */
static Value
columns_of(const Table *table, Value records)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Builder columns = { table->arena };
    for (const Value *record = records.items; record < records.items + records.size; record++) {
        for (size_t i = 0; record->kind == VALUE_OBJECT && i < record->size; i++) {
            const char *name = column_name(table, &record->members[i]);
            if (*name && g_hash_table_add(seen, (char *)name) && is_writable(table, text_of(name)))
                builder_add(&columns, value_string(name));
        }
    }
    return builder_list(&columns);
}

static void
write_row(const Table *table, const Value *cells, GString *out)
{
    for (size_t i = 0; i < table->shape.columns.size; i++) {
        if (i > 0)
            g_string_append_c(out, table->shape.separator);
        csv_write_cell(out, cell_text(table, cells[i]), table->shape.separator);
    }
    g_string_append(out, table->shape.line_end);
}

/* From 1, or 0 for none. A header that people typed may differ in letter case. */
static size_t
position_of(const Table *table, const char *name)
{
    size_t exact = GPOINTER_TO_SIZE(g_hash_table_lookup(table->positions, name)), similar = 0;
    Value columns = table->shape.columns;
    for (size_t i = 0; !exact && *name && i < columns.size; i++) {
        if (g_ascii_strcasecmp(columns.items[i].text, name) != 0)
            continue;
        if (similar)
            return 0;
        similar = i + 1;
    }
    return exact ? exact : similar;
}

/* Returns why the record cannot be a row, or NULL. */
static const char *
write_csv_record(const Table *table, Value record, GString *out)
{
    if (record.kind != VALUE_OBJECT)
        return arena_printf(table->arena, "a row of CSV needs an object, not %s",
                            value_kind_name(record));
    memset(table->cells, 0, table->shape.columns.size * sizeof(Value));
    for (const Member *member = record.members; member < record.members + record.size; member++) {
        size_t position = position_of(table, column_name(table, member));
        if (position == 0 || table->cells[position - 1].kind)
            return arena_printf(table->arena,
                                position ? "two keys name the column \"%s\""
                                         : "the file's header has no column \"%s\"",
                                text_excerpt(table->arena, member_key(member), 60));
        table->cells[position - 1] = member->value;
    }
    if (record.size == 0)
        return "a row of CSV needs at least one field";
    write_row(table, table->cells, out);
    return memchr(out->str, '\0', out->len) ? "CSV cannot hold a NUL character" : NULL;
}

/* Writes a header to `out` if the file has none yet. */
static void
begin_table(Table *table, Value records, GString *out)
{
    if (table->shape.columns.size == 0) {
        table->shape.columns = columns_of(table, records);
        write_row(table, table->shape.columns.items, out);
    }
    Value columns = table->shape.columns;
    table->cells = arena_array(table->arena, Value, columns.size);
    table->positions = arena_adopt(table->arena, g_hash_table_new(g_str_hash, g_str_equal),
                                   (GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < columns.size; i++) {
        if (columns.items[i].size > 0)
            g_hash_table_insert(table->positions, (char *)columns.items[i].text,
                                GSIZE_TO_POINTER(i + 1));
    }
}

static const char *
write_record(const Table *table, Value record, bool is_first, GString *out)
{
    Format format = table->config->place.format;
    if (value_find_bad_text(record).kind)
        return "it holds broken text, such as half of a surrogate pair";
    if (format == FORMAT_CSV)
        return write_csv_record(table, record, out);
    if (format == FORMAT_XML)
        return xml_write(table->arena, g_string_append_c(out, '\n'),
                         table->config->frame.record_name, record);
    if (format == FORMAT_JSON)
        g_string_append(out, is_first ? "\n" : ",\n");
    json_write(out, record);
    if (format == FORMAT_JSONL)
        g_string_append_c(out, '\n');
    return NULL;
}

static const char *
append_encoded(const Table *table, const GString *text, GString *out)
{
    const char *encoding = table->config->place.encoding;
    Text bytes;
    if (!charset_encode(table->arena, text_of_buffer(text), encoding, &bytes))
        return arena_printf(table->arena, "it has a character that the encoding %s lacks",
                            encoding);
    buffer_append(out, bytes);
    return NULL;
}

bool
render(const TargetConfig *config, const Output *output, const CsvShape *shape, Arena *arena,
       Value records, Rendered *rendered, GError **error)
{
    Text before = TEXT("");
    if (rendered->offset > 0
        && !output_read(output, arena, rendered->offset - 1, 1, &before, error))
        return false;
    Table table = { config, arena, *shape };
    g_autoptr(GString) out =
        g_string_new(before.size == 0 && config->has_bom ? "\xEF\xBB\xBF" : "");
    g_autoptr(GString) text = g_string_new(NULL);
    if (before.size == 0)
        buffer_append(out, config->frame.opener);
    if (config->frame.closer.size == 0 && before.size > 0 && before.data[0] != '\n')
        g_string_append(text, shape->line_end ? shape->line_end : "\n");
    if (config->place.format == FORMAT_CSV)
        begin_table(&table, records, text);
    append_encoded(&table, text, out);

    bool is_list_empty = before.size == 0 || before.data[0] == '[';
    size_t written = 0;
    rendered->refusals = arena_array(arena, const char *, records.size);
    for (size_t i = 0; i < records.size; i++) {
        const char *refusal = write_record(&table, records.items[i], is_list_empty && written == 0,
                                           g_string_truncate(text, 0));
        rendered->refusals[i] = refusal ? refusal : append_encoded(&table, text, out);
        written += !rendered->refusals[i];
    }
    rendered->bytes = written > 0 ? text_copy(arena, text_of_buffer(out)) : TEXT("");
    return true;
}
