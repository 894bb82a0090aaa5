#include "fe/paquery/tls_parameters.h"

#include "config/file.h"
#include "config/xml.h"

#define MAX_CHAIN_DEPTH 100

enum parameter {
    ENABLED,
    DIRECTORY,
    CERTIFICATE,
    PRIVATE_KEY,
    CA_CERTIFICATE,
    CHAIN_DEPTH,
    DH_PARAMETERS, /* only a server uses any */
    CRL_ENABLED,
    CRL,
    PARAMETER_COUNT
};

static const char *const names[PARAMETER_COUNT] = {
    "SslSecurityEnabled",         "SslSecurityDir",
    "SslSecurityFFCertificate",   "SslSecurityFFPrivateKey",
    "SslSecurityFFCaCertificate", "SslSecurityFFCertChainDepth",
    "SslSecurityFFDHParameters",  "SslSecurityFFCaCRLEnabled",
    "SslSecurityFFCaCRL"};

struct parameters {
    const char *path;
    xmlNode *root;
    xmlNode *of[PARAMETER_COUNT];
};

/* A misspelt name is refused, because it could leave a check turned off. */
static bool collect(struct parameters *parameters, GError **error)
{
    if (g_ascii_strcasecmp(xml_name(parameters->root), "SslSecurityParameters") != 0)
        return fail_at(parameters->root, error, "the first element must be <SslSecurityParameters>");
    FOR_EACH_ELEMENT (element, parameters->root) {
        size_t i = 0;

        while (i < PARAMETER_COUNT && g_ascii_strcasecmp(xml_name(element), names[i]) != 0)
            i++;
        if (i == PARAMETER_COUNT || parameters->of[i] != NULL)
            return fail_at(element, error, "<%s> is %s", xml_name(element),
                           i == PARAMETER_COUNT ? "not a TLS parameter" : "given twice");
        parameters->of[i] = element;
    }
    return true;
}

static bool require(const struct parameters *parameters, enum parameter which, GError **error)
{
    return *xml_text(parameters->of[which]) != '\0' ||
           fail_at(parameters->root, error, "<%s> is missing or empty", names[which]);
}

/* Keeps the number as it is if the element is not there. */
static bool read_number(const struct parameters *parameters, enum parameter which, unsigned max,
                        guint64 *number, GError **error)
{
    const xmlNode *element = parameters->of[which];

    return element == NULL || g_ascii_string_to_unsigned(xml_text(element), 10, 0, max, number, NULL) ||
           fail_at(element, error, "<%s> must be a number from 0 to %u", names[which], max);
}

/* A relative directory counts from the working one, as it does for opapaquery. */
static char *file_path(const struct parameters *parameters, enum parameter which)
{
    return g_build_filename(xml_text(parameters->of[DIRECTORY]), xml_text(parameters->of[which]), NULL);
}

static bool make_context(const struct parameters *parameters, SSL_CTX **context, GError **error)
{
    guint64 depth = MAX_CHAIN_DEPTH;
    guint64 use_crl = 0;

    if (!require(parameters, CERTIFICATE, error) || !require(parameters, PRIVATE_KEY, error) ||
        !require(parameters, CA_CERTIFICATE, error) ||
        !read_number(parameters, CHAIN_DEPTH, MAX_CHAIN_DEPTH, &depth, error) ||
        !read_number(parameters, CRL_ENABLED, 1, &use_crl, error) ||
        (use_crl != 0 && !require(parameters, CRL, error)))
        return false;
    g_autofree char *certificate = file_path(parameters, CERTIFICATE);
    g_autofree char *key = file_path(parameters, PRIVATE_KEY);
    g_autofree char *ca = file_path(parameters, CA_CERTIFICATE);
    g_autofree char *crl = use_crl != 0 ? file_path(parameters, CRL) : NULL;

    *context = tls_context_new(TLS_CLIENT, &(struct tls_files){certificate, key, ca, crl}, error);
    if (*context == NULL) {
        g_prefix_error(error, "%s: ", parameters->path);
        return false;
    }
    SSL_CTX_set_verify_depth(*context, (int)depth);
    return true;
}

bool tls_parameters_read(const char *path, SSL_CTX **context, GError **error)
{
    g_autofree char *text = file_read_text(path, 1, error);
    g_autoptr(xmlDoc) document = text != NULL ? xml_parse(text, path, error) : NULL;
    guint64 enabled = 0;

    *context = NULL;
    if (document == NULL)
        return false;
    struct parameters parameters = {.path = path, .root = xmlDocGetRootElement(document)};

    return collect(&parameters, error) && require(&parameters, ENABLED, error) &&
           read_number(&parameters, ENABLED, 1, &enabled, error) &&
           (enabled == 0 || make_context(&parameters, context, error));
}
