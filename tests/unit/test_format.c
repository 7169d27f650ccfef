#include "data/charset.h"
#include "data/format.h"
#include "expectation.h"

typedef const char *const Case[2];

static const char *
read_in_pages(Arena *arena, Text bytes, Reading reading)
{
    GError *error = NULL;
    g_autoptr(FormatReader) reader =
        format_reader_new(input_of_bytes(bytes, reading.encoding), &reading, &error);
    Builder all = { arena };
    for (Value page; reader && !format_reader_is_ended(reader)
                     && format_reader_page(reader, arena, 2, SIZE_MAX, &page, &error);) {
        for (size_t i = 0; i < page.size; i++)
            builder_add(&all, page.items[i]);
    }
    return error ? failure_text(arena, error)
                 : g_strdelimit((char *)json_text(arena, builder_list(&all)).data, "\"", '\'');
}

static void
check_cases(Reading reading, Case *cases, size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    int wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += mismatches(cases[i][0], read_in_pages(arena, text_of(cases[i][0]), reading),
                            cases[i][1]);
    assert_int_equal(wrong, 0);
}

static void
csv_as_people_save_it_reads_like_a_clean_file(void **state G_GNUC_UNUSED)
{
#define CLEAN "[{'id':'007','name':'a b'},{'id':'8','name':''}]"
    static Case cases[] = {
        { "id,name\n007,a b\n8,\n", CLEAN },
        { "\xEF\xBB\xBFid,name\r\n007,a b\r\n8,", CLEAN },
        { "id,name\r007,a b\r8,\r", CLEAN },
        { "id;name\n007;a b\n8;\n", CLEAN },
        { "id\tname\n007\ta b\n8\t\n", CLEAN },
        { "sep=|\nid|name\n007|a b\n8|\n", CLEAN },
        { "\"id\";\"name\"\n\"007\";\"a b\"\n\"8\";\"\"\n", CLEAN },
        { "id, name\n007, \"a b\"\n8, \n", CLEAN },
        { "\n\nid,name\n\n007,a b\n,\n  \n8,\n,,,\n", CLEAN },
        { "Stock list\nid,name\n007,a b\n8,\n", CLEAN },
        { "库存表,,\n,,\nid,name,\n007,a b,\n8,,\n", CLEAN },
        { "Stock, all shops\n\nid;name\n007;a b\n8;\n", CLEAN },
        { ",id,name\n,007,a b\n,8,\n", CLEAN },
        { " id ,name \n007,a b\nid,name\n8,\n", CLEAN },
        { "", "[]" },
        { "id,name\n", "[]" },
        { "Stock\n\nid,name\n", "[]" },
        { "id\n1\n2\n", "[{'id':'1'},{'id':'2'}]" },
        { "a;b\n1;2,5\n2;3,5\n", "[{'a':'1','b':'2,5'},{'a':'2','b':'3,5'}]" },
        { "a,b\n x ,5\" pipe\n", "[{'a':' x ','b':'5\\' pipe'}]" },
        { "a,b\n\"x,\r\n\"\"y\"\"\",2\n", "[{'a':'x,\\r\\n\\'y\\'','b':'2'}]" },
        { "Shop:,North,\na,b,c\n1,2,3\n", "[{'a':'1','b':'2','c':'3'}]" },
    };
    check_cases((Reading){ FORMAT_CSV }, cases, G_N_ELEMENTS(cases));
    check_cases((Reading){ FORMAT_CSV, .table = { ';', 2 } },
                &(Case){ "\"a\" b\n2025;2026\n1;2\n", "[{'2025':'1','2026':'2'}]" }, 1);
}

static void
csv_that_is_unclear_names_its_line(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "a,b,a\n1,2,3\n", "! line 1: the header names \"a\" twice" },
        { "a,,c\n1,2,3\n", "! line 2: column 2 has a value, but no name" },
        { ",value\n0,5\n1,6\n", "! line 2: column 1 has a value, but no name" },
        { "a,b\n\"x\ny\",2\n\n3\n4,5\n",
          "! line 5: the row has 1 cell, but the header on line 1 has 2" },
        { "a,b\r1,2\r1,2,3\r4,5\r", "! line 3: the row has 3 cells" },
        { "a,b\nx,y,z\nu,v,w\n", "! line 2: the row has 3 cells" },
        { "a,b\n1,\"x\n2,y\n", "! line 2: a quoted cell is not closed" },
        { "a,b\n1,\"x\"y\n2,\"z\"\n", "! line 2: a quoted cell" },
        { "a,b;c\n1,2;3\n", "! could be separated by \",\" or by \";\"" },
        { "a,b\n1,2\n3,\xC9\xCF\xBA\xA3\n",
          "! line 3: the bytes are not UTF-8 text: check \"encoding\"" },
    };
    check_cases((Reading){ FORMAT_CSV }, cases, G_N_ELEMENTS(cases));
}

