//! Which config a process has: its folder, however that was spelled.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

pub const DEFAULT_CONFIG_DIR: &str = "/etc/salt";
const MAX_LABEL_CHARS: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity(PathBuf);

impl Identity {
    pub fn of(config_dir: &Path) -> Result<Self> {
        // The default folder need not exist, nor the one that the environment names.
        let path = config_dir.canonicalize().or_else(|_| std::path::absolute(config_dir));
        let path =
            path.with_context(|| format!("cannot find the config folder '{}'", config_dir.display()))?;
        Ok(Self(path.components().collect()))
    }

    pub fn is_default(&self) -> bool {
        Self::of(Path::new(DEFAULT_CONFIG_DIR)).is_ok_and(|default| default == *self)
    }

    /// As files note it.
    pub fn text(&self) -> String {
        self.0.to_string_lossy().into_owned()
    }

    /// A name for its own folders, such as `lab-3f9a0c1b7d42`.
    pub fn name(&self) -> String {
        if self.is_default() {
            return "default".to_owned();
        }
        let last = self.0.file_name().unwrap_or_default().to_string_lossy();
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        let label: String = last.chars().filter(is_plain).take(MAX_LABEL_CHARS).collect();
        let digest = Sha256::digest(self.0.as_os_str().as_encoded_bytes());
        format!("{label}-{}", hex::encode(&digest[..6]))
    }
}
