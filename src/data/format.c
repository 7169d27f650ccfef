#include "data/format.h"

#include "data/charset.h"
#include "data/json.h"
#include "data/json_stream.h"
#include "data/xlsx/sheet.h"
#include "data/xml/records.h"

const char *const format_names[] = { "json", "jsonl", "csv", "xml", "xlsx", NULL };

struct FormatReader {
    Input *input;
    TableReader *table;
    XmlReader *xml;
    JsonStream *json;
    bool is_ended;
};

static FormatReader *
open_reader(Input *input, Reading reading, bool is_xml_whole, GError **error)
{
    g_autoptr(FormatReader) reader = g_new0(FormatReader, 1);
    reader->input = input;
    reading.depth = reading.depth ?: JSON_DEFAULT_DEPTH;
    reading.most_record = reading.most_record ?: SSIZE_MAX;
    reading.most_whole = reading.most_whole ?: SSIZE_MAX;
    if (reading.format == FORMAT_CSV)
        reader->table = csv_reader_new(input, &reading.table, reading.most_record, error);
    else if (reading.format == FORMAT_XLSX)
        reader->table = sheet_reader_new(input, &reading.table, reading.most_record, error);
    else if (reading.format == FORMAT_XML)
        reader->xml = xml_reader_new(input, (XmlReading){ reading.records, is_xml_whole,
                                                          reading.encoding != NULL, reading.depth,
                                                          reading.most_record });
    else
        reader->json = json_stream_new(input, &reading, error);
    return reader->table || reader->xml || reader->json ? g_steal_pointer(&reader) : NULL;
}

FormatReader *
format_reader_new(Input *input, const Reading *reading, GError **error)
{
    return open_reader(input, *reading, false, error);
}

void
format_reader_free(FormatReader *reader)
{
    if (!reader)
        return;
    table_reader_free(reader->table);
    xml_reader_free(reader->xml);
    json_stream_free(reader->json);
    input_free(reader->input);
    g_free(reader);
}

bool
format_reader_is_whole(const FormatReader *reader)
{
    return reader->json && json_stream_is_whole(reader->json);
}

bool
format_reader_is_ended(const FormatReader *reader)
{
    return reader->is_ended;
}

bool
format_reader_page(FormatReader *reader, Arena *arena, size_t most_items, size_t most_bytes,
                   Value *page, GError **error)
{
    Value columns =
        reader->table ? value_copy(arena, table_reader_columns(reader->table)) : VALUE_NONE;
    Builder items = { arena };
    while (!reader->is_ended && items.count < most_items
           && (items.count == 0 || arena_size(arena) < most_bytes)) {
        Value item = VALUE_NONE;
        bool is_read = reader->table
                           ? table_reader_next(reader->table, arena, columns, &item, error)
                       : reader->xml ? xml_reader_next(reader->xml, arena, &item, error)
                                     : json_stream_next(reader->json, arena, &item, error);
        if (!is_read)
            return false;
        if (item.kind)
            builder_add(&items, item);
        reader->is_ended = !item.kind || format_reader_is_whole(reader);
    }
    *page = builder_list(&items);
    return true;
}

bool
format_read(Arena *arena, Text bytes, const Reading *reading, Value *value, GError **error)
{
    if (reading->format != FORMAT_JSON) {
        if (!charset_check(reading->encoding, error))
            return false;
        g_autoptr(FormatReader) reader =
            open_reader(input_of_bytes(bytes, reading->encoding), *reading, true, error);
        if (!reader || !format_reader_page(reader, arena, SIZE_MAX, SIZE_MAX, value, error))
            return false;
        *value = reader->xml ? value->items[0] : *value;
        return true;
    }
    int depth = reading->depth ? reading->depth : JSON_DEFAULT_DEPTH;
    /* The parser checks UTF-8 much faster than decoding does, which is then only for the message.
     */
    return (charset_is_utf8(reading->encoding)
            && json_read_within(arena, bytes, depth, value, NULL))
           || (charset_decode(arena, bytes, reading->encoding, &bytes, error)
               && json_read_within(arena, bytes, depth, value, error));
}
