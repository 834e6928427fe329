/* The environment variables by which `softhca run` configures the libraries. */
#pragma once

#include <limits.h>

#define SETTING_DEVICES "SOFTHCA_DEVICES"   /* model names, separated by commas */
#define SETTING_FABRIC "SOFTHCA_FABRIC"     /* the fabric directory */
#define SETTING_SHORTCUT "SOFTHCA_SHORTCUT" /* "on" or "off" */
#define SETTING_NET "SOFTHCA_NET"           /* a network interface */
#define SETTING_FAULT "SOFTHCA_FAULT"       /* as for faults_parse() */
#define SETTING_SEED "SOFTHCA_SEED"         /* a number */
#define SETTING_PCAP "SOFTHCA_PCAP"         /* a file */
#define SETTING_QUIET "SOFTHCA_QUIET"       /* a switch */

#define SETTING_TRACE "SOFTHCA_TRACE"           /* a switch */
#define SETTING_TRACE_FILE "SOFTHCA_TRACE_FILE" /* in place of stderr */
#define TRACE_FILE_FLAGS (O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY)
#define TRACE_FILE_MODE 0600 /* it holds the keys to the programs' memory */

#define SETTING_CHECK "SOFTHCA_CHECK" /* a switch */
#define SETTING_LEAKS "SOFTHCA_LEAKS" /* "own", "all" or "none" */
/* A file, to which --check adds a line for each finding. Tabs separate its fields: the fault, the
 * process, and the frames of the call site, each as MODULE+0xADDRESS. */
#define SETTING_CHECK_LOG "SOFTHCA_CHECK_LOG"
#define STATUS_OF_FAILED_CHECK 66

/* The sysfs tree, for the shim. rdma-core and libfabric know it by this name. */
#define SETTING_SYSFS "SYSFS_PATH"

/* An empty variable counts as unset. */
const char *setting(const char *name, const char *otherwise);
/* Copies one that names a file, or "" if it is unset. Logs the cause if it is too long. */
bool setting_copy_path(const char *name, char path[PATH_MAX]);
/* A switch is on unless it is unset, or says "0", "off", "no" or "false". */
bool setting_is_on(const char *name);
