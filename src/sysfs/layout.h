/* The names in the sysfs tree that its readers need too. */
#pragma once

#define SYSFS_TREE_PREFIX "sysfs-"                 /* in the fabric directory; a digest follows */
#define SYSFS_DEVICE_CLASS "class/infiniband"      /* holds a link to each device */
#define SYSFS_VERBS_CLASS "class/infiniband_verbs" /* and one to its uverbs directory */
#define SYSFS_NODES "dev/infiniband"               /* holds links to SYSFS_NODE_TARGET */
#define SYSFS_NODE_TARGET "/dev/null"

#define SYSFS_DIGEST_DIGITS 16

#define VERBS_NAME_PREFIX "uverbs" /* the device's index follows */
