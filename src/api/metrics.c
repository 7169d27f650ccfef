#include "api/metrics.h"

#include "api/server_parts.h"
#include "ops/service.h"

#include <inttypes.h>
#include <sys/resource.h>

static const Micros bucket_ends[TRAFFIC_BUCKETS] = { 5 * MILLISECOND,  25 * MILLISECOND,
                                                     50 * MILLISECOND, 250 * MILLISECOND,
                                                     SECOND,           5 * SECOND };

typedef enum { OF_FLOW, OF_SYNC, OF_INSTANCE } Subject;

typedef struct {
    const char *name;
    Subject subject;
    /* In a row of `status`. Under an object there is a sample for each key, as the label "status".
     */
    const char *key;
    const char *help;
    Value (*derive)(Value row); /* in place of `key` */
} Metric;

static Value
has_failed(Value row)
{
    return value_bool(!value_is_absent(value_get(row, "error"))
                      || value_get(value_get(row, "last_run"), "problem").kind);
}

static Value
last_run_time(Value row)
{
    return value_get(value_get(row, "last_run"), "at");
}

static Value
is_publishing(Value row)
{
    return value_bool(text_equal(value_as_text(value_get(row, "publisher")), TEXT("running")));
}

static const Metric metrics[] = {
    { "flow_read_records_total", OF_FLOW, "records", "Records that have been staged." },
    { "flow_records", OF_FLOW, "counts", "Records by status." },
    { "flow_attention_records", OF_FLOW, "attention", "Records that need a person." },
    { "flow_lag_seconds", OF_FLOW, "lag_seconds", "How far the window's cursor is behind." },
    { "flow_paused", OF_FLOW, "paused", "Whether the schedule is paused." },
    { "flow_failing", OF_FLOW, NULL, "Whether it cannot run, or its last run failed.", has_failed },
    { "flow_last_run_timestamp_seconds", OF_FLOW, NULL, "When the last run that was logged ended.",
      last_run_time },
    { "sync_publishing", OF_SYNC, NULL, "Whether a publisher is running.", is_publishing },
    { "sync_failing", OF_SYNC, NULL, "Whether the publisher fails, or the master cannot be read.",
      has_failed },
    { "sync_outbox_events", OF_SYNC, "outbox_events", "Changes that are not yet published." },
    { "sync_outbox_age_seconds", OF_SYNC, "outbox_seconds", "The age of the oldest of them." },
    { "sync_master_bytes", OF_SYNC, "master_bytes", "The size of tenon's tables on the master." },
    { "sync_applied_events_total", OF_INSTANCE, "applied_events",
      "Events that have been applied." },
    { "sync_lag_events", OF_INSTANCE, "lag_events", "Events that are not yet applied." },
    { "sync_lag_seconds", OF_INSTANCE, "lag_seconds", "The age of the oldest of them." },
    { "sync_silence_seconds", OF_INSTANCE, "heard_seconds",
      "The time since the receiver was heard." },
    { "sync_waiting_rows", OF_INSTANCE, "waiting", "Rows that wait for a parent." },
    { "sync_dead_rows", OF_INSTANCE, "dead", "Dead letters." },
    { "sync_held_rows", OF_INSTANCE, "held", "Deletes that wait for approval." },
    { "sync_instance_failing", OF_INSTANCE, NULL, "Whether the receiver fails.", has_failed },
    { 0 },
};

void
traffic_count(Traffic *traffic, unsigned status, Micros took)
{
    size_t bucket = 0;
    while (bucket < TRAFFIC_BUCKETS && took > bucket_ends[bucket])
        bucket++;
    traffic->by_class[status / 100]++;
    traffic->by_time[bucket]++;
    traffic->time += took;
}

static void
write_heading(GString *out, const char *name, const char *type, const char *help)
{
    type = type ? type : g_str_has_suffix(name, "_total") ? "counter" : "gauge";
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void
write_label(GString *out, const char *name, Value value)
{
    if (value.kind != VALUE_TEXT)
        return;
    g_string_append_printf(out, "%s%s=\"", out->str[out->len - 1] == '{' ? "" : ",", name);
    for (const char *at = value.text; *at; at++) {
        if (strchr("\\\"\n", *at))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at == '\n' ? 'n' : *at);
    }
    g_string_append_c(out, '"');
}

