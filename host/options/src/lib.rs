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
mod kind;
pub mod near;
mod table;

pub use declare::{Declared, Group, Opt};
pub use kind::Kind;
pub use table::*;
