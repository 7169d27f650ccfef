/* The readers of records. A sample's first line, where there are two parts, is `records`. */
#include "harness.h"

#include "data/format.h"
#include "data/json.h"
#include "data/xml/records.h"

#include <zip.h>

/* All the records as a file's reader gives them, or missing. */
static Value
read_in_pages(Arena *arena, Text bytes, Reading reading)
{
    GError *error = NULL;
    g_autoptr(FormatReader) reader =
        format_reader_new(input_of_bytes(bytes, reading.encoding), &reading, &error);
    if (!check_outcome(reader, &error))
        return VALUE_NONE;
    Builder records = { arena };
    while (!format_reader_is_ended(reader)) {
        Value page;
        if (!check_outcome(format_reader_page(reader, arena, 3, SIZE_MAX, &page, &error), &error))
            return VALUE_NONE;
        check_value(arena, page);
        for (size_t i = 0; i < page.size; i++)
            builder_add(&records, page.items[i]);
    }
    Value all = builder_list(&records);
    return format_reader_is_whole(reader) ? all.items[0] : all;
}

/* As a reply is read. */
static Value
read_whole(Arena *arena, Text bytes, Reading reading)
{
    GError *error = NULL;
    Value value;
    if (!check_outcome(format_read(arena, bytes, &reading, &value, &error), &error))
        return VALUE_NONE;
    check_value(arena, value);
    return value;
}

static const char *
take_path(Arena *arena, Text *input)
{
    Text rest = *input, path = next_part(arena, &rest);
    if (rest.size == 0 || !g_utf8_validate_len(path.data, path.size, NULL))
        return NULL;
    *input = rest;
    return path.data;
}

void
fuzz_json(Arena *arena, Text input)
{
    const char *path = take_path(arena, &input);
    Value whole = read_whole(arena, input, (Reading){ FORMAT_JSON });
    Value streamed = read_in_pages(arena, input, (Reading){ FORMAT_JSON, .records = path });
    if (!path && whole.kind)
        g_assert(text_equal(json_text(arena, whole), json_text(arena, streamed)));
    read_in_pages(arena, input, (Reading){ FORMAT_JSONL, .most_record = 1000 });
}

static TableLayout
layout_for(Text input)
{
    size_t choice = input.size;
    return (TableLayout){ .header_line = choice % 7 == 0 ? 2 : 0,
                          .footer_rows = choice % 5 == 0,
                          .totals = choice % 3,
                          .pads_rows = choice % 2,
                          .error_cells = choice % 2 };
}

void
fuzz_csv(Arena *arena, Text input)
{
    read_in_pages(arena, input, (Reading){ FORMAT_CSV, .table = layout_for(input) });
    read_whole(arena, input, (Reading){ FORMAT_CSV, input.size % 2 ? "gbk" : "utf-16" });

    g_autoptr(GString) written = g_string_new("a,b\nx,");
    if (input.size == 0 || !g_utf8_validate_len(input.data, input.size, NULL))
        return;
    csv_write_cell(written, input, ',');
    Value rows =
        read_whole(arena, text_of_buffer(written), (Reading){ FORMAT_CSV, .table = { ',', 1 } });
    g_assert(rows.size == 1 && text_equal(value_as_text(value_get(rows.items[0], "b")), input));
}

void
fuzz_xml(Arena *arena, Text input)
{
    const char *path = take_path(arena, &input);
    read_in_pages(arena, input, (Reading){ FORMAT_XML, .records = path });
    Value document =
        read_whole(arena, input, (Reading){ FORMAT_XML, input.size % 4 ? NULL : "gbk" });
    check_value(arena, xml_records_in(arena, document, path, input.size % 2));
}

/* Mutated archives would seldom get past their checksums, so the parts are packed here. */
static Text
workbook_of(Arena *arena, Text input)
{
    static const char *const names[] = { "sheet.xml", "strings.xml",         "styles.xml",
                                         "book.xml",  "_rels/book.xml.rels", "_rels/.rels" };
    zip_source_t *archive = zip_source_buffer_create(NULL, 0, false, NULL);
    zip_t *zip = zip_open_from_source(archive, ZIP_TRUNCATE, NULL);
    zip_source_keep(archive);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Text part = next_part(arena, &input);
        zip_file_add(zip, names[i], zip_source_buffer(zip, part.data, part.size, false), 0);
        zip_set_file_compression(zip, i, ZIP_CM_STORE, 0);
    }
    zip_stat_t status;
    if (zip_close(zip) != 0 || zip_source_stat(archive, &status) != 0
        || zip_source_open(archive) != 0)
        g_error("cannot pack a workbook");
    char *bytes = arena_alloc(arena, status.size);
    zip_source_read(archive, bytes, status.size);
    zip_source_free(archive);
    return (Text){ bytes, status.size };
}

void
fuzz_xlsx(Arena *arena, Text input)
{
    Text book = *input.data == '<' ? workbook_of(arena, input) : input;
    read_in_pages(arena, book, (Reading){ FORMAT_XLSX, .table = layout_for(input) });
}
