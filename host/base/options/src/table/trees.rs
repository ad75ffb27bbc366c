use std::time::Duration;

use proxyhost_types::{Map, Value, list, map};

use crate::forms;

crate::declare::options! {
    "Files, pillar and templates";

    /// With `local` there is no master, and files and pillar come from the roots below.
    FILE_CLIENT "file_client": String = "remote", shown, one of ["remote", "local"];
    /// Keep the master despite `file_client: local`.
    USE_MASTER_WHEN_LOCAL "use_master_when_local": bool = false;
    /// With no master, the folders of each environment's files.
    FILE_ROOTS "file_roots": Map = map! { "base" => list!["/srv/salt"] }, shown;
    /// With no master, the folders of each environment's pillar.
    PILLAR_ROOTS "pillar_roots": Map = map! { "base" => list!["/srv/pillar"] }, shown;
    /// The environment of files and states.
    SALTENV "saltenv": Option<String>, shown;
    /// The older name of `saltenv`.
    ENVIRONMENT "environment": Option<String>;
    /// Refuse a state run in any other environment.
    LOCK_SALTENV "lock_saltenv": bool = false;
    /// The environment of pillar.
    PILLARENV "pillarenv": Option<String>, shown;
    /// Take that from `saltenv`.
    PILLARENV_FROM_SALTENV "pillarenv_from_saltenv": bool = false, shown;
    /// The order in which environments are merged.
    ENV_ORDER "env_order": Vec<String>;
    /// The digest of files and fingerprints.
    HASH_TYPE "hash_type": String = "sha256", shown, one of ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"];
    /// Keep each pillar, secrets included, in an owner-only file under `cachedir`. Devices then start, and answer
    /// `proxyhost call` and their schedules, before the master does.
    MINION_PILLAR_CACHE "minion_pillar_cache": bool = false, shown;
    /// Make `pillar.get` fail for a missing key that has no default.
    PILLAR_RAISE_ON_MISSING "pillar_raise_on_missing": bool = false, shown;
    /// With no master, how pillar files are merged. `aggregate` needs a master.
    PILLAR_SOURCE_MERGING_STRATEGY "pillar_source_merging_strategy": String = "smart",
        one of ["smart", "recurse", "overwrite", "list", "none", "aggregate"];
    /// Join lists when pillar is merged.
    PILLAR_MERGE_LISTS "pillar_merge_lists": bool = false;
    /// With no master, let an included pillar file win over the one that includes it.
    PILLAR_INCLUDES_OVERRIDE_SLS "pillar_includes_override_sls": bool = false;
    /// With no master, keep the details of a pillar file's error in the log.
    PILLAR_SAFE_RENDER_ERROR "pillar_safe_render_error": bool = false;
    /// Not supported with no master, where it is an error in pillar.
    EXT_PILLAR "ext_pillar": Value;
    /// Not supported with no master, where it is an error in pillar.
    DECRYPT_PILLAR "decrypt_pillar": Value;
    /// The pipeline of a file with no `#!` line.
    RENDERER "renderer": String = "jinja|yaml";
    /// Jinja's [settings](../operate/templates.md) for templates other than SLS files.
    JINJA_ENV "jinja_env": Map, form [forms::jinja_settings];
    /// Those for SLS files.
    JINJA_SLS_ENV "jinja_sls_env": Map, form [forms::jinja_settings];
    /// Turn `trim_blocks` on in both.
    JINJA_TRIM_BLOCKS "jinja_trim_blocks": bool = false;
    /// Turn `lstrip_blocks` on in both.
    JINJA_LSTRIP_BLOCKS "jinja_lstrip_blocks": bool = false;
    /// An undefined variable is empty, and no error.
    ALLOW_UNDEFINED "allow_undefined": bool = false;
    /// How much processor time one template may take, apart from the functions and files that it waits for.
    RENDER_TIMEOUT "render_timeout": Duration = 60;
}
