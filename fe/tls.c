#include "fe/tls.h"

#include "config/file.h"

#include <openssl/err.h>

#define PEM_LIMIT_MIB 4

typedef STACK_OF(X509_INFO) pem_items;
typedef bool load_fn(SSL_CTX *context, BIO *pem, GError **error);

static void free_items(pem_items *items)
{
    sk_X509_INFO_pop_free(items, X509_INFO_free);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pem_items, free_items)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free_all)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_STORE_CTX, X509_STORE_CTX_free)

/* Given as the passphrase, it keeps OpenSSL from asking on the terminal. */
static char no_passphrase[] = "";

static const char *reason_of(unsigned long code)
{
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? g_strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

    return code != 0 && reason != NULL ? reason : "the connection was closed";
}

/* The first is ours, and any others lead to the CA. */
static bool load_certificate(SSL_CTX *context, BIO *pem, GError **error)
{
    g_autoptr(pem_items) items = PEM_X509_INFO_read_bio(pem, NULL, NULL, no_passphrase);
    int count = 0;

    for (int i = 0; i < sk_X509_INFO_num(items); i++) {
        X509 *certificate = sk_X509_INFO_value(items, i)->x509;

        if (certificate != NULL && (count++ == 0 ? SSL_CTX_use_certificate(context, certificate)
                                                 : SSL_CTX_add1_chain_cert(context, certificate)) != 1)
            return fail(error, ERROR_INVALID, "unusable certificate: %s", reason_of(ERR_peek_last_error()));
    }
    return count > 0 || fail(error, ERROR_INVALID, "holds no certificate in PEM form");
}

static bool load_key(SSL_CTX *context, BIO *pem, GError **error)
{
    g_autoptr(EVP_PKEY) key = PEM_read_bio_PrivateKey(pem, NULL, NULL, no_passphrase);

    if (key == NULL)
        return fail(error, ERROR_INVALID, "holds no private key in PEM form without a passphrase");
    if (SSL_CTX_use_PrivateKey(context, key) != 1 || SSL_CTX_check_private_key(context) != 1)
        return fail(error, ERROR_INVALID, "is not the key of the certificate");
    return true;
}

static bool load_authorities(SSL_CTX *context, BIO *pem, GError **error)
{
    g_autoptr(pem_items) items = PEM_X509_INFO_read_bio(pem, NULL, NULL, no_passphrase);
    int count = 0;

    for (int i = 0; i < sk_X509_INFO_num(items); i++)
        count += X509_STORE_add_cert(SSL_CTX_get_cert_store(context), sk_X509_INFO_value(items, i)->x509);
    return count > 0 || fail(error, ERROR_INVALID, "holds no certificate in PEM form");
}

static bool load_revocations(SSL_CTX *context, BIO *pem, GError **error)
{
    g_autoptr(pem_items) items = PEM_X509_INFO_read_bio(pem, NULL, NULL, no_passphrase);
    X509_STORE *store = SSL_CTX_get_cert_store(context);
    int count = 0;

    for (int i = 0; i < sk_X509_INFO_num(items); i++)
        count += X509_STORE_add_crl(store, sk_X509_INFO_value(items, i)->crl);
    X509_STORE_set_flags(store, X509_V_FLAG_CRL_CHECK);
    return count > 0 || fail(error, ERROR_INVALID, "holds no revocation list in PEM form");
}

static bool load(SSL_CTX *context, const char *path, load_fn *take, GError **error)
{
    g_autofree char *text = file_read_secret(path, PEM_LIMIT_MIB, error);

    if (text == NULL)
        return false;
    g_autoptr(BIO) pem = BIO_new_mem_buf(text, -1);
    const bool loaded = take(context, pem, error);

    OPENSSL_cleanse(text, strlen(text));
    ERR_clear_error();
    if (!loaded)
        g_prefix_error(error, "%s: ", path);
    return loaded;
}

SSL_CTX *tls_context_new(enum tls_role role, const struct tls_files *files, GError **error)
{
    g_autoptr(SSL_CTX) context = SSL_CTX_new(role == TLS_SERVER ? TLS_server_method() : TLS_client_method());

    if (context == NULL) {
        fail(error, ERROR_SYSTEM, "cannot start OpenSSL: %s", reason_of(ERR_get_error()));
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    /* Without resumption every connection has its certificate checked. Frames show their own truncation. */
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    if (!load(context, files->certificate, load_certificate, error) ||
        !load(context, files->private_key, load_key, error) ||
        !load(context, files->ca_certificate, load_authorities, error) ||
        (files->crl != NULL && !load(context, files->crl, load_revocations, error)))
        return NULL;
    return g_steal_pointer(&context);
}

const char *tls_failure(const SSL *connection, unsigned long code)
{
    const long verdict = SSL_get_verify_result(connection);

    return verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) : reason_of(code);
}

char *tls_peer_subject(const SSL *connection)
{
    g_autoptr(BIO) text = BIO_new(BIO_s_mem());
    char *start = NULL;

    X509_NAME_print_ex(text, X509_get_subject_name(SSL_get0_peer_certificate(connection)), 0,
                       XN_FLAG_RFC2253);
    const long length = BIO_get_mem_data(text, &start);

    return length > 0 ? g_strndup(start, (size_t)length) : g_strdup("");
}

bool tls_trusts_client(const SSL_CTX *context, const SSL *connection)
{
    g_autoptr(X509_STORE_CTX) check = X509_STORE_CTX_new();

    return X509_STORE_CTX_init(check, SSL_CTX_get_cert_store(context), SSL_get0_peer_certificate(connection),
                               SSL_get_peer_cert_chain(connection)) == 1 &&
           X509_verify_cert(check) == 1;
}
