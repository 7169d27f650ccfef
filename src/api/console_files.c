#include "api/console_files.h"

#include <pthread.h>

#define EMBED(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n"                                                               \
            ".global " #symbol "\n" #symbol ": .incbin \"console/" file "\"\n"                     \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char symbol[]

EMBED(console_page, "index.html");
EMBED(console_script, "console.js");
EMBED(console_editor, "editor.js");
EMBED(console_styles, "console.css");
EMBED(console_icon, "icon.svg");

static ConsoleFile files[] = {
    { "/", "text/html; charset=utf-8", { console_page } },
    { "/console.js", "text/javascript; charset=utf-8", { console_script } },
    { "/editor.js", "text/javascript; charset=utf-8", { console_editor } },
    { "/console.css", "text/css; charset=utf-8", { console_styles } },
    { "/icon.svg", "image/svg+xml", { console_icon } },
};

static void
measure_files(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        files[i].body = text_of(files[i].body.data);
}

const ConsoleFile *
console_file(const char *path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_files);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (g_str_equal(files[i].path, path))
            return &files[i];
    }
    return NULL;
}
