/* The keys of a file source. */
#include "connectors/file/open_file.h"

static bool
check(OptionReader *reader, Value node, void *config, GError **error)
{
    SourceConfig *own = config;
    if (!place_check(reader, node, &own->place, error))
        return false;
    own->table.separator = own->place.separator;
    own->table.header_line = own->place.header_line;
    if (own->place.format == FORMAT_CSV || own->place.format == FORMAT_XLSX)
        compiler_ignore_case(&reader->compiler);
    if (own->place.format == FORMAT_XML)
        compiler_expect_xml(&reader->compiler);
    if (!value_get(node, "settle").kind)
        own->settle = -1;
    return true;
}

static const Option options[] = {
    PLACE_OPTIONS(SourceConfig),
    { OPTION("records", OPT_EXPR, SourceConfig, records),
      .help =
          "Where the records are in a JSON or XML document, or in each line. Left out, the file is the list." },
    { OPTION("lists", OPT_TEXTS, SourceConfig, lists), .help = LISTS_HELP },
    { OPTION("keep_name", OPT_TEXT, SourceConfig, keep_name),
      .help = "A key under which each record keeps the name of its file." },
    { OPTION("settle", OPT_DURATION, SourceConfig, settle),
      .help =
          "How long a file must be unchanged before it is read. Left out, 2s for a pattern or under --follow." },
    { OPTION("footer", OPT_INTEGER, SourceConfig, table.footer_rows), .max = 100,
      .help = "How many rows at the end of a table are not records. Empty ones do not count." },
    { OPTION("pad_rows", OPT_BOOL, SourceConfig, table.pads_rows), .fallback = "false",
      .help = "Whether a row of CSV may leave out cells at its end, which are then empty." },
    { OPTION("totals", OPT_CHOICE, SourceConfig, table.totals), .fallback = "refuse",
      .choices = (const char *const[]){ "keep", "skip", "refuse", NULL },
      .help = "What to do with a row that is only a label such as Total, and numbers." },
    { OPTION("sheet", OPT_TEXT, SourceConfig, table.sheet),
      .help =
          "The worksheet's name, or its number from 1. Needed if several visible ones hold data." },
    { OPTION("error_cells", OPT_CHOICE, SourceConfig, table.error_cells), .fallback = "refuse",
      .choices = (const char *const[]){ "refuse", "empty", NULL },
      .help = "What to do with a worksheet's cell that has no value to give, such as #N/A." },
    { 0 },
};

const OptionTable file_source_options = { options, sizeof(SourceConfig), .shorthand = "path",
                                          .check = check };
