/* The commands: the operations, and `serve`, which is above them. */

#include "api/server.h"
#include "cli/reference.h"
#include "cli/words.h"

static bool
serve(const Call *call, GError **error)
{
    const char *address = call_text(call, "listen");
    ServeOptions options = { address ? address : "127.0.0.1:7420",
                             call_text(call, "tls-certificate"), call_text(call, "tls-key") };
    if (call_switch(call, "json"))
        log_as_json();
    if (call->ops->tenant)
        return fail(error, ERROR_INVALID,
                    "serve runs every tenant's definitions, so it takes no --tenant");
    call->ops->progress = NULL;
    return server_run(call->ops, &options, error);
}

static const Operation own_commands[] = {
    { "serve", NULL, 0,
      "Run all that is applied, with the API and the console. --json logs in JSON.",
      PARAMETERS({ "listen", "ADDR", "The address and port. Default: 127.0.0.1:7420." },
                 { "tls-certificate", "FILE", "Speak HTTPS, with this chain in PEM." },
                 { "tls-key", "FILE", "Its private key." }),
      serve },
    { "man", NULL, 0, "Print the man page.", NULL, print_man_page, CHANGES_NOTHING },
    { "completion", NULL, 0, "Print the script that completes commands in bash.", NULL,
      print_completion, CHANGES_NOTHING },
    { 0 },
};

const Operation *const *
command_tables(void)
{
    static GPtrArray *tables;
    if (!tables) {
        tables = g_ptr_array_new_null_terminated(1, NULL, true);
        g_ptr_array_add(tables, (Operation *)own_commands);
        for (const Operation *const *table = operation_tables; *table; table++)
            g_ptr_array_add(tables, (Operation *)*table);
    }
    return (const Operation *const *)tables->pdata;
}
