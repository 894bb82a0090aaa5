/* Intel's file of TLS parameters, as in /etc/opa/opamgt_tls.xml. */
#pragma once

#include "fe/tls.h"

/* Leaves the context NULL if the file turns TLS off. */
bool tls_parameters_read(const char *path, SSL_CTX **context, GError **error);
