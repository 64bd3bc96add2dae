/* The environment variables that oneDNN reads. */
#pragma once

/* The value of ONEDNN_<name>, else of DNNL_<name>, else null. An empty value counts as unset. */
const char *onednn_setting(const char *name);
