#include "flow/connector.h"

const Option delivery_rows[] = {
    { OPTION("batch", OPT_INTEGER, Delivery, batch), .min = 1, .max = 100000,
      .help = "The most records in one request. Left out, a request is one record." },
    { OPTION("concurrency", OPT_INTEGER, Delivery, concurrency), .min = 1, .max = 256,
      .fallback = "1", .help = "The most requests under way at once." },
    { OPTION("idempotent", OPT_BOOL, Delivery, idempotent), .fallback = "false",
      .help = "Whether sending a record twice does no harm." },
    { OPTION("on_change", OPT_CHOICE, Delivery, on_change), .fallback = "auto",
      .choices = (const char *const[]){ "auto", "hold", "send", "ignore", NULL },
      .help =
          "What to do when a delivered record changes. `auto` sends it to an idempotent target and otherwise holds it as CHANGED." },
    { 0 },
};

const OptionTable delivery_options = { delivery_rows, sizeof(Delivery) };
