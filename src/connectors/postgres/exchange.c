#include "connectors/postgres/exchange.h"

#include <sodium.h>

/* Fixed in pg_type.dat. A result describes a domain by its base type. */
enum { TEXT_OID = 25, TEXT_ARRAY_OID = 1009, BYTEA_OID = 17, NAME_OID = 19, TIME_OID = 1083 };
enum { VARLENA_HEADER = 4, NAME_BYTES = 63 };
static const struct {
    Oid type, array;
    SqlKind kind;
} types[] = {
    { 16, 1000, SQL_BOOL },          { BYTEA_OID, 0, SQL_BYTES },
    { 20, 1016, SQL_INTEGER },       { 21, 1005, SQL_INTEGER },
    { 23, 1007, SQL_INTEGER },       { TEXT_OID, TEXT_ARRAY_OID },
    { 114, 199, SQL_JSON },          { 700, 1021, SQL_FLOAT },
    { 701, 1022, SQL_DOUBLE },       { 790, 0, SQL_MONEY },
    { 1042, 1014, SQL_TEXT },        { 1043, 1015, SQL_TEXT },
    { 1082, 1182, SQL_DATE },        { TIME_OID, 1183, SQL_TIME_OF_DAY },
    { 1114, 1115, SQL_LOCAL_TIME },  { 1184, 1185, SQL_INSTANT },
    { 1266, 1270, SQL_TIME_OF_DAY }, { 1700, 1231, SQL_DECIMAL },
    { 2950, 2951, SQL_TEXT },        { 3802, 3807, SQL_JSON },
    { NAME_OID, 1003, SQL_TEXT },    { 1186, 1187, SQL_TIME_OF_DAY },
};

static void
apply_modifier(SqlColumn *column, int modifier)
{
    enum { SCALE_BITS = 0x7ff, SCALE_SIGN = 0x400, PRECISION_BITS = 0xffff };
    if (column->kind == SQL_INTEGER || column->kind == SQL_MONEY)
        column->places = column->kind == SQL_MONEY ? 2 : 0;
    else if (modifier < 0)
        return;
    else if (column->kind == SQL_TEXT)
        column->length = modifier - VARLENA_HEADER;
    else if (column->kind == SQL_DECIMAL)
        column->places = (((modifier - VARLENA_HEADER) & SCALE_BITS) ^ SCALE_SIGN) - SCALE_SIGN;
    else
        column->places = modifier & PRECISION_BITS; /* an interval has its fields above these */
}

static SqlColumn
column_of(Arena *arena, const PGresult *result, int index)
{
    Oid type = PQftype(result, index);
    SqlColumn column = { arena_strdup(arena, PQfname(result, index)), .places = SQL_UNBOUNDED,
                         .length = SQL_UNBOUNDED, .type_id = type };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (type != types[i].type && type != types[i].array)
            continue;
        column.kind = types[i].kind;
        column.is_array = type == types[i].array;
        column.most_bytes = types[i].type == NAME_OID ? NAME_BYTES : 0;
        column.drops_offset = types[i].type == TIME_OID;
        apply_modifier(&column, PQfmod(result, index));
    }
    return column;
}

Text
postgres_bytes_text(Arena *arena, Text bytes)
{
    if (!bytes.data)
        return bytes;
    size_t size = 2 * bytes.size + 2;
    char *text = arena_alloc(arena, size + 1);
    sodium_bin2hex(stpcpy(text, "\\x"), size - 1, (const unsigned char *)bytes.data, bytes.size);
    return (Text){ text, size };
}

static Text
bytes_of(Arena *arena, Text text)
{
    size_t size = (text.size - 2) / 2;
    char *bytes = arena_alloc0(arena, size + 1);
    sodium_hex2bin((unsigned char *)bytes, size, text.data + 2, 2 * size, NULL, NULL, NULL);
    return (Text){ bytes, size };
}

typedef struct {
    Arena *arena;
    const SqlRequest *request;
    SqlRows *rows;
} Collector;

static void
collect(void *user, PGresult *result)
{
    Collector *collector = user;
    Arena *arena = collector->arena;
    SqlRows *rows = collector->rows;
    if (!rows->columns) {
        rows->width = PQnfields(result);
        rows->columns = arena_array(arena, SqlColumn, rows->width);
        for (int i = 0; i < PQnfields(result); i++)
            rows->columns[i] = column_of(arena, result, i);
    }
    for (int row = 0; row < PQntuples(result); row++) {
        Text *cells = sql_rows_add(rows, arena, collector->request);
        for (int i = 0; cells && i < PQnfields(result); i++) {
            Text cell = result_text(result, row, i);
            cells[i] = cell.data && rows->columns[i].kind == SQL_BYTES ? bytes_of(arena, cell)
                                                                       : text_copy(arena, cell);
            rows->bytes += cell.size;
        }
    }
}

static Param
param_of(SqlParam given)
{
    if (given.kind == SQL_PACKED || given.kind == SQL_BYTES)
        return (Param){ given.text, given.kind == SQL_BYTES ? BYTEA_OID : TEXT_ARRAY_OID };
    /* Untyped text ends at a NUL; as typed text the server refuses it. */
    bool has_nul = given.text.data && memchr(given.text.data, '\0', given.text.size);
    return (Param){ given.text, has_nul ? TEXT_OID : InvalidOid };
}

bool
postgres_exchange(void *link, Arena *arena, const SqlRequest *request, SqlRows *rows,
                  GError **error)
{
    Param *items = arena_array(arena, Param, request->param_count);
    for (size_t i = 0; i < request->param_count; i++)
        items[i] = param_of(request->params[i]);
    Params params = { items, request->param_count };
    *rows = (SqlRows){ 0 };
    Collector collector = { arena, request, rows };
    PGresult *result =
        request->most_bytes
            ? postgres_query_by_row(link, arena, request->sql, params, collect, &collector, error)
            : postgres_query(link, arena, request->sql, params, error);
    if (!result)
        return false;
    collect(&collector, result);
    rows->changed = result_changed(result);
    return true;
}
