#include "connectors/file/file.h"

#include "connectors/file/place.h"

const Connector file_connector = {
    .name = "file",
    .help = "A file of JSON, JSON Lines or CSV.",
    .source = &file_source,
    .target = &file_target,
};
