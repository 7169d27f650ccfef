#include "flow/connector.h"

#include "data/lines.h"
#include "data/xml/tree.h"

Value
connector_with_lists(const ConnectorContext *context, Arena *arena, Value records, Texts lists)
{
    for (size_t i = 0; i < lists.count; i++)
        records = xml_with_list_at(arena, records, path_keys(arena, lists.items[i]));
    for (size_t i = 0; i < context->line_paths.size; i++)
        records = xml_with_list_at(arena, records, context->line_paths.items[i]);
    return records;
}
