//! The output of Unix tools, which several network systems show as it is.

pub mod ntpq;
pub mod ping;
