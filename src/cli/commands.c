#include "cli/words.h"

const Command *const command_tables[] = {
    definition_commands, flow_commands, sync_commands, secret_commands, NULL,
};
