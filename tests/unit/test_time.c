#include "data/cron.h"
#include "data/datetime.h"
#include "expectation.h"

static void
times_are_read_as_people_write_them(void **state G_GNUC_UNUSED)
{
#define MORNING "2026-01-31T08:30:00-05:00"
#define MIDNIGHT "2026-01-31T00:00:00-05:00"
    static const char *const cases[][2] = {
        { "2026-01-31 08:30:00", MORNING },
        { " 2026/1/31  8:30 ", MORNING },
        { "2026.01.31 8:30 AM", MORNING },
        { "2026-01-31T13:30:00Z", MORNING },
        { "2026-01-31T21:30:00+08:00", MORNING },
        { "2026-01-31 21:30:00 +0800", MORNING },
        { "2026-01-31 13:30:00+00", MORNING },
        { "20260131083000", MORNING },
        { "202601310830", MORNING },
        { "20260131T083000", MORNING },
        { "2026年1月31日 8点30分", MORNING },
        { "2026年01月31日上午8:30", MORNING },
        { "Sat, 31 Jan 2026 13:30:00 GMT", MORNING },
        { "January 31, 2026 8:30am", MORNING },
        { "1769866200", MORNING },
        { "1769866200000", MORNING },
        { "1769866200000000", MORNING },
        { "/Date(1769866200000+0800)/", MORNING },
        { "2026-01-31", MIDNIGHT },
        { "20260131", MIDNIGHT },
        { "31/01/2026", MIDNIGHT },
        { "1/31/2026 12:00 AM", MIDNIGHT },
        { "31-Jan-2026", MIDNIGHT },
        { "2026-01-30 24:00", MIDNIGHT },
        { "2026/1/31 下午 12:05", "2026-01-31T12:05:00-05:00" },
        { "2026-01-31 08:30:00.1234567", "2026-01-31T08:30:00.123456-05:00" },
        { "1769866200.5", "2026-01-31T08:30:00.500000-05:00" },
        { "02/02/2026", "2026-02-02T00:00:00-05:00" },
        { "2026-03-08 02:30", "2026-03-08T03:30:00-04:00" },
        { "2026-11-01 01:30", "2026-11-01T01:30:00-04:00" },
        { "01/02/2026",
          "! the day or the month could come first (write the year first, or say which, as in | parse_date" },
        { "2026-02-30", "! not a date" },
        { "2026-13-01", "! not a date" },
        { "2026-01-31 25:00", "! not a date" },
        { "0000-00-00 00:00:00", "! not a date" },
        { "31/01/26", "! not a date" },
        { "45000", "! not a date" },
        { "2026-01-31 08:30 CST", "! not a date" },
        { "2026-01-311", "! not a date" },
        { "", "! not a date" },
    };
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GTimeZone) zone = datetime_zone("America/New_York", NULL);
    int wrong = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        Micros time = 0;
        bool is_read = datetime_parse(text_of(cases[i][0]), zone, &time, &error);
        wrong +=
            mismatches(cases[i][0],
                       is_read ? datetime_iso(arena, time, zone).data : failure_text(arena, error),
                       cases[i][1]);
    }
    assert_int_equal(wrong, 0);
}

static const char *
next_three(Arena *arena, const char *schedule, const char *after)
{
    g_autoptr(GTimeZone) zone = datetime_zone("America/New_York", NULL);
    GError *error = NULL;
    Cron cron;
    if (!cron_parse(schedule, &cron, &error))
        return failure_text(arena, error);
    Micros time = 0;
    assert_true(datetime_parse(text_of(after), zone, &time, NULL));
    const char *runs = "";
    for (int i = 0; i < 3; i++) {
        time = cron_next(&cron, time, zone);
        runs = arena_printf(arena, "%s%s%s", runs, i ? ", " : "",
                            datetime_format(arena, time, zone, "%m-%d %H:%M %Z").data);
    }
    return runs;
}

static void
schedules_hold_across_clock_changes(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        { "*/20 * * * *", "2026-01-31 23:20", "01-31 23:40 EST, 02-01 00:00 EST, 02-01 00:20 EST" },
        { "0 9-17/8 * * MON-fri", "2026-01-30 09:00:01",
          "01-30 17:00 EST, 02-02 09:00 EST, 02-02 17:00 EST" },
        { "0 0 13 * 7", "2026-01-10", "01-11 00:00 EST, 01-13 00:00 EST, 01-18 00:00 EST" },
        { "0 0 31 * *", "2026-01-31", "03-31 00:00 EDT, 05-31 00:00 EDT, 07-31 00:00 EDT" },
        { "@monthly", "2026-11-15", "12-01 00:00 EST, 01-01 00:00 EST, 02-01 00:00 EST" },
        { "30 2 * * *", "2026-03-07", "03-07 02:30 EST, 03-08 03:00 EDT, 03-09 02:30 EDT" },
        { "0,30 2,3 * * *", "2026-03-08", "03-08 03:00 EDT, 03-08 03:30 EDT, 03-09 02:00 EDT" },
        { "30 * * * *", "2026-03-08 01:00", "03-08 01:30 EST, 03-08 03:30 EDT, 03-08 04:30 EDT" },
        { "30 1 * * *", "2026-11-01", "11-01 01:30 EDT, 11-02 01:30 EST, 11-03 01:30 EST" },
        { "*/30 * * * *", "2026-11-01 01:00", "11-01 01:30 EDT, 11-01 01:00 EST, 11-01 01:30 EST" },
        { "0 * * * *", "2026-11-01 00:00", "11-01 01:00 EDT, 11-01 01:00 EST, 11-01 02:00 EST" },
        { "0 0 30 2 *", "", "! never comes" },
        { "0 0 * * * *", "", "! five fields" },
        { "", "", "! five fields" },
        { "60 * * * *", "", "! \"60\" is no minute" },
        { "*/0 * * * *", "", "! is no minute" },
        { "0 5-1 * * *", "", "! is no hour" },
    };
    g_autoptr(Arena) arena = arena_new();
    int wrong = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        wrong += mismatches(cases[i][0], next_three(arena, cases[i][0], cases[i][1]), cases[i][2]);
    assert_int_equal(wrong, 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_as_people_write_them),
        cmocka_unit_test(schedules_hold_across_clock_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
