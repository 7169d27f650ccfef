#include "ops/kind.h"

#include "connectors/vendors/vendors.h"
#include "ops/alert/alert.h"
#include "ops/connection.h"
#include "ops/flow.h"
#include "ops/plugin.h"
#include "ops/sync.h"

static const Kind vendor_kind = { .type = { VENDOR_KIND, vendor_options } };

/* A file's definitions are started in this order. */
const Kind *const kinds[] = {
    &vendor_kind, &connection_kind, &settings_kind, &flow_kind, &sync_kind,
    &alert_kind,  &plugin_kind,     &template_kind, NULL,
};

const DefinitionType *const *
definition_types(void)
{
    /* A Kind starts with its type. */
    return (const DefinitionType *const *)kinds;
}
