#include "api/server.h"

#include "base/log_sink.h"
#include "data/datetime.h"
#include "data/json.h"

#include <stdio.h>

static void
write_json(LogSink *sink G_GNUC_UNUSED, LogLevel level, const char *message, const char *hint)
{
    g_autoptr(Arena) arena = arena_new();
    Text time = datetime_format(arena, clock_wall(), NULL, "%Y-%m-%dT%H:%M:%S.%fZ");
    Value line = value_object_of(arena, MEMBER("time", value_text(time)),
                                 MEMBER("level", value_string(log_level_names[level])),
                                 MEMBER("message", value_string(message)),
                                 MEMBER("hint", hint ? value_string(hint) : VALUE_NONE));
    (void)fprintf(stderr, "%s\n", json_text(arena, line).data);
}

void
log_as_json(void)
{
    static LogSink sink = { write_json };
    log_set_sink(&sink);
}
