//! One id: its life, its facts, and what its plugins keep for it.
//!
//! A [`Device`] is made of parts that each own their state. None of them knows a job, the fleet or the upstream:
//! pillar comes through a [`PillarSource`].

mod contexts;
mod driver_slot;
mod fact_store;
mod grains;
mod life;
mod offers;
mod pillar;
mod site;
mod whole;

pub(crate) use self::driver_slot::DriverSlot;
pub(crate) use self::grains::Grains;
pub(crate) use self::life::Progress;
pub use self::life::{State, Status};
pub(crate) use self::offers::Grounds;
pub(crate) use self::pillar::{Pillar, PillarSource};
pub use self::pillar::{PillarQuery, pillar_errors};
pub(crate) use self::site::Site;
pub use self::whole::Device;
pub(crate) use self::whole::Role;
