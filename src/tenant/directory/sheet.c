#include "tenant/directory/sheet.h"

#include "base/log.h"
#include "data/charset.h"
#include "data/format.h"
#include "net/postgres_values.h"
#include "tenant/directory/field.h"

enum { PAGE_ROWS = 1000, LARGEST_ROW = 1 << 20, MOST_ROWS = 1000000, DEEPEST_TREE = 100 };

static const struct {
    const char *label;
    FieldType type;
    const char *titles; /* as title_key() spells them */
} columns[] = {
    [CELL_USERNAME] = { "username", FIELD_KEY, "|username|account|login|账号|帐号|用户名|登录名|" },
    [CELL_NICKNAME] = { "nickname", FIELD_FREE_TEXT, "|nickname|昵称|" },
    [CELL_EMAIL] = { "email", FIELD_EMAIL, "|email|emailaddress|邮箱|电子邮箱|" },
    [CELL_PHONE] = { "phone", FIELD_PHONE, "|phone|phonenumber|mobile|手机|手机号|手机号码|电话|" },
    [CELL_EMPLOYEE] = { "employee", FIELD_KEY,
                        "|employee|employeecode|employeeid|employeenumber|code|工号|员工编号|" },
    [CELL_NAME] = { "name", FIELD_FREE_TEXT, "|name|fullname|姓名|" },
    [CELL_DEPARTMENT] = { "department", FIELD_DEPARTMENT_NAME, "|department|部门|所属部门|" },
    [CELL_TITLE] = { "title", FIELD_FREE_TEXT, "|title|jobtitle|position|职位|职务|岗位|" },
    [CELL_ROLES] = { "role", FIELD_ROLE, "|roles|role|角色|" },
    [CELL_PASSWORD] = { "password", FIELD_PASSWORD, "|password|密码|初始密码|" },
};

/* Letters and digits alone, in lower case, between bars. */
static const char *
title_key(Arena *arena, const char *title)
{
    GString *key = sql_buffer(arena, "|");
    for (; *title; title = g_utf8_next_char(title)) {
        if (g_unichar_isalnum(g_utf8_get_char(title)))
            g_string_append_unichar(key, g_unichar_tolower(g_utf8_get_char(title)));
    }
    return g_string_append_c(key, '|')->str;
}

/* Fills in the title under which each cell stands in the file. */
static bool
match_titles(Arena *arena, Value record, const char **titles, GError **error)
{
    GString *unknown = sql_buffer(arena, "");
    for (size_t i = 0; i < record.size; i++) {
        const char *title = record.members[i].key, *key = title_key(arena, title);
        Cell cell = 0;
        while (cell < CELL_COUNT && !strstr(columns[cell].titles, key))
            cell++;
        if (cell == CELL_COUNT)
            sql_list(unknown, ", ", "\"%s\"", text_excerpt(arena, text_of(title), 40));
        else if (titles[cell])
            return fail(error, ERROR_INVALID, "the columns \"%s\" and \"%s\" both give the %s",
                        titles[cell], title, columns[cell].label);
        else
            titles[cell] = arena_strdup(arena, title);
    }
    if (!titles[CELL_USERNAME] && !titles[CELL_EMPLOYEE] && !titles[CELL_DEPARTMENT]) {
        error_set(error, ERROR_INVALID, "no column is titled username, employee or department");
        return unknown->len && error_hint(error, "the header was read as %s", unknown->str);
    }
    if (unknown->len)
        log_warning("these columns are not imported: %s", unknown->str);
    return true;
}

/* For a cell that holds several values. */
static bool
clean_parts(Arena *arena, Cell cell, Text typed, const char **value, GError **error)
{
    bool is_path = cell == CELL_DEPARTMENT;
    GString *copy = sql_buffer(arena, typed.data), *joined = sql_buffer(arena, "");
    for (const char *const *mark = (const char *[]){ "，", "；", "、", NULL }; !is_path && *mark;
         mark++)
        g_string_replace(copy, *mark, ",", 0);
    g_auto(GStrv) parts = g_strsplit_set(copy->str, is_path ? "/" : ",;\n", -1);
    if (is_path && g_strv_length(parts) > DEEPEST_TREE)
        return fail(error, ERROR_INVALID, "the department has more than %d levels", DEEPEST_TREE);
    for (char **part = parts; *part; part++) {
        if (!field_clean(arena, columns[cell].type, columns[cell].label, text_of(*part), value,
                         error))
            return false;
        if (*value)
            sql_list(joined, is_path ? "/" : ",", "%s", *value);
    }
    *value = joined->len ? arena_strdup(arena, joined->str) : NULL;
    return true;
}

