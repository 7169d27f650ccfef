#include "connectors/http/paging.h"

#include "base/log.h"

/* A null that can be told from those that the author wrote. */
static const char blank_mark;
#define BLANK_CURSOR ((Value){ .kind = VALUE_NULL, .text = &blank_mark })

static bool
is_counted(const PagingConfig *paging)
{
    return paging->by == BY_PAGE || paging->by == BY_OFFSET;
}

static bool
check_paging(OptionReader *reader, Value node, void *config, GError **error)
{
    PagingConfig *paging = config;
    int64_t first = paging->by == BY_PAGE;
    if (paging->by == BY_CURSOR && !paging->next)
        return option_fail(
            reader, node, error,
            "paging by cursor needs \"next\", the field with the next page's cursor");
    if (paging->by == BY_LINK && paging->first.kind)
        return option_fail(reader, paging->first, error,
                           "paging by link starts at \"url\", and has no \"first\"");
    if (paging->resumes && paging->by != BY_CURSOR)
        return option_fail(reader, value_get(node, "resume"), error,
                           "\"resume\" is for paging by cursor");
    if (!is_counted(paging))
        return true;
    if (paging->next)
        return option_fail(reader, value_get(node, "next"), error,
                           "\"next\" is for paging by cursor or by link");
    if (paging->first.kind
        && (!value_as_integer(paging->first, &first) || first < 0 || first > INT32_MAX))
        return option_fail(reader, paging->first, error,
                           "\"first\" must be a whole number of 0 or more");
    paging->first = value_integer(reader->compiler.arena, first);
    return true;
}

static const Option paging_rows[] = {
    { OPTION("by", OPT_CHOICE, PagingConfig, by), .required = true,
      .choices = (const char *const[]){ "page", "offset", "cursor", "link", NULL },
      .help =
          "page, offset or cursor, which the request then uses as {{ page }} and so on; or link." },
    { OPTION("first", OPT_VALUE, PagingConfig, first),
      .help = "The first page's number (1), offset (0) or cursor (none)." },
    { OPTION("next", OPT_EXPR, PagingConfig, next),
      .help =
          "The next page's cursor or URL in the reply. For links, the Link header when left out." },
    { OPTION("more", OPT_EXPR, PagingConfig, more),
      .help = "What is true of a reply while more pages follow." },
    { OPTION("total", OPT_EXPR, PagingConfig, total),
      .help = "The number of records in all pages." },
    { OPTION("resume", OPT_BOOL, PagingConfig, resumes), .fallback = "false",
      .help = "Starts each run at the last cursor, for an API whose cursor is a version." },
    { 0 },
};

const OptionTable paging_options = { paging_rows, sizeof(PagingConfig), .shorthand = "by",
                                     .check = check_paging };

const char *
paging_variable(const PagingConfig *paging)
{
    return paging->by == BY_LINK ? NULL : paging_rows[0].choices[paging->by];
}

Value
paging_position(const PagingConfig *paging, Value position)
{
    if (!value_is_absent(position))
        return position;
    return paging->first.kind ? paging->first : BLANK_CURSOR;
}

Value
paging_count_on(const PagingConfig *paging, Arena *arena, Value position, size_t count)
{
    int64_t number = 0;
    if (!is_counted(paging) || !value_as_integer(paging_position(paging, position), &number))
        return VALUE_NONE;
    /* An empty page says that nothing is at its offset, and no more than that. */
    return value_integer(arena, number + (paging->by == BY_PAGE ? 1 : (int64_t)MAX(count, 1)));
}

static Value
without_blank(Arena *arena, Value value)
{
    Builder copy = { arena };
    for (size_t i = 0; value.kind == VALUE_LIST && i < value.size; i++)
        builder_add(&copy, without_blank(arena, value.items[i]));
    for (size_t i = 0; value.kind == VALUE_OBJECT && i < value.size; i++) {
        const Member *member = &value.members[i];
        if (member->value.kind != VALUE_NULL || member->value.text != &blank_mark)
            builder_put(&copy, member_key(member), without_blank(arena, member->value));
    }
    return value.kind == VALUE_LIST     ? builder_list(&copy)
           : value.kind == VALUE_OBJECT ? builder_object(&copy)
                                        : value;
}

