"""HiSilicon's direct verbs, for softhca's hns device."""
