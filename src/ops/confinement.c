#include "ops/confinement.h"

const char *
tenant_files(const Ops *ops, Arena *arena, const char *tenant)
{
    return arena_printf(arena, "%s/files/%s", store_folder(ops->store),
                        tenant ? tenant : DEFAULT_TENANT);
}
