/* Words an alert's news as one message. */
#pragma once

#include "defs/definition.h"

/* { id, alert, tenant, at, title, text, problems, more }. `text` fits the smallest of the bots, and
 * holds nothing that a chat would take for a mention or markup. With no problems it is a test. */
Value digest_message(Arena *arena, const Definition *alert, Value problems, Micros now);

/* The message's text in full and with its characters as they are, for mail. */
Text digest_plain_text(Arena *arena, Value message);

/* Such as "flow orders (tenant acme)". */
const char *digest_subject(Arena *arena, Value problem);
