/* The conformance suite: what store.h and ledger.h promise, on any back end. It takes the location
 * of an empty store, and without one tests a folder. Each test has a flow of its own. */

#include "expectation.h"
#include "store/ledger.h"

#include <ftw.h>
#include <stdio.h>

#define TENANT "甲-1"

static const char *location;
static Store *store, *elsewhere; /* the second stands for another process */
static Arena *arena;
static const char *flow;

static int
set_up(void **state G_GNUC_UNUSED)
{
    static int serial;
    store = store_new(location);
    elsewhere = store_new(location);
    arena = arena_new();
    flow = arena_printf(arena, "flow%d", ++serial);
    return 0;
}

static int
tear_down(void **state G_GNUC_UNUSED)
{
    store_free(store);
    store_free(elsewhere);
    arena_unref(arena);
    return 0;
}

static Ledger *
begun(Store *in, LedgerMode mode)
{
    GError *error = NULL;
    Ledger *ledger = ledger_open(in, TENANT, flow, mode, &error);
    if (!ledger)
        fail_msg("%s", error->message);
    ledger_begin(ledger);
    return ledger;
}

/* And begins the next transaction. */
static void
commit(Ledger *ledger)
{
    GError *error = NULL;
    if (!ledger_commit(ledger, &error))
        fail_msg("%s", error->message);
    ledger_begin(ledger);
}

/* So that what follows reads nothing that was only in memory. */
static Ledger *
reopened(Ledger *ledger, LedgerMode mode)
{
    commit(ledger);
    ledger_close(ledger);
    return begun(store, mode);
}

static void
assert_text(Text got, const char *wanted)
{
    assert_int_equal(got.data != NULL, wanted != NULL);
    if (got.data && wanted)
        assert_true(text_equal(got, text_of(wanted)));
}

static void
assert_conflict(bool ok, GError **error)
{
    assert_false(ok);
    assert_true(error_is(*error, ERROR_CONFLICT));
    g_clear_error(error);
}

static void
stage(Ledger *ledger, Record *record, const char *json)
{
    assert_true(json_read_within(arena, text_of(json), JSON_MOST_DEPTH, &record->content, NULL));
    record->number = record->number.data ? record->number : record->id;
    record->digest = value_digest(record->content);
    ledger_stage(ledger, value_list(NULL, 0), &(Staged){ record, text_of(json) }, 1);
}

static Record *
added(Ledger *ledger, const char *id)
{
    Record *record = arena_array(arena, Record, 1);
    *record = (Record){ .id = text_of(id), .created_at = clock_wall(), .source_job = 1 };
    stage(ledger, record, "{\"a\":1}");
    return record;
}

static Record
found(Ledger *ledger, const char *id)
{
    Record record;
    assert_true(ledger_find(ledger, arena, text_of(id), &record));
    ledger_load(ledger, arena, (Records){ &record, 1 });
    return record;
}

static const char *
listed(Ledger *ledger, RecordQuery query)
{
    Records records = ledger_records(ledger, arena, query);
    const char *ids = "";
    for (size_t i = 0; i < records.count; i++)
        ids = arena_printf(arena, "%s%s ", ids, records.items[i].id.data);
    return ids;
}

