/* The directory in which the processes of one fabric find each other. */
#pragma once

/* Opens the directory at `path`, or the default one if that is NULL or empty, and creates it if
 * it is missing. Returns its descriptor, or logs the cause and returns a negative errno. */
int fabric_dir_open(const char *path);
