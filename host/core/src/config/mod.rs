//! What the operator has written: options, paths, grants, and one device's facts with the credentials among them.
//!
//! It is all plain data. Nothing here knows a loaded plugin, a running device or a job.

mod facts;
mod form;
mod grant;
mod names;
pub mod opts;
mod overlay;
mod paths;
mod secrets;
pub mod store;
mod switches;

pub(crate) use self::facts::{Facts, LARGE_DATA, Sources};
pub use self::form::Form;
pub(crate) use self::grant::Grant;
pub use self::grant::{Folder, Limits};
pub(crate) use self::names::{DIAGNOSTIC, RESERVED, module_of};
pub(crate) use self::overlay::Overlay;
pub(crate) use self::secrets::{Reader, Secrets, check_granted, each_text, refuse_mask};
pub use self::secrets::{glob_for, refuse_unless_carried, refuse_withheld, withheld_paths, withhold};
pub(crate) use self::switches::Provider;
