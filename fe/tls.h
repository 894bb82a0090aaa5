/* TLS 1.2 or later, with each side's certificate checked against the site's CA. */
#pragma once

#include "base/error.h"

#include <openssl/ssl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

enum tls_role {
    TLS_CLIENT,
    TLS_SERVER,
};

/* Paths of PEM files. The key has no passphrase. */
struct tls_files {
    const char *certificate, *private_key, *ca_certificate;
    const char *crl; /* may be NULL */
};

/* An error names the file, and never quotes it. Host names are not checked: that is the caller's choice. */
SSL_CTX *tls_context_new(enum tls_role role, const struct tls_files *files, GError **error);

/* Why a connection failed, given OpenSSL's error code, which may be 0. The text is static. */
const char *tls_failure(const SSL *connection, unsigned long code);

/* The subject of the peer's certificate as RFC 2253 writes it, in ASCII. The caller frees it. */
char *tls_peer_subject(const SSL *connection);

/* Whether a server with that context would accept the client of an established connection. */
bool tls_trusts_client(const SSL_CTX *context, const SSL *connection);
