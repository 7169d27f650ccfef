#include "data/xlsx/workbook.h"

/* Excel allows 65,490 styles. */
enum { MOST_STYLES = 1000 * 1000, MOST_SHEETS = 2000 };

typedef struct {
    const char *name, *link;
    bool is_hidden;
} Tab;

static bool
check_count(size_t count, size_t most, const char *things, GError **error)
{
    return count <= most || fail(error, ERROR_FAILED, "it has more than %zu %s", most, things);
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
        if (!check_count(tabs->len, MOST_SHEETS, "sheets", error))
            return false;
    }
    return event != NULL;
}

static const Tab *
named_tab(const GArray *tabs, const char *wanted, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    for (size_t i = 0; i < tabs->len; i++) {
        const Tab *tab = &g_array_index(tabs, Tab, i);
        g_autofree char *name = g_strstrip(g_strdup(tab->name));
        if (g_str_equal(tab->name, wanted) || g_ascii_strcasecmp(name, wanted) == 0)
            return tab;
        g_ptr_array_add(names, (char *)tab->name);
    }
    guint64 number = 0;
    if (g_ascii_string_to_unsigned(wanted, 10, 0, tabs->len, &number, NULL) && number > 0)
        return &g_array_index(tabs, Tab, number - 1);
    error_set(error, ERROR_FAILED, "it has no sheet \"%s\"", wanted);
    error_suggest(error, wanted, (const char *const *)names->pdata);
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
        if (!check_count(formats->len + g_hash_table_size(custom), MOST_STYLES, "styles", error))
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
has_values(Package *package, const char *book, const Tab *tab, bool *has, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    XmlParser *parser = NULL;
    if (!open_linked(package, arena, book, tab->link, NULL, &parser, error))
        return false;
    const XmlEvent *event = &(XmlEvent){ XML_END };
    while (parser && (event = xml_next(parser, error)) && event->kind != XML_END
           && !xml_opens(event, "v") && !xml_opens(event, "is"))
        ;
    *has = event && event->kind != XML_END;
    return event != NULL;
}

/* Taking the first of several would pass over the rows of the others in silence. */
static const Tab *
only_tab(Package *package, const char *book, const GArray *tabs, GError **error)
{
    const Tab *first = NULL, *filled = NULL;
    for (size_t i = 0; i < tabs->len; i++) {
        const Tab *tab = &g_array_index(tabs, Tab, i);
        bool has = false;
        if (tab->is_hidden)
            continue;
        first = first ?: tab;
        if (!has_values(package, book, tab, &has, error))
            return NULL;
        if (has && filled) {
            error_set(error, ERROR_FAILED, "both the sheets \"%s\" and \"%s\" hold data",
                      filled->name, tab->name);
            error_set_hint(error, "name the one to read, as in sheet: %s", filled->name);
            return NULL;
        }
        filled = has ? tab : filled;
    }
    if (!first)
        error_set(error, ERROR_FAILED, "it has no sheet that is not hidden");
    return filled ?: first;
}

static bool
open_sheet(Package *package, Arena *arena, const char *book, const char *wanted, Workbook *workbook,
           GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GArray) tabs = g_array_new(false, false, sizeof(Tab));
    XmlParser *parser = package_part(package, scratch, book, error);
    if (!parser || !read_tabs(parser, scratch, tabs, workbook, error))
        return false;
    const Tab *tab = wanted ? named_tab(tabs, wanted, error) : only_tab(package, book, tabs, error);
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
