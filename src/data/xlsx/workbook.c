#include "data/xlsx/workbook.h"

/* Excel allows 65,490 styles. */
enum { MOST_ENTRIES = 1000 * 1000 };

typedef struct {
    const char *name, *link;
    bool is_hidden;
} Tab;

static bool
check_count(size_t count, GError **error)
{
    return count < MOST_ENTRIES
           || fail(error, ERROR_FAILED, "it has more than %d sheets or styles", MOST_ENTRIES);
}

static bool
read_tabs(XmlParser *parser, Arena *arena, GArray *tabs, Workbook *workbook, GError **error)
{
    const XmlEvent *event;
    while ((event = xml_next(parser, error)) && event->kind != XML_END) {
        const char *epoch =
            xml_opens(event, "workbookPr") ? xml_attribute(event, "date1904") : NULL;
        if (epoch && event->level == 2)
            workbook->counts_from_1904 = g_str_equal(epoch, "1") || g_str_equal(epoch, "true");
        if (!xml_opens(event, "sheet"))
            continue;
        Tab tab = { arena_strdup(arena, xml_attribute(event, "name") ?: ""),
                    arena_strdup(arena, xml_attribute(event, "id") ?: ""),
                    !g_str_equal(xml_attribute(event, "state") ?: "visible", "visible") };
        g_array_append_val(tabs, tab);
        if (!check_count(tabs->len, error))
            return false;
    }
    return event != NULL;
}

static const Tab *
choose_tab(const GArray *tabs, const char *wanted, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    for (size_t i = 0; i < tabs->len; i++) {
        const Tab *tab = &g_array_index(tabs, Tab, i);
        g_autofree char *name = g_strstrip(g_strdup(tab->name));
        if (wanted ? g_str_equal(tab->name, wanted) || g_ascii_strcasecmp(name, wanted) == 0
                   : !tab->is_hidden)
            return tab;
        g_ptr_array_add(names, (char *)tab->name);
    }
    guint64 number = 0;
    if (!wanted) {
        error_set(error, ERROR_FAILED, "it has no sheet that is not hidden");
    } else if (g_ascii_string_to_unsigned(wanted, 10, 0, tabs->len, &number, NULL) && number > 0) {
        return &g_array_index(tabs, Tab, number - 1);
    } else {
        error_set(error, ERROR_FAILED, "it has no sheet \"%s\"", wanted);
        error_suggest(error, wanted, (const char *const *)names->pdata);
    }
    return NULL;
}

static bool
read_styles(XmlParser *parser, Arena *arena, GArray *formats, GError **error)
{
    g_autoptr(GHashTable) custom = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const char *section = "";
    const XmlEvent *event;
    while ((event = xml_next(parser, error)) && event->kind != XML_END) {
        if (event->kind == XML_OPEN && event->level == 2)
            section = event->name;
        int64_t id = g_ascii_strtoll(xml_attribute(event, "numFmtId") ?: "0", NULL, 10);
        if (xml_opens(event, "numFmt") && g_str_equal(section, "numFmts")) {
            NumberFormat format = number_format_of(arena, id, xml_attribute(event, "formatCode"));
            g_hash_table_insert(custom, GINT_TO_POINTER(id), g_memdup2(&format, sizeof format));
        } else if (xml_opens(event, "xf") && g_str_equal(section, "cellXfs")) {
            const NumberFormat *known = g_hash_table_lookup(custom, GINT_TO_POINTER(id));
            NumberFormat format = known ? *known : number_format_of(arena, id, NULL);
            g_array_append_val(formats, format);
        }
        if (!check_count(formats->len + g_hash_table_size(custom), error))
            return false;
    }
    return event != NULL;
}

/* `*parser` is NULL for a part that the workbook does without. */
static bool
open_linked(Package *package, Arena *arena, const char *book, const char *id, const char *type,
            XmlParser **parser, GError **error)
{
    const char *name = NULL;
    *parser = NULL;
    return package_find_link(package, arena, book, id, type, &name, error)
           && (!name || (*parser = package_part(package, arena, name, error)));
}

static bool
open_sheet(Package *package, Arena *arena, const char *book, const char *wanted, Workbook *workbook,
           GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GArray) tabs = g_array_new(false, false, sizeof(Tab));
    XmlParser *parser = package_part(package, scratch, book, error);
    const Tab *tab = parser && read_tabs(parser, scratch, tabs, workbook, error)
                         ? choose_tab(tabs, wanted, error)
                         : NULL;
    if (!tab || !open_linked(package, arena, book, tab->link, NULL, &workbook->sheet, error))
        return false;
    workbook->sheet_name = arena_strdup(arena, tab->name);
    const XmlEvent *root =
        workbook->sheet ? xml_next(workbook->sheet, error) : &(XmlEvent){ XML_END };
    if (!root || xml_opens(root, "worksheet"))
        return root != NULL;
    error_set(error, ERROR_FAILED, "the sheet \"%s\" has no cells", tab->name);
    return error_hint(error, "name another with \"sheet\"");
}

bool
workbook_open(Arena *arena, Input *input, const char *sheet, size_t most_bytes, Workbook *workbook,
              GError **error)
{
    *workbook =
        (Workbook){ .strings = shared_strings_new(arena),
                    .formats = arena_adopt(arena, g_array_new(false, false, sizeof(NumberFormat)),
                                           (GDestroyNotify)g_array_unref) };
    Package *package = package_open(arena, input, error);
    const char *book = NULL;
    if (!package || !package_find_link(package, arena, "", NULL, "officeDocument", &book, error))
        return false;
    if (!book || g_str_has_suffix(book, ".bin"))
        return fail(error, ERROR_FAILED, "it is not an xlsx workbook; save it as one");

    g_autoptr(Arena) scratch = arena_new();
    XmlParser *styles = NULL, *strings = NULL;
    return open_sheet(package, arena, book, sheet, workbook, error)
           && open_linked(package, scratch, book, NULL, "styles", &styles, error)
           && (!styles || read_styles(styles, arena, workbook->formats, error))
           && open_linked(package, scratch, book, NULL, "sharedStrings", &strings, error)
           && (!strings || shared_strings_read(workbook->strings, strings, most_bytes, error));
}