/* Prometheus keeps the label "instance" for itself. */
static void
write_sample(GString *out, const char *name, Value row, Value status, Value value)
{
    if (value.kind != VALUE_NUMBER && value.kind != VALUE_BOOL)
        return;
    g_string_append_printf(out, "%s{", name);
    write_label(out, value_get(row, "kind").text, value_get(row, "name"));
    write_label(out, "tenant", value_get(row, "tenant"));
    write_label(out, "instance_id", value_get(row, "instance"));
    write_label(out, "status", status);
    g_string_append_printf(out, "} %s\n",
                           value.kind == VALUE_NUMBER ? value.text
                           : value.truth              ? "1"
                                                      : "0");
}

static bool
is_about(Value row, Subject subject)
{
    return g_str_equal(value_get(row, "kind").text, subject == OF_FLOW ? "flow" : "sync")
           && (value_get(row, "instance").kind != VALUE_MISSING) == (subject == OF_INSTANCE);
}

static void
write_metric(GString *out, const Metric *metric, Value rows)
{
    g_autofree char *name = g_strconcat("tenon_", metric->name, NULL);
    write_heading(out, name, NULL, metric->help);
    for (size_t i = 0; i < rows.size; i++) {
        Value row = rows.items[i];
        if (!is_about(row, metric->subject))
            continue;
        Value value = metric->key ? value_get(row, metric->key) : metric->derive(row);
        write_sample(out, name, row, VALUE_NONE, value);
        for (size_t j = 0; value.kind == VALUE_OBJECT && j < value.size; j++)
            write_sample(out, name, row, value_text(member_key(&value.members[j])),
                         value.members[j].value);
    }
}

static void
write_traffic(GString *out, const Traffic *traffic)
{
    write_heading(out, "tenon_http_requests_total", NULL,
                  "Requests, by the class of their status.");
    for (int class = 2; class <= 5; class ++)
        g_string_append_printf(out, "tenon_http_requests_total{status=\"%dxx\"} %" PRIdFAST64 "\n",
                               class, atomic_load(&traffic->by_class[class]));

#define DURATION "tenon_http_request_duration_seconds"
    write_heading(out, DURATION, "histogram", "The time until a reply began.");
    int64_t count = 0;
    for (size_t i = 0; i < TRAFFIC_BUCKETS; i++) {
        count += traffic->by_time[i];
        g_string_append_printf(out, DURATION "_bucket{le=\"%g\"} %" PRId64 "\n",
                               (double)bucket_ends[i] / SECOND, count);
    }
    count += traffic->by_time[TRAFFIC_BUCKETS];
    g_string_append_printf(out,
                           DURATION "_bucket{le=\"+Inf\"} %" PRId64 "\n" DURATION "_count %" PRId64
                                    "\n" DURATION "_sum %f\n",
                           count, count, (double)traffic->time / SECOND);
}

static void
write_single(GString *out, const char *name, double value, const char *help)
{
    write_heading(out, name, NULL, help);
    g_string_append_printf(out, "%s %.15g\n", name, value);
}

static void
write_process(GString *out, const Server *server)
{
    struct timespec used;
    struct rusage usage;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    getrusage(RUSAGE_SELF, &usage);
    write_single(out, "tenon_ready", service_is_ready(server->ops->service), "What /readyz says.");
    write_single(out, "process_start_time_seconds", (double)server->traffic.started_at / SECOND,
                 "When the server started.");
    write_single(out, "process_cpu_seconds_total", (double)used.tv_sec + (double)used.tv_nsec / 1e9,
                 "The processor time used.");
    write_single(out, "tenon_peak_memory_bytes", (double)usage.ru_maxrss * 1024,
                 "The most memory that has been resident.");
}

Text
metrics_text(Server *server, const char *tenant, Arena *arena)
{
    g_autoptr(GString) out = g_string_new(NULL);
    Value rows = monitor_rows(server->monitor, arena, tenant, false);
    write_heading(out, "tenon_build_info", NULL, "Always 1, with the version.");
    g_string_append(out, "tenon_build_info{version=\"" TENON_VERSION "\"} 1\n");
    for (const Metric *metric = metrics; metric->name; metric++)
        write_metric(out, metric, rows);
    if (!tenant) {
        write_traffic(out, &server->traffic);
        write_process(out, server);
    }
    return text_copy(arena, text_of_buffer(out));
}
