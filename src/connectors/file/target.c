/* Appends records to a file.
 *
 * Invariant: a job's params, which are durable before it writes, say where its bytes go and what
 * they are. After a crash they are either all there, or are taken away and written again. The file
 * is locked for the run, so no other flow writes between the two. */
#include "connectors/file/render.h"

#include "base/fault.h"
#include "data/charset.h"
#include "data/json.h"
#include "net/fence.h"

#include <inttypes.h>

enum { DEFAULT_BATCH = 1000 };

typedef struct {
    const TargetConfig *config;
    const ConnectorContext *context;
    Arena *arena;
    const Output *output;
    CsvShape shape; /* kept once the file has a header */
} Target;

static bool
check_encoding(OptionReader *reader, Value node, const TargetConfig *config, GError **error)
{
    Text sample = TEXT("[a],\n"), bytes;
    if (!charset_encode(reader->compiler.arena, sample, config->place.encoding, &bytes)
        || !text_equal(sample, bytes))
        return option_fail(
            reader, value_get(node, "encoding"), error,
            "a file is written in an encoding that extends ASCII, such as utf-8 or gbk");
    return !config->has_bom || charset_is_utf8(config->place.encoding)
           || option_fail(reader, value_get(node, "bom"), error, "\"bom\" is only for UTF-8");
}

static bool
check(OptionReader *reader, Value node, void *config, GError **error)
{
    TargetConfig *own = config;
    Delivery *delivery = &own->delivery;
    if (delivery->concurrency > 1)
        return option_fail(reader, value_get(node, "concurrency"), error,
                           "a file takes one batch at a time, so \"concurrency\" must be 1");
    if (delivery->idempotent)
        return option_fail(reader, value_get(node, "idempotent"), error,
                           "a file is not idempotent: a record that is sent twice is in it twice")
               || error_hint(error, "to add a changed record again, set on_change: send");
    delivery->batch = delivery->batch ? delivery->batch : DEFAULT_BATCH;
    delivery->can_confirm = true;
    if (!place_check(reader, node, &own->place, error))
        return false;
    if (own->place.format == FORMAT_XLSX)
        return option_fail(reader, node, error, "a workbook can be read, but not written")
               || error_hint(error, "write a .csv file with bom: true, which Excel opens");
    if (!check_encoding(reader, node, own, error))
        return false;
    Value records = value_get(node, "records");
    if (records.kind && own->place.format != FORMAT_XML)
        return option_fail(reader, records, error, "a target's \"records\" is only for XML");
    return frame_make(reader->compiler.arena, &own->place, own->records, &own->frame)
           || option_fail(
               reader, records, error,
               "\"records\" must name the root's element and a record's, as in orders.order");
}

static const Option options[] = {
    PLACE_OPTIONS(TargetConfig),
    { OPTION("records", OPT_TEXT, TargetConfig, records), .fallback = "records.record",
      .help = "The names of XML's elements, from the root's to a record's." },
    { OPTION("bom", OPT_BOOL, TargetConfig, has_bom), .fallback = "false",
      .help = "Whether a new CSV file starts with a byte-order mark, by which Excel knows UTF-8." },
    { OPTION("guard_formulas", OPT_BOOL, TargetConfig, guards_formulas), .fallback = "true",
      .help =
          "Whether a CSV cell that a spreadsheet would run as a formula gets an apostrophe before it." },
    { 0 },
};

/* Lets go of the file that was open before, if any. */
static bool
open_output(Target *target, GError **error)
{
    const TargetConfig *config = target->config;
    const ConnectorContext *context = target->context;
    g_autoptr(Arena) arena = arena_new();
    const char *path = place_path(&config->place, context, arena, VALUE_NONE, error);
    const Output *output =
        path ? output_open(arena, path, &config->frame,
                           context->is_preview ? OUTPUT_LOOK : OUTPUT_CREATE, error)
             : NULL;
    if (!output)
        return false;
    arena_unref(target->arena);
    *target = (Target){ config, context, g_steal_pointer(&arena), output };
    return true;
}

static void *
target_open(const void *config, const ConnectorContext *context, GError **error)
{
    Target target = { config, context };
    return open_output(&target, error) ? g_memdup2(&target, sizeof target) : NULL;
}

static void
target_close(void *target)
{
    arena_unref(((Target *)target)->arena);
    g_free(target);
}

static bool
render_batch(Target *target, const Output *output, CsvShape *shape, Write *write,
             Rendered *rendered, GError **error)
{
    return (target->config->place.format != FORMAT_CSV || shape->columns.size > 0
            || render_read_shape(target->config, output, target->arena, rendered->offset, shape,
                                 error))
           && render(target->config, output, shape, write->exchange.arena, write->records, rendered,
                     error);
}

static Value
digest_of(Arena *arena, Text bytes)
{
    return value_string(arena_printf(arena, "%016" PRIx64, value_digest(value_text(bytes))));
}

/* What a preview shows of the bytes. A job that is stored has no need of it. */
static Value
first_lines(const Target *target, Arena *arena, Text bytes)
{
    enum { LINES_SHOWN = 10 };
    Text text;
    if (!target->context->is_preview
        || !charset_decode(arena, bytes, target->config->place.encoding, &text, NULL))
        return VALUE_NONE;
    text = text_copy(arena, redact(target->context->redactor, arena, text));
    Builder lines = { arena };
    char *rest = (char *)text.data;
    while (rest && *rest && lines.count < LINES_SHOWN)
        builder_add(&lines, value_string(strsep(&rest, "\n")));
    return builder_list(&lines);
}