static void
documents_have_versions_and_refuse_a_stale_writer(void **state G_GNUC_UNUSED)
{
    DocumentKey key = { TENANT, flow, "a.$b" };
    GError *error = NULL;
    Document document;
    assert_true(store_put(store, key, 0, TEXT("one\0\xff"), KEEP_HISTORY, NULL));
    assert_conflict(store_put(elsewhere, key, 0, TEXT("late"), KEEP_HISTORY, &error), &error);
    assert_true(store_put(elsewhere, key, 1, TEXT(""), KEEP_HISTORY, NULL));
    assert_conflict(store_put(store, key, 1, TEXT("late"), KEEP_HISTORY, &error), &error);
    assert_true(store_get(store, arena, key, 1, &document, NULL));
    assert_true(text_equal(document.body, TEXT("one\0\xff")));
    assert_true(store_get(store, arena, key, LATEST_VERSION, &document, NULL));
    assert_int_equal(document.version, 2);
    assert_text(document.body, "");

    assert_true(store_put(store, key, 2, TEXT("three"), DROP_HISTORY, NULL));
    assert_conflict(store_put(store, key, 0, TEXT("late"), DROP_HISTORY, &error), &error);
    assert_true(store_get(store, arena, key, 1, &document, NULL));
    assert_int_equal(document.version, 0);
    assert_true(store_delete(store, key, NULL));
    assert_conflict(store_put(store, key, 3, TEXT("late"), DROP_HISTORY, &error), &error);
    assert_true(store_put(store, key, 0, TEXT("anew"), KEEP_HISTORY, NULL));
    assert_true(store_get(store, arena, key, 3, &document, NULL));
    assert_int_equal(document.version, 0);
}

static void
documents_are_listed_in_order_of_key(void **state G_GNUC_UNUSED)
{
    const DocumentKey keys[] = { { "", flow, "z" },
                                 { "B", flow, "a" },
                                 { "a", flow, "a" },
                                 { "a", flow, "a-" },
                                 { "甲", flow, "a" } };
    for (size_t i = G_N_ELEMENTS(keys); i-- > 0;)
        assert_true(store_put(store, keys[i], 0, TEXT("x"), KEEP_HISTORY, NULL));
    Document *all = NULL;
    size_t count = 0;
    assert_true(store_list(store, arena, (DocumentKey){ .kind = flow }, &all, &count, NULL));
    assert_int_equal(count, G_N_ELEMENTS(keys));
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(all[i].key.tenant, keys[i].tenant);
        assert_string_equal(all[i].key.name, keys[i].name);
    }
    assert_true(store_list(store, arena, (DocumentKey){ "", flow }, &all, &count, NULL));
    assert_int_equal(count, 1);
}

static void
a_lease_excludes_others_until_it_is_released(void **state G_GNUC_UNUSED)
{
    GError *error = NULL;
    Ledger *run = begun(store, LEDGER_RUN);
    assert_true(ledger_is_held(run));
    assert_conflict(ledger_open(store, TENANT, flow, LEDGER_RUN, &error), &error);
    assert_conflict(store_lease(elsewhere, (DocumentKey){ TENANT, "flow", flow }, &error), &error);
    g_autoptr(Lease) other = store_lease(elsewhere, (DocumentKey){ "other", "flow", flow }, NULL);
    assert_non_null(other);
    ledger_close(run);
    ledger_close(begun(elsewhere, LEDGER_RUN));
}

static void
a_transaction_counts_whole_or_not_at_all(void **state G_GNUC_UNUSED)
{
    Ledger *run = begun(store, LEDGER_RUN);
    Record *kept = added(run, "kept");
    ledger_set_state(run, TEXT("1"));
    commit(run);
    Record stale = *kept;
    ledger_move(run, kept, (RecordState){ RECORD_ERROR });
    run = reopened(run, LEDGER_RUN);

    added(run, "lost");
    ledger_set_state(run, TEXT("2"));
    ledger_log(run, LOG_NOTICE, TEXT("lost"), (Text){ 0 });
    ledger_move(run, &stale, (RecordState){ RECORD_FINISHED });
    GError *error = NULL;
    assert_conflict(ledger_commit(run, &error), &error);
    ledger_begin(run);
    added(run, "never committed");
    ledger_close(run);

    g_autoptr(Ledger) reader = begun(elsewhere, LEDGER_READ);
    assert_string_equal(listed(reader, (RecordQuery){ 0 }), "kept ");
    assert_int_equal(found(reader, "kept").state.status, RECORD_ERROR);
    assert_text(ledger_state(reader, arena), "1");
    assert_int_equal(ledger_last_log(reader), 0);
    assert_int_equal(ledger_tally(reader)->by_status[RECORD_ERROR], 1);
}

