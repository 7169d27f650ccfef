#include "ops/directory.h"

#include "base/log.h"
#include "ops/tenant_job.h"
#include "tenant/directory/import.h"
#include "tenant/directory/schema.h"

static const Column columns[][7] = {
    [ACCOUNT] = { { "USERNAME", "username" },
                  { "NICKNAME", "nickname" },
                  { "EMAIL", "email" },
                  { "PHONE", "phone" },
                  { "ROLES", "roles" },
                  { "EMPLOYEE", "employee" } },
    [DEPARTMENT] = { { "CODE", "code" }, { "DEPARTMENT", "path" }, { "MEMBERS", "members" } },
    [EMPLOYEE] = { { "CODE", "code" },
                   { "NAME", "name" },
                   { "ACCOUNT", "account" },
                   { "DEPARTMENTS", "posts" } },
};

typedef struct {
    TenantJob job;
    Directory directory;
} Visit;

static void
visit_end(Visit *visit)
{
    postgres_close(visit->directory.master);
    job_close(&visit->job);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Visit, visit_end)

static bool
visit_to_read(Visit *visit, Ops *ops, GError **error)
{
    TenantJob *job = &visit->job;
    if (ops->all_tenants)
        return fail(error, ERROR_INVALID, "a directory is one tenant's: name it with --tenant");
    if (!job_open(job, ops, ops_tenant(ops), TO_READ, error))
        return false;
    if (!value_get(job->tenant.plugins, DIRECTORY_PLUGIN).kind)
        return fail(error, ERROR_INVALID, "tenant %s does not have the plugin " DIRECTORY_PLUGIN,
                    job->tenant.name);
    visit->directory = (Directory){ job_master(job, error), job->arena, job->tenant.id };
    return visit->directory.master && directory_check_own(visit->directory.master, error);
}

static bool
visit_to_change(Visit *visit, Ops *ops, GError **error)
{
    return visit_to_read(visit, ops, error)
           && directory_begin(&visit->directory, ops_user(ops), error);
}

static bool
report_all(Report *report, const Column *shown, Value rows)
{
    for (size_t i = 0; i < rows.size && report_row(report, shown, rows.items[i]); i++) {
    }
    return true;
}

static bool
commit_and_report(const Visit *visit, Entity entity, const char *key, Report *report,
                  GError **error)
{
    Value rows;
    return directory_list(&visit->directory, entity, (DirectoryFilter){ key }, &rows, error)
           && directory_commit(&visit->directory, error)
           && report_all(report, columns[entity], rows);
}

bool
ops_directory_list(Ops *ops, Entity entity, DirectoryFilter filter, Report *report, GError **error)
{
    g_auto(Visit) visit = { 0 };
    int64_t limit = filter.limit;
    Value rows;
    filter.limit += limit > 0 && limit < INT64_MAX;
    if (!visit_to_read(&visit, ops, error)
        || !directory_list(&visit.directory, entity, filter, &rows, error))
        return false;
    if (limit > 0 && rows.size > limit) {
        rows.size = (uint32_t)limit;
        report->is_cut = true;
        g_strlcpy(report->next,
                  stored_text(rows.items[limit - 1], entity == ACCOUNT ? "username" : "code"),
                  sizeof report->next);
    }
    return report_all(report, columns[entity], rows);
}

bool
ops_directory_roles(Ops *ops, Report *report, GError **error)
{
    static const Column shown[] = { { "ROLE", "role" }, { "ACCOUNTS", "accounts" }, { 0 } };
    g_auto(Visit) visit = { 0 };
    Value rows;
    return visit_to_read(&visit, ops, error) && directory_roles(&visit.directory, &rows, error)
           && report_all(report, shown, rows);
}

bool
ops_directory_save(Ops *ops, Entity entity, const char *key, Value fields, char *const *roles,
                   Report *report, GError **error)
{
    g_auto(Visit) visit = { 0 };
    if (!visit_to_change(&visit, ops, error)
        || !directory_save(&visit.directory, entity, &key, fields, error))
        return false;
    for (; roles && *roles; roles++) {
        if (!directory_set_role(&visit.directory, key, *roles, true, error))
            return false;
    }
    return commit_and_report(&visit, entity, key, report, error);
}

bool
ops_directory_remove(Ops *ops, Entity entity, const char *key, Report *report, GError **error)
{
    static const Column shown[] = { { "KEY", "key" }, { "RESULT", "result" }, { 0 } };
    g_auto(Visit) visit = { 0 };
    if (!visit_to_change(&visit, ops, error)
        || !directory_remove(&visit.directory, entity, key, error)
        || !directory_commit(&visit.directory, error))
        return false;
    report_row(report, shown,
               value_object_of(visit.job.arena, MEMBER("key", value_string(key)),
                               MEMBER("result", value_string("removed"))));
    return true;
}

bool
ops_directory_set_role(Ops *ops, const char *username, const char *role, bool is_held,
                       Report *report, GError **error)
{
    g_auto(Visit) visit = { 0 };
    return visit_to_change(&visit, ops, error)
           && directory_set_role(&visit.directory, username, role, is_held, error)
           && commit_and_report(&visit, ACCOUNT, username, report, error);
}

bool
ops_directory_set_identity(Ops *ops, IdentityChange change, Report *report, GError **error)
{
    g_auto(Visit) visit = { 0 };
    const Directory *directory = &visit.directory;
    return visit_to_change(&visit, ops, error)
           && (change.is_removed
                   ? directory_remove_identity(directory, change.employee, change.department, error)
                   : directory_set_identity(directory, change.employee, change.department,
                                            change.title, change.is_main, error))
           && commit_and_report(&visit, EMPLOYEE, change.employee, report, error);
}

bool
ops_directory_import(Ops *ops, SheetFile file, bool dry_run, Report *report, GError **error)
{
    static const Column shown[] = {
        { "KIND", "kind" }, { "ADDED", "added" }, { "CHANGED", "changed" }, { 0 }
    };
    g_auto(Visit) visit = { 0 };
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(SheetRow));
    Import import = { rows, ops_user(ops), dry_run, ops->stop, ops->progress };
    Value counts;
    if (!visit_to_read(&visit, ops, error)
        || !ops_read_file(ops, visit.job.arena, file.name, &file.bytes, error))
        return false;
    if (!sheet_read(visit.job.arena, &file, rows, error)
        || !directory_import(&visit.directory, &import, &counts, error))
        return error_prefix(error, "%s: ", file.name);
    if (dry_run)
        log_info("this was a dry run: nothing has changed");
    return report_all(report, shown, counts);
}
