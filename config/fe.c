/* <Fe>: where the PA listens on TCP, and who may clear through it. Its timeouts are in settings.c. */
#include "base/address.h"
#include "config/file.h"
#include "config/sections.h"

#include <netdb.h>

#define USUAL_PORT 3245

/* The schema has made sure of the form: HOST or [HOST], and then perhaps :PORT. */
static bool parse_listen(struct fe_settings *fe, const xmlNode *element, GError **error)
{
    const char *text = xml_text(element);
    const bool bracketed = *text == '[';
    g_autofree char *host = g_strndup(text + bracketed, strcspn(text + bracketed, bracketed ? "]" : ":"));
    const char *colon = strchr(text + bracketed + strlen(host), ':');
    const guint64 port = colon != NULL ? g_ascii_strtoull(colon + 1, NULL, 10) : USUAL_PORT;
    const struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    g_autofree char *service = g_strdup_printf("%u", (unsigned)port);
    struct addrinfo *found = NULL;

    if (port < 1 || port > UINT16_MAX)
        return fail_at(element, error, "the port in <Listen> must be from 1 to 65535");
    /* getaddrinfo() would take a bare port for an address, and "0" for all of them. */
    if (host[strspn(host, "0123456789")] == '\0' ||
        getaddrinfo(g_ascii_strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host, service, &numeric,
                    &found) != 0)
        return fail_at(element, error, "<Listen> takes a numeric address or localhost, not \"%s\"", host);
    memcpy(&fe->address, found->ai_addr, found->ai_addrlen);
    fe->address_length = found->ai_addrlen;
    fe->listen = g_strdup_printf(bracketed ? "[%s]:%s" : "%s:%s", host, service);
    freeaddrinfo(found);
    return true;
}

static char *path_in(const struct config *config, xmlNode *section, const char *name)
{
    const xmlNode *element = xml_child(section, name);

    return element != NULL ? file_beside(config->path, xml_text(element)) : NULL;
}

static bool check_tls(const struct fe_settings *fe, xmlNode *section, GError **error)
{
    static const char *const needed[] = {"Listen", "Certificate", "PrivateKey", "CaCertificate"};

    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
        if (xml_child(section, needed[i]) == NULL)
            return fail_at(section, error, "<Fe> needs <%s> for TLS%s", needed[i],
                           fe->administrators->len > 0 ? ", without which there is no <Administrator>" : "");
    return true;
}

bool load_fe(struct config *config, xmlNode *root, GError **error)
{
    struct fe_settings *fe = &config->fe;
    xmlNode *section = xml_child(root, "Fe");
    const xmlNode *listen = xml_child(section, "Listen");

    if (section == NULL)
        return true;
    fe->line = xml_line(section);
    fe->certificate = path_in(config, section, "Certificate");
    fe->private_key = path_in(config, section, "PrivateKey");
    fe->ca_certificate = path_in(config, section, "CaCertificate");
    fe->crl = path_in(config, section, "Crl");
    FOR_EACH_ELEMENT (element, section)
        if (xml_is(element, "Administrator"))
            g_ptr_array_add(fe->administrators, g_strdup(xml_text(element)));
    if (listen != NULL && !parse_listen(fe, listen, error))
        return false;
    if (fe->certificate != NULL || fe->private_key != NULL || fe->ca_certificate != NULL || fe->crl != NULL ||
        fe->administrators->len > 0)
        return check_tls(fe, section, error);
    if (listen != NULL && !address_is_loopback(&fe->address))
        return fail_at(
            listen, error,
            "plain TCP is only for loopback: %s needs <Certificate>, <PrivateKey> and <CaCertificate>",
            fe->listen);
    return true;
}