static void
a_run_is_told_of_an_edit_and_sees_pushes(void **state G_GNUC_UNUSED)
{
    g_autoptr(Ledger) run = begun(store, LEDGER_RUN);
    added(run, "a");
    assert_true(ledger_commit(run, NULL));
    for (int i = 1; i <= 3; i++) {
        g_autoptr(Ledger) receiver = begun(elsewhere, LEDGER_RECEIVE);
        ledger_add_push(receiver, text_of(arena_printf(arena, "[%d]", i)));
        assert_true(ledger_commit(receiver, NULL));
    }
    assert_false(ledger_begin(run));
    ledger_drop_pushes(run, 2);
    assert_true(ledger_commit(run, NULL));

    g_autoptr(Ledger) editor = begun(elsewhere, LEDGER_EDIT);
    Record record = found(editor, "a");
    ledger_move(editor, &record, (RecordState){ RECORD_UN_HANDLE });
    assert_true(ledger_commit(editor, NULL));

    assert_true(ledger_begin(run));
    assert_int_equal(found(run, "a").state.status, RECORD_UN_HANDLE);
    Seq seq = 0;
    assert_text(ledger_push_after(run, arena, &seq), "[3]");
    assert_int_equal(seq, 3);
    assert_text(ledger_push_after(run, arena, &seq), NULL);
}

static const char *
repeated(const char *piece, size_t times)
{
    GString *text = g_string_new(NULL);
    while (times-- > 0)
        g_string_append(text, piece);
    return arena_adopt(arena, g_string_free(text, false), g_free);
}

static void
no_value_changes(void **state G_GNUC_UNUSED)
{
    const char *const values[] = {
        "[0,-0,0.0,-0.00,1.10,2147483648,-9223372036854775808,9223372036854775808]",
        "[0.00000001,1e5,1E+5,1E-8,1e400,1e-7000,1e99999999999,0E+9999,100000000000000000000]",
        "[1234567890123456789012345678901234,12345678901234567890123456789012345,1.00000000000000000000000000000000000]",
        "{\"\":1,\"a.b\":{\"\":{}},\"$set\":2,\"x\":{\"$date\":3,\"$ref\":1},\"_id\":[]}",
        "{\"b\":1,\"a\":2,\"b\":3}",
        "{\"nul\\u0000key\":\"nul\\u0000text\",\"half\":\"\\ud83d\",\"螺丝\":\"🔩\"}",
        "{\"\":1,\"a.b\":2}",
        "null",
        arena_printf(arena, "%s1%s", repeated("[", 300), repeated("]", 300)),
        arena_printf(arena, "[%s0]", repeated("1.5,", 300000)),
        arena_printf(arena, "\"%s\"", repeated("0123456789abcdef", 17 << 16)),
    };
    Ledger *run = begun(store, LEDGER_RUN);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        added(run, arena_printf(arena, "changed %zu", i));
        stage(run, &(Record){ .id = text_of(arena_printf(arena, "new %zu", i)) }, values[i]);
    }
    run = reopened(run, LEDGER_RUN);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        Record record = found(run, arena_printf(arena, "changed %zu", i));
        stage(run, &record, values[i]);
        Text json = text_of(values[i]);
        ledger_begin_job(run, &(Job){ TARGET_JOB, .params = json, .response = json }, NULL, 0);
    }
    run = reopened(run, LEDGER_READ);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        assert_text(json_text(arena, found(run, arena_printf(arena, "new %zu", i)).content),
                    values[i]);
        assert_text(json_text(arena, found(run, arena_printf(arena, "changed %zu", i)).content),
                    values[i]);
        Job job;
        assert_true(ledger_job(run, arena, TARGET_JOB, (Seq)i + 1, JOB_WHOLE, &job));
        assert_text(job.params, values[i]);
        assert_text(job.response, values[i]);
    }
    ledger_close(run);
}

