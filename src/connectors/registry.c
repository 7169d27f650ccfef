#include "connectors/registry.h"

#include "connectors/file/file.h"
#include "connectors/http/http.h"

const Connector *const connectors[] = {
    &file_connector,
    &http_connector,
    NULL,
};
