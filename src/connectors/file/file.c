#include "connectors/file/file.h"

#include "connectors/file/place.h"

const Connector file_connector = {
    .name = "file",
    .help = "Files of JSON, JSON Lines, CSV, XML or xlsx.",
    .source = &file_source,
    .target = &file_target,
};