static void
deliver(Ledger *run, Record *record, Job *job)
{
    RecordState state = { RECORD_QUEUE, .target_job = ledger_next_job(run, TARGET_JOB),
                          .sent_digest = UINT64_MAX };
    *job = (Job){ TARGET_JOB,
                  .status = JOB_RUNNING,
                  .api = "save",
                  .created_at = clock_wall(),
                  .params = TEXT("{ \"not\": compact"),
                  .records = text_of(arena_printf(arena, "%d", (int)record->seq)) };
    ledger_begin_job(run, job, &(Move){ record, state }, 1);
    commit(run);
    assert_int_equal(ledger_job_after(run, TARGET_JOB, JOB_RUNNING, 0), job->seq);
    assert_int_equal(ledger_job_records(run, arena, job).items->state.status, RECORD_QUEUE);

    job->status = JOB_FINISHED;
    job->answers = TEXT("[{\"Id\":7}]");
    state.status = RECORD_FINISHED;
    state.delivered_digest = state.sent_digest;
    ledger_settle_job(run, job, &(Move){ record, state }, 1);
    assert_int_equal(ledger_job_after(run, TARGET_JOB, JOB_RUNNING, 0), 0);
}

static void
pruning_keeps_answers_and_what_is_unsettled(void **state G_GNUC_UNUSED)
{
    Ledger *run = begun(store, LEDGER_RUN);
    Job job;
    deliver(run, added(run, "sent"), &job);
    added(run, "pending");
    ledger_begin_job(run, &(Job){ SOURCE_JOB, .status = JOB_FINISHED, .created_at = 1 }, NULL, 0);
    ledger_begin_job(run, &(Job){ TARGET_JOB, .status = JOB_UNKNOWN, .created_at = 1 }, NULL, 0);
    for (int i = 0; i < 2500; i++)
        ledger_log(run, LOG_RECORD, TEXT("old"), (Text){ 0 });
    commit(run);
    assert_true(ledger_job(run, arena, TARGET_JOB, 1, JOB_WHOLE, &job));
    assert_text(job.params, "{ \"not\": compact");
    Micros now = clock_wall() + 1;
    ledger_add_log(run, &(LogEntry){ 0, LOG_ERROR, now, TEXT("new"), TEXT("{}") });
    for (commit(run); ledger_prune(run, (Retention){ now, now, now });)
        commit(run);

    run = reopened(run, LEDGER_READ);
    LogEntry entry;
    assert_true(ledger_log_after(run, arena, ANY_STATUS, 0, &entry));
    assert_int_equal(entry.seq, 2501);
    assert_false(ledger_job(run, arena, SOURCE_JOB, 1, JOB_BRIEF, &job));
    assert_int_equal(ledger_job_after(run, TARGET_JOB, ANY_STATUS, 0), 2);
    assert_true(ledger_job(run, arena, TARGET_JOB, 1, JOB_WHOLE, &job));
    assert_true(job.is_pruned);
    assert_text(job.params, NULL);
    assert_text(job.answers, "[{\"Id\":7}]");
    assert_int_equal(found(run, "sent").content.kind, VALUE_MISSING);
    assert_true(found(run, "sent").state.delivered_digest == UINT64_MAX);
    assert_int_equal(found(run, "pending").content.kind, VALUE_OBJECT);
    ledger_close(run);
}

