#include "connectors/registry.h"

const Connector *const connectors[] = {
    NULL,
};
