//! Threads that are bounded by a pool of their own.

use proxyhost_types::Result;

use crate::{Crew, Pool};

/// A [`Crew`] whose work holds a place of a [`Pool`] from its start to its end.
pub struct Workers {
    crew: Crew,
    places: Pool,
}

impl Workers {
    pub fn new(name: &'static str, stack_bytes: usize, places: Pool) -> Self {
        Self { crew: Crew::new(name, stack_bytes), places }
    }

    /// As [`Crew::run`], once the owner has a place.
    pub async fn run<T: Send + 'static>(
        &'static self,
        owner: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.crew.run(owner, self.places.take(owner).await, work).await
    }
}