static void
an_erased_flow_starts_anew_and_its_sibling_stays(void **state G_GNUC_UNUSED)
{
    const char *first = flow;
    Ledger *run = begun(store, LEDGER_RUN);
    added(run, "a");
    ledger_close(reopened(run, LEDGER_READ));

    flow = arena_printf(arena, "%s-2", first);
    run = begun(store, LEDGER_RUN);
    added(run, "a");
    const char *id = ledger_object_id(run, arena, IN_ADATA, 1);
    assert_int_equal(ledger_seq_of(run, IN_ADATA, id), 1);
    assert_int_equal(ledger_seq_of(run, IN_TJOB, id), 0);
    commit(run);
    ledger_erase(run);
    assert_true(ledger_commit(run, NULL));
    ledger_close(run);

    run = begun(store, LEDGER_RUN);
    assert_string_equal(listed(run, (RecordQuery){ 0 }), "");
    assert_int_equal(ledger_seq_of(run, IN_ADATA, id), 0);
    assert_string_equal(listed(ledger_sibling(run, first), (RecordQuery){ 0 }), "a ");
    assert_null(ledger_sibling(run, "never-ran"));
    ledger_close(run);
}

/* The rest sets a ledger beside a plain array, under random changes. */

enum { MODEL_SIZE = 60, KEYS = 3 };
static const char *const keys[KEYS] = { "k", "k.*", "键" };

typedef struct {
    Record records[MODEL_SIZE];
    size_t count;
} Model;

static Text
maybe_key(GRand *dice)
{
    int pick = g_rand_int_range(dice, 0, 2 * KEYS);
    return text_of(pick < KEYS ? keys[pick] : NULL);
}

static RecordStatus
some_status(GRand *dice)
{
    static const RecordStatus statuses[] = { RECORD_AWAIT, RECORD_QUEUE, RECORD_FINISHED,
                                             RECORD_GATHERED };
    return statuses[g_rand_int_range(dice, 0, G_N_ELEMENTS(statuses))];
}

static void
change_something(Ledger *ledger, Model *model, GRand *dice)
{
    size_t pick = g_rand_int_range(dice, 0, (int)MIN(model->count + 2, MODEL_SIZE));
    Record *record = &model->records[MIN(pick, model->count)];
    if (pick >= model->count)
        *record = (Record){ .id = text_of(arena_printf(arena, "%s%zu", keys[pick % KEYS],
                                                       99 - model->count++)) };
    if (record->seq == 0 || g_rand_int_range(dice, 0, 3) == 0) {
        record->number = maybe_key(dice);
        stage(ledger, record, arena_printf(arena, "%u", g_rand_int(dice)));
    } else {
        ledger_move(ledger, record,
                    (RecordState){ some_status(dice), .tries = g_rand_int_range(dice, 1, 1000),
                                   .group = maybe_key(dice), .waits_for = maybe_key(dice) });
    }
}

static bool
answers(const Record *record, RecordQuery query)
{
    const bool by[] = {
        [BY_SEQ] = true,
        [BY_STATUS] = record->state.status == query.status,
        [BY_NUMBER] = text_equal(record->number, query.text),
        [BY_ID_PREFIX] = g_str_has_prefix(record->id.data, query.text.data),
        [BY_GROUP] = text_equal(record->state.group, query.text),
        [BY_WAIT] = text_equal(record->state.waits_for, query.text),
    };
    return by[query.by] && record->seq > query.after;
}

static void
assert_same(Record got, const Record *wanted)
{
    assert_int_equal(got.seq, wanted->seq);
    assert_text(got.number, wanted->number.data);
    assert_int_equal(got.state.status, wanted->state.status);
    assert_int_equal(got.state.tries, wanted->state.tries);
    assert_text(got.state.group, wanted->state.group.data);
    assert_text(value_as_text(got.content), wanted->content.text);
}

static void
compare_query(Ledger *ledger, const Model *model, RecordQuery query)
{
    Records got = ledger_records(ledger, arena, query);
    ledger_load(ledger, arena, got);
    for (size_t i = 1; query.by == BY_ID_PREFIX && i < got.count; i++)
        assert_true(strcmp(got.items[i - 1].id.data, got.items[i].id.data) < 0);
    if (query.by == BY_ID_PREFIX && got.count > 0)
        qsort(got.items, got.count, sizeof(Record), record_compare_seqs);
    size_t count = 0;
    for (size_t i = 0; i < model->count && (query.limit == 0 || count < query.limit); i++) {
        if (answers(&model->records[i], query)) {
            assert_true(count < got.count);
            assert_same(got.items[count++], &model->records[i]);
        }
    }
    assert_int_equal(got.count, count);
}

