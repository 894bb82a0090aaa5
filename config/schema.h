/* Checking a configuration against config/fabric.xsd. */
#pragma once

#include "config/xml.h"

/* Respells names and enumerated values in the schema's letter case, and then validates. */
bool schema_check(xmlDoc *document, GError **error);
