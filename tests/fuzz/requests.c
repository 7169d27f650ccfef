/* A request to the API, up to the point at which its operation would run. A sample's parts are the
 * method, the path, and the body or, as JSON, the query. */
#include "harness.h"

#include "api/routes.h"
#include "api/values.h"
#include "data/json.h"

void
fuzz_api(Arena *arena, Text input)
{
    Incoming request = { arena, next_part(arena, &input).data };
    request.target = next_part(arena, &input).data;
    request.headers =
        value_object_of(arena, MEMBER("content-type", value_string("application/json")));
    Caller caller = { "fuzzer", .role = ROLE_ADMIN, .tenant = input.size % 2 ? "acme" : NULL };
    Ops ops = { .caller = &caller };
    g_auto(Call) call = { .ops = &ops };
    GError *error = NULL;
    if (!check_outcome(route_find(request.method, request.target, &call, &error), &error))
        return;
    if (route_has_body(call.operation))
        request.body = input;
    else if (!json_read(arena, input, &request.query, NULL) || request.query.kind != VALUE_OBJECT)
        request.query = VALUE_NONE;

    bool is_admitted = values_read(&request, &call, &error) && route_authorize(&call, &error);
    if (check_outcome(is_admitted, &error) && caller.tenant
        && !(call.operation->traits & NEEDS_NO_LOGIN))
        g_assert(!ops.all_tenants && g_str_equal(ops.tenant, caller.tenant));
    g_clear_pointer(&ops.uploads, g_hash_table_unref);
}