static void
compare(Ledger *ledger, const Model *model, GRand *dice)
{
    RecordQuery query = { g_rand_int_range(dice, BY_SEQ, BY_WAIT + 1), some_status(dice),
                          text_of(keys[g_rand_int_range(dice, 0, KEYS)]),
                          g_rand_int_range(dice, 0, (int)model->count / 2 + 1) };
    query.limit = query.by == BY_ID_PREFIX ? 0 : g_rand_int_range(dice, 0, 4);
    if (g_rand_boolean(dice))
        compare_query(ledger, model,
                      (RecordQuery){ BY_STATUS, RECORD_GATHERED, query.text, .limit = 2 });
    compare_query(ledger, model, query);
    compare_query(ledger, model, (RecordQuery){ BY_GROUP, .text = query.text });

    const char *next_wait = NULL;
    int64_t with_status = 0;
    for (const Record *record = model->records; record < model->records + model->count; record++) {
        const char *wait = record->state.waits_for.data;
        if (g_strcmp0(wait, query.text.data) > 0 && (!next_wait || strcmp(wait, next_wait) < 0))
            next_wait = wait;
        with_status += record->state.status == query.status;
    }
    assert_text(ledger_next_wait(ledger, arena, query.text), next_wait);
    assert_int_equal(ledger_tally(ledger)->by_status[query.status], with_status);
    if (model->count > 0) {
        const Record *wanted = &model->records[g_rand_int_range(dice, 0, (int)model->count)];
        assert_same(found(ledger, wanted->id.data), wanted);
    }
}

static void
every_query_agrees_with_a_model(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(6);
    Model model = { 0 };
    Ledger *run = begun(store, LEDGER_RUN);
    assert_true(ledger_commit(run, NULL));
    g_autoptr(Ledger) reader = ledger_open(elsewhere, TENANT, flow, LEDGER_READ, NULL);
    g_autoptr(Ledger) editor = ledger_open(elsewhere, TENANT, flow, LEDGER_EDIT, NULL);

    for (int turn = 0; turn < 120; turn++) {
        Model committed = model;
        Ledger *writer = g_rand_int_range(dice, 0, 8) == 0 ? editor : run;
        ledger_begin(writer);
        for (int changes = g_rand_int_range(dice, 0, 8); changes > 0; changes--)
            change_something(writer, &model, dice);
        compare(writer, &model, dice);
        if (writer == run && g_rand_int_range(dice, 0, 12) == 0) {
            ledger_close(run);
            run = ledger_open(store, TENANT, flow, LEDGER_RUN, NULL);
            model = committed;
        } else {
            assert_true(ledger_commit(writer, NULL));
        }
        ledger_begin(reader);
        compare(reader, &model, dice);
        assert_true(ledger_commit(reader, NULL));
    }
    ledger_close(run);
}

static int
remove_path(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
            struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int
main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        TEST(documents_have_versions_and_refuse_a_stale_writer),
        TEST(documents_are_listed_in_order_of_key),
        TEST(a_lease_excludes_others_until_it_is_released),
        TEST(a_transaction_counts_whole_or_not_at_all),
        TEST(a_run_is_told_of_an_edit_and_sees_pushes),
        TEST(no_value_changes),
        TEST(pruning_keeps_answers_and_what_is_unsettled),
        TEST(an_erased_flow_starts_anew_and_its_sibling_stays),
        TEST(every_query_agrees_with_a_model),
    };
    g_autofree char *folder = count > 1 ? NULL : g_dir_make_tmp("tenon-XXXXXX", NULL);
    location = folder ? folder : arguments[1];
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return failures || (folder && nftw(folder, remove_path, 8, FTW_DEPTH | FTW_PHYS) != 0);
}
