/* Who is behind each of pmcd's client contexts, and what became of their last store. */
#pragma once

#include "pa/holdings.h"

struct callers;

struct callers *callers_new(void);
void callers_free(struct callers *callers);

/* What pmcd says about a client on its Unix socket. It says nothing about one over TCP. */
void callers_note(struct callers *callers, int context, int attribute, const char *value);
void callers_forget(struct callers *callers, int context);

/*
 * False for an anonymous caller: one without a uid, the pcp user, or a pmproxy, which acts for
 * anybody who can reach it over HTTP.
 */
bool callers_identify(struct callers *callers, int context, const struct config *config, struct owner *owner);

/* The same rule for a process on the PA's socket, as a struct local_rule has it. Safe for any thread. */
bool callers_identify_process(const void *callers, const struct ucred *process, const struct config *config,
                              struct owner *owner);

/* Kept for each uid; anonymous callers share one. */
const char *callers_last_error(struct callers *callers, int context);
void callers_set_last_error(struct callers *callers, int context, const char *message);
