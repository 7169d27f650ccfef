/* Writes a tenant out: its data, or the files that run it elsewhere. */
#include "base/log.h"
#include "data/json.h"
#include "ops/catalog.h"
#include "ops/flow.h"
#include "ops/records.h"
#include "ops/tenant_job.h"
#include "sync/config.h"
#include "tenant/database.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const Column file_columns[] = { { "FILE", "file" }, { "BYTES", "bytes" }, { 0 } };

static bool
cannot_write(const char *path, GError **error)
{
    return fail(error, ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
}

static bool
report_file(Arena *arena, const char *path, Report *report)
{
    struct stat status = { 0 };
    stat(path, &status);
    report_row(
        report, file_columns,
        value_object_of(arena,
                        MEMBER("file", value_string(text_excerpt(arena, text_of(path), PATH_MAX))),
                        MEMBER("bytes", value_integer(arena, status.st_size))));
    return true;
}

static bool
write_file(Arena *arena, const char *path, Text text, bool is_secret, Report *report,
           GError **error)
{
    g_autoptr(GError) failure = NULL;
    int mode = S_IRUSR | S_IWUSR | (is_secret ? 0 : S_IRGRP | S_IROTH);
    /* A file that is there would keep its mode. */
    unlink(path);
    return g_file_set_contents_full(path, text.data, (gssize)text.size, G_FILE_SET_CONTENTS_DURABLE,
                                    mode, &failure)
               ? report_file(arena, path, report)
               : fail(error, ERROR_FAILED, "%s", failure->message);
}

bool
ops_tenant_unit(Ops *ops, UnitFormat format, const char *folder, Report *report, GError **error)
{
    static const Column columns[] = { { "", "text", SHOW_VERBATIM }, { 0 } };
    g_auto(TenantJob) job = { 0 };
    const TenantRecord *tenant = &job.tenant;
    const Definition *sync = NULL;
    Launch launch;
    if (!job_open(&job, ops, ops_tenant(ops), TO_READ, error)
        || !tenant_credentials_read(ops->store, job.arena, tenant->name, &job.credentials, error)
        || (tenant->sync && !sync_find_applied(&job, tenant->sync, &sync, error))
        || (job.template->app
            && !job_launch(&job, units_home(job.arena, format, tenant->name), &launch, error)))
        return false;
    bool receives = sync && ((const SyncConfig *)sync->config)->redis && job.credentials.redis_url;
    if (!receives && !job.template->app)
        return fail(
            error, ERROR_INVALID,
            "tenant %s has no application, and no receiver that could run apart through Redis",
            tenant->name);
    Value files =
        units_make(job.arena, format,
                   &(UnitSource){ tenant, &job.credentials, job.template->app ? &launch : NULL,
                                  receives ? sync->tree : VALUE_NONE });
    if (folder && g_mkdir_with_parents(folder, S_IRWXU | S_IXGRP | S_IXOTH) != 0)
        return cannot_write(folder, error);
    for (size_t i = 0; i < files.size; i++) {
        const char *name = stored_text(files.items[i], "file");
        const char *text = stored_text(files.items[i], "text");
        bool is_secret = value_get(files.items[i], "is_secret").truth;
        if (folder
            && !write_file(job.arena, arena_printf(job.arena, "%s/%s", folder, name), text_of(text),
                           is_secret, report, error))
            return false;
        if (!folder && !is_secret && !g_str_equal(name, UNITS_SYNC_FILE))
            report_row(report, columns,
                       value_object_of(job.arena, MEMBER("file", value_string(name)),
                                       MEMBER("text", value_string(arena_printf(
                                                          job.arena, "# %s\n%s", name, text)))));
    }
    if (!folder)
        log_info(
            "--into DIR also writes the files that these read, some of which hold credentials");
    return true;
}

typedef struct {
    Report report;
    FILE *file;
} Lines;

static bool
write_line(Report *report, const Column *columns G_GNUC_UNUSED, Value row)
{
    g_autoptr(GString) line = g_string_new(NULL);
    json_write(line, row);
    return fprintf(((Lines *)report)->file, "%s\n", line->str) >= 0;
}

typedef enum { OF_TENANT, OF_RECORDS, OF_JOBS, OF_LOGS } Content;

static bool
write_lines(TenantJob *job, const char *path, Content content, const char *flow, GError **error)
{
    Lines lines = { { write_line }, fopen(path, "wxe") };
    const Listing all = { 0 };
    if (!lines.file)
        return cannot_write(path, error);
    Ops *ops = &job->ops;
    bool is_listed = content == OF_TENANT    ? ops_tenant_show(ops, &lines.report, error)
                     : content == OF_RECORDS ? ops_records(ops, flow, &all, &lines.report, error)
                     : content == OF_JOBS    ? ops_jobs(ops, flow, NULL, &all, &lines.report, error)
                                             : ops_logs(ops, flow, &all, &lines.report, error);
    bool is_written =
        fflush(lines.file) == 0 && !ferror(lines.file) && fsync(fileno(lines.file)) == 0;
    (void)fclose(lines.file);
    return is_listed && (is_written || cannot_write(path, error))
           && report_file(job->arena, path, job->report);
}

static bool
export_definitions(TenantJob *job, const char *folder, GError **error)
{
    static const char *const suffixes[] = {
        [OF_RECORDS] = "records", [OF_JOBS] = "jobs", [OF_LOGS] = "logs"
    };
    Arena *arena = job->arena;
    Document *all = NULL;
    size_t count = 0;
    GString *sources = sql_buffer(arena, "");
    if (!catalog_documents(&job->ops, arena, NULL, NULL, &all, &count, error))
        return false;
    for (const Document *document = all; document < all + count; document++) {
        const DocumentKey *key = &document->key;
        Text source;
        if (!*key->tenant)
            continue;
        if (!catalog_source(arena, document, &source, error))
            return false;
        sql_list(sources, "\n---\n", "%s", source.data);
        for (Content content = OF_RECORDS;
             g_str_equal(key->kind, flow_kind.type.key) && content <= OF_LOGS; content++) {
            if (!write_lines(
                    job,
                    arena_printf(arena, "%s/%s.%s.jsonl", folder, key->name, suffixes[content]),
                    content, key->name, error))
                return false;
        }
    }
    return write_file(arena, arena_printf(arena, "%s/definitions.yaml", folder),
                      text_of_buffer(sources), false, job->report, error);
}

/* Through the operator's role, since the tenant's may be shut out. The URL goes in the environment,
 * where other users do not see it. */
static bool
dump_database(TenantJob *job, const char *path, GError **error)
{
    const char *url = job_url(job, job->template->databases, error);
    if (!url)
        return false;
    Value variables = database_url_variables(job->arena, url);
    g_auto(GStrv) environment = g_get_environ();
    for (size_t i = 0; i < variables.size; i++)
        environment = g_environ_setenv(environment, variables.members[i].key,
                                       variables.members[i].value.text, true);
    const char *name = job->tenant.database;
    const char *words[] = { "pg_dump", "--no-password", "--no-owner", "--no-acl", "--role",
                            name,      "--dbname",      name,         "--file",   path,
                            NULL };
    g_autofree char *complaint = NULL;
    g_autoptr(GError) failure = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)words, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL,
                      &complaint, &status, &failure)) {
        error_set(error, ERROR_FAILED, "%s", failure->message);
        return error_hint(error, "install PostgreSQL's client programs, as new as the server");
    }
    return status == 0 ? report_file(job->arena, path, job->report)
                       : fail(error, ERROR_FAILED, "%s",
                              text_excerpt(job->arena, text_of(g_strchomp(complaint)), 1000));
}

/* tenant.json comes last, so a folder that has it is whole. */
bool
ops_tenant_export(Ops *ops, const char *folder, Report *report, GError **error)
{
    g_auto(TenantJob) job = { 0 };
    if (!job_open(&job, ops, ops_tenant(ops), TO_CHANGE, error))
        return false;
    job.report = report;
    if (rmdir(folder) != 0 && errno != ENOENT)
        return fail(error, ERROR_INVALID, "%s must be a new or an empty folder", folder);
    if (g_mkdir_with_parents(folder, S_IRWXU) != 0)
        return cannot_write(folder, error);
    return dump_database(&job, arena_printf(job.arena, "%s/database.sql", folder), error)
           && export_definitions(&job, folder, error)
           && write_lines(&job, arena_printf(job.arena, "%s/tenant.json", folder), OF_TENANT, NULL,
                          error);
}
