/* Each fills in its part of a configuration from a validated <Fabric>. */
#pragma once

#include "config/config.h"
#include "config/xml.h"

bool load_settings(struct config *config, xmlNode *root, GError **error);
bool load_groups(struct config *config, xmlNode *root, GError **error);
bool load_node_names(struct config *config, xmlNode *root, GError **error);
bool load_administrators(struct config *config, xmlNode *root, GError **error);
bool load_fe(struct config *config, xmlNode *root, GError **error);
bool load_keys(struct config *config, xmlNode *root, GError **error);
bool load_virtual_fabrics(struct config *config, xmlNode *root, GError **error);
bool load_manager(struct config *config, xmlNode *root, GError **error);

/* A 64-bit hex number that no error may quote. It leaves `number` alone if `element` is NULL. */
bool load_hex_secret(const xmlNode *element, uint64_t *number, GError **error);
