/* A source that is pushed to. Its listener checks each push and stores it in the flow's ledger
 * before answering, and the flow's runs read from there. So a sender never waits for the target. */
#pragma once

#include "data/format.h"
#include "flow/connector.h"

extern const Connector webhook_connector;

#define USUAL_ADDRESS "127.0.0.1:7421"

typedef struct {
    const Expr *listen, *path, *key;
    const Expr *signature, *expected, *timestamp;
    Micros tolerance;
    int64_t max_body;
    Format format;
    const Expr *records, *reply;
} WebhookConfig;

void *webhook_listen(const void *config, const ConnectorContext *context, void (*wake)(void *user),
                     void *user, GError **error);
void webhook_stop_listening(void *listener);