static bool
target_prepare(void *state, Write *write, GError **error)
{
    Target *target = state;
    Arena *arena = write->exchange.arena;
    Rendered *rendered = write->exchange.own = arena_array(arena, Rendered, 1);
    g_autoptr(GError) cause = NULL;
    if ((output_is_displaced(target->output) && !open_output(target, &cause))
        || !output_end(target->output, arena, &rendered->offset, &cause)
        || !render_batch(target, target->output, &target->shape, write, rendered, &cause)) {
        cause->code = ERROR_CONFLICT; /* the file is at fault, and not the records */
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    const Output *output = target->output;
    Value path = place_shown(target->context, arena, output->path);
    write->exchange.api = path.text;
    write->exchange.params = json_text(
        arena, value_object_of(arena, MEMBER("path", path),
                               MEMBER("offset", value_integer(arena, rendered->offset)),
                               MEMBER("size", value_integer(arena, (int64_t)rendered->bytes.size)),
                               MEMBER("digest", digest_of(arena, rendered->bytes)),
                               MEMBER("file", value_string(output->identity)),
                               MEMBER("first_lines", first_lines(target, arena, rendered->bytes))));
    return true;
}

static void
finish(Write *write, const Rendered *rendered, VerdictKind kind, const char *message)
{
    for (size_t i = 0; i < write->records.size; i++) {
        const char *refusal = rendered->refusals[i];
        write->verdicts[i] =
            (Verdict){ refusal ? VERDICT_REJECTED : kind, .message = refusal ? refusal : message };
    }
    write->exchange.outcome = OUTCOME_DONE;
}

static void
target_send(void *state, Write *write)
{
    const Output *output = ((Target *)state)->output;
    Exchange *exchange = &write->exchange;
    const Rendered *rendered = exchange->own;
    exchange->done = true;
    exchange->outcome = OUTCOME_FAILED;
    int64_t end = 0;
    if (!output_end(output, exchange->arena, &end, &exchange->error))
        return;
    if (end != rendered->offset || output_is_displaced(output)) {
        error_set(&exchange->error, ERROR_FAILED, "another program is changing %s", output->path);
        return;
    }
    FAULT_POINT("file.before-write");
    if (rendered->bytes.size > 0 && !output_write(output, end, rendered->bytes, &exchange->error)) {
        exchange->outcome =
            output_write(output, end, TEXT(""), NULL) ? OUTCOME_FAILED : OUTCOME_UNKNOWN;
        return;
    }
    FAULT_POINT("file.after-write");
    exchange->reply =
        json_text(exchange->arena,
                  value_object_of(exchange->arena,
                                  MEMBER("written", value_integer(exchange->arena,
                                                                  (int64_t)rendered->bytes.size))));
    finish(write, rendered, VERDICT_ACCEPTED, NULL);
}

/* The job may have written another file, as when the path holds a date. */
static const Output *
output_of_job(const Target *target, Arena *arena, Value params, GError **error)
{
    const Output *own = target->output;
    Text path = value_as_text(value_get(params, "path"));
    if (!path.data
        || text_equal(path, value_as_text(place_shown(target->context, arena, own->path)))
        || text_equal(value_as_text(value_get(params, "file")), text_of(own->identity)))
        return own;
    return fence_check_path(target->context->fence, path.data, error)
               ? output_open(arena, path.data, own->frame, OUTPUT_REOPEN, error)
               : NULL;
}

static bool
settle(Target *target, Write *write, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value params;
    if (!json_read(arena, write->exchange.params, &params, error))
        return false;
    const Output *output = output_of_job(target, arena, params, error);
    Rendered rendered = { .offset = MAX(value_get_integer(params, "offset", 0), 0) };
    CsvShape shape = { 0 };
    if (!output || !render_batch(target, output, &shape, write, &rendered, error))
        return false;

    Found found = FOUND_OTHER;
    const char *identity = value_as_text(value_get(params, "file")).data;
    if (identity
        && text_equal(value_as_text(digest_of(arena, rendered.bytes)),
                      value_as_text(value_get(params, "digest")))) {
        found = FOUND_NOTHING;
        if (rendered.bytes.size > 0
            && !output_recover(output, arena, rendered.offset, rendered.bytes, identity, &found,
                               error))
            return false;
    }
    target->shape = (CsvShape){ 0 }; /* a torn header may have been cut away */
    if (found == FOUND_OTHER) {
        memset(rendered.refusals, 0, write->records.size * sizeof *rendered.refusals);
        finish(write, &rendered, VERDICT_UNKNOWN,
               "the file was moved or changed after the write was interrupted");
    } else {
        finish(write, &rendered, found == FOUND_WHOLE ? VERDICT_ACCEPTED : VERDICT_REJECTED,
               found == FOUND_WHOLE ? NULL : "it is not in the file");
    }
    return true;
}

static void
target_confirm(void *target, Write *write)
{
    Exchange *exchange = &write->exchange;
    if (!settle(target, write, &exchange->error))
        exchange->outcome =
            error_is(exchange->error, ERROR_UNAVAILABLE) ? OUTCOME_RETRY : OUTCOME_FAILED;
    exchange->done = true;
}

const TargetConnector file_target = {
    .options = &(const OptionTable){ options, sizeof(TargetConfig), .shorthand = "path",
                                     .base = &delivery_options, .check = check },
    .open = target_open,
    .prepare = target_prepare,
    .send = target_send,
    .confirm = target_confirm,
    .close = target_close,
};
