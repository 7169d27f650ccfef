/* What the source and the target share: where a file is, and how it is written. */
#pragma once

#include "data/format.h"
#include "flow/connector.h"

typedef struct {
    const Expr *path;
    Value format_name, separator_name; /* as written */
    const char *encoding;
    int64_t header_line;

    Format format;
    char separator;
} Place;

/* The rows for a Place that is the member `place` of `Config`. */
#define PLACE_OPTIONS(Config)                                                                             \
    { OPTION("path", OPT_TEMPLATE, Config, place.path), .required = true,                                 \
      .help = "The file, relative to the definition. A source's may hold * and ?." },                     \
        { OPTION("format", OPT_VALUE, Config, place.format_name),                                         \
          .help = "json, jsonl, csv, xml or xlsx. Left out, the extension says which." },                 \
        { OPTION("encoding", OPT_TEXT, Config, place.encoding),                                           \
          .help = "The file's encoding, such as gbk. Left out, UTF-8 or what XML declares." },            \
        { OPTION("separator", OPT_VALUE, Config, place.separator_name),                                   \
          .help =                                                                                         \
              "What stands between the cells of CSV: one sign, or `tab`. Left out, the file shows it." }, \
    {                                                                                                     \
        OPTION("header", OPT_INTEGER, Config, place.header_line),                                         \
            .min = 1,                                                                                     \
            .help = "The line of a table's header. Left out, it is the first row below any title."        \
    }

/* Works out `format` and `separator`. */
bool place_check(OptionReader *reader, Value node, Place *place, GError **error);

/* The absolute path, in `arena`. `names` are for the path's template. */
const char *place_path(const Place *place, const ConnectorContext *context, Arena *arena,
                       Value names, GError **error);

/* The same as a pattern for glob(), in which only the definition's own signs are wildcards. */
const char *place_pattern(const Place *place, const ConnectorContext *context, Arena *arena,
                          Value names, GError **error);

/* Opens a regular file with these open() flags, and takes this flock() on it, or none for 0.
 * Returns -1 after an error, which is ERROR_UNAVAILABLE while another run has the file. */
int place_open(const char *path, int flags, int lock, GError **error);

/* Sets the error from errno, and returns false. */
bool place_fail(const char *action, const char *path, GError **error);

/* The path as a job may show it. */
Value place_shown(const ConnectorContext *context, Arena *arena, const char *path);

extern const SourceConnector file_source;
extern const TargetConnector file_target;
