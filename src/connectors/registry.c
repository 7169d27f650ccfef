#include "connectors/registry.h"

#include "connectors/file/file.h"
#include "connectors/http/http.h"
#include "connectors/mysql/mysql.h"
#include "connectors/postgres/postgres.h"
#include "connectors/webhook/webhook.h"

const Connector *const connectors[] = {
    &file_connector,     &http_connector,    &mysql_connector,
    &postgres_connector, &webhook_connector, NULL,
};
