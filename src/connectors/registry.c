#include "connectors/registry.h"

#include "connectors/http/http.h"

const Connector *const connectors[] = {
    &http_connector,
    NULL,
};
