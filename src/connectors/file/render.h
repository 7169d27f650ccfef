/* Turns a batch of records into the bytes that continue a file. The same records after the same
 * bytes always give the same result, which is how an interrupted write is recognised. */
#pragma once

#include "connectors/file/output.h"
#include "connectors/file/place.h"

typedef struct {
    Delivery delivery;
    Place place;
    const char *records;
    Frame frame;
    bool has_bom, guards_formulas;
} TargetConfig;

typedef struct {
    int64_t offset;
    Text bytes;
    const char **refusals; /* for each record: why it is not among the bytes, or NULL */
} Rendered;

/* What a CSV file has settled by its start. */
typedef struct {
    Value columns; /* empty while there is no header */
    char separator;
    const char *line_end;
} CsvShape;

/* Reads the shape that the first `offset` bytes give. */
bool render_read_shape(const TargetConfig *config, const Output *output, Arena *arena,
                       int64_t offset, CsvShape *shape, GError **error);

/* Renders `records` to stand at `rendered->offset`. */
bool render(const TargetConfig *config, const Output *output, const CsvShape *shape, Arena *arena,
            Value records, Rendered *rendered, GError **error);