void
paging_drop_blank_cursor(Draft *draft, Arena *arena)
{
    draft->form = without_blank(arena, draft->form);
    if (draft->body.kind)
        draft_set_body(draft, arena, without_blank(arena, draft->body));
}

static bool
read_more(const PagingConfig *paging, const Scope *scope, Fetch *fetch, GError **error)
{
    Value said = VALUE_NONE;
    bool more = false;
    if (paging->more
        && (!expr_eval_optional(paging->more, scope, &said, error)
            || (!value_is_absent(said) && !answer_test(paging->more, scope, &more, error))))
        return error_prefix(error, "paging.more: ");
    fetch->more = value_is_absent(said) ? MORE_UNSAID : more ? MORE_YES : MORE_NO;
    return true;
}

static bool
read_total(const PagingConfig *paging, const Scope *scope, Fetch *fetch, GError **error)
{
    Value said = VALUE_NONE;
    if (paging->total && !expr_eval_optional(paging->total, scope, &said, error))
        return error_prefix(error, "paging.total: ");
    if (!value_is_absent(said) && !value_as_integer(said, &fetch->total))
        return fail(error, ERROR_FAILED, "paging.total gives %s, not a whole number",
                    value_kind_name(said));
    /* Some APIs count on the first page alone, and then say 0. */
    if (fetch->total < (int64_t)fetch->records.size || (fetch->total == 0 && fetch->position.kind))
        fetch->total = -1;
    return true;
}

static bool
read_next(const PagingConfig *paging, const Answer *answer, const Scope *scope, Fetch *fetch,
          GError **error)
{
    Value next = VALUE_NONE;
    /* A cursor may be read from the last record, which an empty page lacks. */
    GError **blamed = fetch->records.size ? error : NULL;
    if (!paging->next)
        next = value_string(http_reply_next_link(answer->reply, scope->arena));
    else if (!expr_eval_optional(paging->next, scope, &next, blamed))
        return !fetch->records.size || error_prefix(error, "paging.next: ");

    bool is_blank = value_is_absent(next) || (next.kind == VALUE_TEXT && next.size == 0)
                    || (next.kind == VALUE_BOOL && !next.truth);
    if (!is_blank && paging->by == BY_LINK && next.kind != VALUE_TEXT)
        return fail(error, ERROR_FAILED, "paging.next gives %s, not a URL", value_kind_name(next));
    fetch->next = is_blank ? VALUE_NONE : next;
    /* Nothing else would show a slip in the name, and every page but this one would go unread. */
    if (!next.kind && !fetch->position.kind && fetch->records.size && fetch->more == MORE_UNSAID
        && fetch->total < 0)
        log_warning(
            "the reply has no \"%1$s\", so its one page is taken to be all; if that is right, write \"next: %1$s | default(null)\"",
            value_as_text(expr_source(paging->next)).data);
    return true;
}

bool
paging_read(const PagingConfig *paging, const Answer *answer, Fetch *fetch, GError **error)
{
    Scope scope = answer->scope;
    scope.fallbacks = value_with(scope.arena, scope.fallbacks, TEXT("records"), fetch->records);
    if (!read_more(paging, &scope, fetch, error) || !read_total(paging, &scope, fetch, error))
        return false;
    if (is_counted(paging))
        fetch->next = paging_count_on(paging, scope.arena, fetch->position, fetch->records.size);
    else if (fetch->more != MORE_NO && !read_next(paging, answer, &scope, fetch, error))
        return false;
    return fetch->next.kind || fetch->more != MORE_YES
           || fail(error, ERROR_FAILED,
                   "the reply says that more pages follow, but gives no %s for the next",
                   paging_variable(paging) ?: "link");
}
