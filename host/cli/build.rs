//! Embeds the SDK's source, which `proxyhost plugin new` copies into each new project, and the Python runtime's.

use std::path::Path;
use std::{env, fs, io};

const SDK: [&str; 4] = ["host/base/macros", "host/base/types", "plugins/sdk", "wit"];
const PYTHON: &str = "plugins/python";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    for (file, folders) in [("sdk.rs", &SDK[..]), ("python.rs", &[PYTHON])] {
        let mut entries = Vec::new();
        for folder in folders {
            println!("cargo::rerun-if-changed={}", root.join(folder).display());
            collect(&root, folder, &mut entries)?;
        }
        entries.sort();
        fs::write(Path::new(&env::var("OUT_DIR")?).join(file), format!("&[{}]", entries.join(", ")))?;
    }
    Ok(())
}

fn collect(root: &Path, folder: &str, entries: &mut Vec<String>) -> io::Result<()> {
    let is_python = folder.starts_with(PYTHON);
    let endings = if is_python { &["py", "txt"][..] } else { &["rs", "toml", "wit"] };
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let (path, name) = (entry.path(), format!("{folder}/{}", entry.file_name().display()));
        if (is_python || name.contains("/src")) && path.is_dir() {
            collect(root, &name, entries)?;
        } else if path.extension().is_some_and(|ending| endings.iter().any(|kept| ending == *kept)) {
            entries.push(format!("({name:?}, include_str!({path:?}))"));
        }
    }
    Ok(())
}