static bool
check_row(const char *const *cells, GError **error)
{
    for (Cell cell = CELL_NICKNAME; cell < CELL_COUNT; cell++) {
        bool is_employees = cell == CELL_NAME || cell == CELL_TITLE;
        if (!cells[cell] || cell == CELL_EMPLOYEE || cell == CELL_DEPARTMENT || cells[CELL_USERNAME]
            || (is_employees && cells[CELL_EMPLOYEE]))
            continue;
        return fail(error, ERROR_INVALID, "its %s needs a username%s", columns[cell].label,
                    is_employees ? " or an employee's code" : "");
    }
    return !cells[CELL_TITLE] || cells[CELL_DEPARTMENT]
           || fail(error, ERROR_INVALID, "its title needs a department");
}

static bool
read_row(Arena *arena, Value record, const char *const *titles, SheetRow *row, GError **error)
{
    for (Cell cell = 0; cell < CELL_COUNT; cell++) {
        Value value = titles[cell] ? value_get(record, titles[cell]) : VALUE_NONE;
        Text typed = value_as_text(value);
        const char **clean = &row->cells[cell];
        if (!typed.data && !value_is_absent(value))
            return fail(error, ERROR_INVALID, "the %s is not text", columns[cell].label);
        if (typed.size > 0
            && !(cell == CELL_DEPARTMENT || cell == CELL_ROLES
                     ? clean_parts(arena, cell, typed, clean, error)
                     : field_clean(arena, columns[cell].type, columns[cell].label,
                                   text_trimmed(typed), clean, error)))
            return false;
    }
    return check_row(row->cells, error);
}

const char *
sheet_row_name(Arena *arena, const GArray *rows, size_t index)
{
    const char *const *cells = g_array_index(rows, SheetRow, index).cells;
    const char *who = cells[CELL_USERNAME] ?: cells[CELL_EMPLOYEE] ?: cells[CELL_NAME];
    return arena_printf(arena, who ? "row %zu under the header (%s)" : "row %zu under the header",
                        index + 1, who);
}

static bool
read_rows(Arena *arena, FormatReader *reader, GArray *rows, GError **error)
{
    const char *titles[CELL_COUNT] = { 0 };
    while (!format_reader_is_ended(reader)) {
        g_autoptr(Arena) scratch = arena_new();
        Value page;
        if (!format_reader_page(reader, scratch, PAGE_ROWS, SIZE_MAX, &page, error))
            return false;
        for (size_t i = 0; i < page.size; i++) {
            if (rows->len == 0 && !match_titles(arena, page.items[i], titles, error))
                return false;
            if (rows->len == MOST_ROWS)
                return fail(error, ERROR_INVALID, "it has more than %d rows", MOST_ROWS);
            g_array_append_val(rows, (SheetRow){ 0 });
            size_t last = rows->len - 1;
            if (!read_row(arena, page.items[i], titles, &g_array_index(rows, SheetRow, last),
                          error))
                return error_prefix(error, "%s: ", sheet_row_name(arena, rows, last));
        }
    }
    return rows->len > 0 || fail(error, ERROR_INVALID, "it has no rows under a header");
}

bool
sheet_read(Arena *arena, const SheetFile *file, GArray *rows, GError **error)
{
    bool is_workbook = g_regex_match_simple("\\.xls[xm]?\\z", file->name, G_REGEX_CASELESS, 0);
    Reading reading = { is_workbook ? FORMAT_XLSX : FORMAT_CSV, file->encoding,
                        .table = { .totals = TOTALS_REFUSE, .sheet = file->sheet },
                        .most_record = LARGEST_ROW };
    if (!charset_check(file->encoding, error))
        return false;
    g_autoptr(FormatReader) reader =
        format_reader_new(input_of_bytes(file->bytes, file->encoding), &reading, error);
    return reader && read_rows(arena, reader, rows, error);
}
