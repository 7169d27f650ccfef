#include "base/log.h"
#include "ops/definitions.h"

#include <errno.h>

static const char flow_yaml[] =
    "# Reads orders from a file, makes a record of each line, and writes those that are paid.\n"
    "flow: orders\n"
    "\n"
    "source:\n"
    "  file: { path: orders.json, records: orders }\n"
    "  id: order_id\n"
    "  number: order_no\n"
    "  flatten: { path: lines, id: line_id }\n"
    "\n"
    "filter: status == \"paid\"\n"
    "\n"
    "tables:\n"
    "  warehouses: { \"1\": CK-SELF, \"2\": CK-3PL }\n"
    "\n"
    "map:\n"
    "  bill_no: \"{{ order_no }}-{{ lines.line_id }}\"\n"
    "  warehouse: \"{{ warehouse | translate('warehouses') }}\"\n"
    "  goods: \"{{ lines.goods }}\"\n"
    "  amount: \"{{ (lines.quantity * lines.price) | round(2) }}\"\n"
    "\n"
    "target:\n"
    "  file: { path: bills.jsonl }\n";

static const char orders_json[] =
    "{\"orders\": [\n"
    "  {\"order_id\": 9007199254740993, \"order_no\": \"SO-1001\", \"status\": \"paid\", \"warehouse\": \"1\",\n"
    "   \"lines\": [{\"line_id\": 1, \"goods\": \"手持终端\", \"quantity\": \"2\", \"price\": \"99.00\"},\n"
    "             {\"line_id\": 2, \"goods\": \"Label roll\", \"quantity\": \"3\", \"price\": \"0.10\"}]},\n"
    "  {\"order_id\": 9007199254740994, \"order_no\": \"SO-1002\", \"status\": \"open\", \"warehouse\": \"1\",\n"
    "   \"lines\": [{\"line_id\": 1, \"goods\": \"Scanner\", \"quantity\": \"1\", \"price\": \"450.00\"}]},\n"
    "  {\"order_id\": 9007199254740995, \"order_no\": \"SO-1003\", \"status\": \"paid\", \"warehouse\": \"2\",\n"
    "   \"lines\": [{\"line_id\": 1, \"goods\": \"打印机\", \"quantity\": \"1\", \"price\": \"1280.005\"}]}\n"
    "]}\n";

static const struct {
    const char *name, *text;
} files[] = { { "flow.yaml", flow_yaml }, { "orders.json", orders_json } };

static const Column columns[] = { { "WRITTEN", "file" }, { 0 } };

bool
ops_init(const char *folder, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *paths[G_N_ELEMENTS(files)];
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        paths[i] = arena_adopt(arena, g_build_filename(folder, files[i].name, NULL), g_free);
        if (g_file_test(paths[i], G_FILE_TEST_EXISTS)) {
            error_set(error, ERROR_INVALID, "%s exists already", paths[i]);
            return error_hint(error, "name another folder: tenon init DIR");
        }
    }
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail(error, ERROR_FAILED, "cannot create %s: %s", folder, g_strerror(errno));

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (!g_file_set_contents(paths[i], files[i].text, -1, error))
            return false;
        const char *shown = text_excerpt(arena, text_of(paths[i]), PATH_MAX);
        report_row(report, columns, value_object_of(arena, MEMBER("file", value_string(shown))));
    }
    log_info("try it: tenon run %s", paths[0]);
    return true;
}
