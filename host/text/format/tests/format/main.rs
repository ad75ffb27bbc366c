#![allow(clippy::unwrap_used, clippy::panic)]

mod config;
mod inventory;
mod properties;
mod salt;