static void
json_is_read_an_item_at_a_time(void **state G_GNUC_UNUSED)
{
    static Case lists[] = {
        { " [ ] ", "[]" },
        { "\xEF\xBB\xBF[1.50, \"],\\\"\\\\\", {\"a\": [1, {}]} ]\n",
          "[1.50,'],\\'\\\\',{'a':[1,{}]}]" },
        { "{\"a\": 1}", "[{'a':1}]" },
        { "[1,\n2", "! line 2: not valid JSON: the list is not closed" },
        { "[1,", "! not closed" },
        { "[", "! not closed" },
        { "[\"a\\", "! not valid JSON" },
        { "[1}", "! not closed" },
        { "[1,]", "! a comma has no value" },
        { "[1,\n{\"a\" 1}]", "! starts on line 2" },
        { "[1 2]", "! not valid JSON" },
        { "[1]\n[2]", "! line 2: not valid JSON: text follows" },
        { "{}\n{}\n", "! format: jsonl" },
        { "", "! not valid JSON" },
    };
    static Case lines[] = {
        { "{\"a\":1}\r\n\r\n  \n[2]\n3", "[{'a':1},[2],3]" },
        { "", "[]" },
        { "1\n\n{\"a\":\n2}\n", "! starts on line 3" },
    };
    check_cases((Reading){ FORMAT_JSON }, lists, G_N_ELEMENTS(lists));
    check_cases((Reading){ FORMAT_JSONL }, lines, G_N_ELEMENTS(lines));
}

static void
limits_refuse_what_is_too_large(void **state G_GNUC_UNUSED)
{
    check_cases((Reading){ FORMAT_CSV, .most_record = 8 },
                &(Case){ "a,b\n1,234567890\n", "! line 2: a record is larger than the limit of 8" },
                1);
    check_cases((Reading){ FORMAT_JSONL, .most_record = 4 },
                &(Case){ "1\n[1,2,3]\n", "! line 2: a record is larger" }, 1);
    check_cases((Reading){ FORMAT_JSON, .most_whole = 4 }, &(Case){ "{\"a\":1}", "! limits.reply" },
                1);
}

/* An odd length of row moves every character, quote and line break across the end of a chunk. */
static void
nothing_is_lost_between_chunks(void **state G_GNUC_UNUSED)
{
    static const struct {
        Format format;
        const char *head, *row, *tail;
    } files[] = {
        { FORMAT_CSV, "a\r\n", "\"上\"\"海\\\"\r\n", "\"上\"\"海\\\"" },
        { FORMAT_JSONL, "", "{\"a\":\"上\\\"海\\\\\"}\n", "{\"a\":\"上\\\"海\\\\\"}" },
        { FORMAT_JSON, "[", "{\"a\":\"上\\\"海\\\\\"},", "{\"a\":\"上\\\"海\\\\\"}]" },
    };
    static const char *const encodings[] = { "utf-8", "gbk", "utf-16" };
    for (size_t i = 0; i < G_N_ELEMENTS(files) * G_N_ELEMENTS(encodings); i++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GString) text = g_string_new(files[i / 3].head);
        g_autoptr(GString) wanted = g_string_new("[");
        for (int row = 40000; row-- > 0;) {
            g_string_append(text, row ? files[i / 3].row : files[i / 3].tail);
            g_string_append(wanted, "{'a':'上\\'海\\\\'}");
            g_string_append_c(wanted, row ? ',' : ']');
        }
        Text bytes;
        Reading reading = { files[i / 3].format, encodings[i % 3] };
        assert_true(charset_encode(arena, text_of_buffer(text), reading.encoding, &bytes));
        assert_true(g_str_equal(read_in_pages(arena, bytes, reading), wanted->str));
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_as_people_save_it_reads_like_a_clean_file),
        cmocka_unit_test(csv_that_is_unclear_names_its_line),
        cmocka_unit_test(json_is_read_an_item_at_a_time),
        cmocka_unit_test(limits_refuse_what_is_too_large),
        cmocka_unit_test(nothing_is_lost_between_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
