//! The host's options. Each is declared once, in `table/`, and is read through its constant.
//!
//! ```
//! use proxyhost_options as opt;
//! use proxyhost_types::map;
//!
//! assert_eq!(opt::MASTER_PORT.get(&map! {}), 4506);
//! assert_eq!(opt::MASTER_PORT.get(&map! { "master_port" => "14506" }), 14506);
//! ```

mod declare;
mod faults;
mod forms;
mod guards;
mod kind;
mod names;
pub mod near;
mod reference;
mod salt;
mod table;

pub use declare::{Declared, Group, Opt};
pub use faults::{Fault, faults, function_faults, is_masterless, no_effect};
pub use forms::{GRANT_KINDS, missed_jinja_setting, sync_list};
pub use guards::misplaced;
pub use kind::Kind;
pub use names::{SALT_FILES, SALT_PROXY_FILES, entries};
pub use reference::reference;
pub use table::*;
