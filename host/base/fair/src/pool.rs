//! A bounded number of places, of which no owner can take all.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// Set in the number of a request or a turn that comes after those of [`Pool::take_back`].
const NEW: u64 = 1 << 63;

/// A semaphore that is fair among owners. A clone is the same pool.
///
/// - No owner holds more than its share.
/// - Half of the places are kept for owners that hold none, so only many owners together can fill the pool.
/// - A freed place goes to the waiting owner that holds least, and among equals it goes round in turn.
/// - Each owner's own requests are served in the order in which they came.
#[derive(Clone)]
pub struct Pool(Arc<Mutex<State>>);

/// One place in a pool, which is given back when this is dropped.
#[must_use]
pub struct Place {
    pool: Pool,
    owner: Arc<str>,
    /// While the owner has a request with this number, the place has only been asked for.
    request: u64,
}

struct State {
    total: usize,
    share: usize,
    taken: usize,
    /// How many owners hold a place.
    holders: usize,
    /// Only those that hold a place or wait for one.
    owners: HashMap<Arc<str>, Owner>,
    /// The owners that wait, by the places that they hold and then by their turn.
    line: BTreeMap<(usize, u64), Arc<str>>,
    /// Numbers the requests and the turns.
    counter: u64,
}

#[derive(Default)]
struct Owner {
    held: usize,
    turn: u64,
    requests: BTreeMap<u64, oneshot::Sender<()>>,
}

impl Owner {
    /// Its key in the line, if it waits.
    fn position(&self) -> Option<(usize, u64)> {
        let (first, _) = self.requests.first_key_value()?;
        Some((self.held, first & NEW | self.turn))
    }
}

impl Pool {
    /// A pool of `total` places, of which one owner may hold `share`.
    pub fn new(total: usize, share: usize) -> Self {
        let (owners, line) = Default::default();
        Self(Arc::new(Mutex::new(State { total, share, taken: 0, holders: 0, owners, line, counter: 0 })))
    }

    /// Waits for a place. Dropping the future leaves the line.
    pub async fn take(&self, owner: &str) -> Place {
        self.wait(owner, NEW).await
    }

    /// As [`Pool::take`], for work that has begun and gave its place up. Among equals, it goes before new work.
    pub async fn take_back(&self, owner: &str) -> Place {
        self.wait(owner, 0).await
    }

    async fn wait(&self, owner: &str, rank: u64) -> Place {
        if let Some(place) = self.try_take(owner) {
            return place;
        }
        let (grant, granted) = oneshot::channel();
        let owner = Arc::from(owner);
        let request = self.0.lock().ask(&owner, rank, grant);
        let place = Place { pool: self.clone(), owner, request };
        // The sender is only dropped unused together with `place`.
        _ = granted.await;
        place
    }

    /// A place, if the owner can have one without waiting.
    pub fn try_take(&self, owner: &str) -> Option<Place> {
        let mut state = self.0.lock();
        // Whoever waits has no room, so an owner that has room jumps no line.
        if !state.has_room(state.owners.get(owner).map_or(0, |owner| owner.held)) {
            return None;
        }
        let owner = Arc::from(owner);
        state.change(&owner, |owner| owner.held += 1);
        Some(Place { pool: self.clone(), owner, request: state.next_number() })
    }

    /// How many places are held.
    pub fn taken(&self) -> usize {
        self.0.lock().taken
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut state = self.pool.0.lock();
        state.change(&self.owner, |owner| {
            if owner.requests.remove(&self.request).is_none() {
                owner.held -= 1;
            }
        });
        state.serve();
    }
}

impl State {
    fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    /// Whether an owner that holds so many places may have another.
    fn has_room(&self, held: usize) -> bool {
        let beyond_firsts = self.taken - self.holders;
        self.taken < self.total && held < self.share && (held == 0 || beyond_firsts < self.total / 2)
    }

    fn ask(&mut self, name: &Arc<str>, rank: u64, grant: oneshot::Sender<()>) -> u64 {
        let number = self.next_number();
        self.change(name, |owner| {
            if owner.requests.is_empty() {
                owner.turn = number;
            }
            owner.requests.insert(rank | number, grant);
        });
        self.serve();
        rank | number
    }

    fn serve(&mut self) {
        while let Some((&(held, _), name)) = self.line.first_key_value()
            && self.has_room(held)
        {
            let name = name.clone();
            let turn = self.next_number();
            self.change(&name, |owner| {
                if let Some((_, grant)) = owner.requests.pop_first() {
                    owner.held += 1;
                    owner.turn = turn;
                    _ = grant.send(());
                }
            });
        }
    }

    /// Edits an owner, and keeps the counts and the line true.
    fn change(&mut self, name: &Arc<str>, edit: impl FnOnce(&mut Owner)) {
        let owner = self.owners.entry(name.clone()).or_default();
        if let Some(position) = owner.position() {
            self.line.remove(&position);
        }
        let before = owner.held;
        edit(owner);
        self.taken = self.taken + owner.held - before;
        self.holders = self.holders + usize::from(owner.held > 0) - usize::from(before > 0);
        if let Some(position) = owner.position() {
            self.line.insert(position, name.clone());
        } else if owner.held == 0 {
            self.owners.remove(name);
        }
        // A job for every device must not leave a table of that size behind.
        if self.owners.is_empty() && self.owners.capacity() > 64 {
            self.owners = HashMap::new();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::Pin;
    use std::task::{Context, Poll, Waker};

    use super::*;

    type Request<'a> = Pin<Box<dyn Future<Output = Place> + 'a>>;

    fn poll(request: &mut Request) -> Option<Place> {
        match request.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(place) => Some(place),
            Poll::Pending => None,
        }
    }

    fn queue<'a>(pool: &'a Pool, owner: &'a str) -> Request<'a> {
        let mut request: Request = Box::pin(pool.take(owner));
        assert!(poll(&mut request).is_none(), "{owner} did not have to wait");
        request
    }

    fn take_all(pool: &Pool, owner: &str) -> Vec<Place> {
        std::iter::from_fn(|| pool.try_take(owner)).collect()
    }

    #[test]
    fn an_owner_gets_its_share_and_no_more() {
        let pool = Pool::new(100, 8);
        let (first, second) = (take_all(&pool, "r1"), take_all(&pool, "r2"));
        assert_eq!((first.len(), second.len(), pool.taken()), (8, 8, 16));
    }

    #[test]
    fn greedy_owners_leave_half_for_those_that_hold_nothing() {
        let pool = Pool::new(100, 11);
        let held: Vec<_> = (0..60).map(|number| take_all(&pool, &number.to_string())).collect();
        let counts: Vec<_> = held.iter().map(Vec::len).collect();
        assert_eq!(counts, [vec![11; 5], vec![1; 45], vec![0; 10]].concat());
    }

    #[test]
    fn freed_places_go_round_the_owners() {
        let pool = Pool::new(1, 1);
        let mut place = pool.try_take("z");
        let mut requests: Vec<_> = ["a", "a", "a", "b", "b", "c"].map(|owner| queue(&pool, owner)).into();
        let mut order = String::new();
        while !requests.is_empty() {
            drop(place.take());
            requests.retain_mut(|request| {
                let Some(granted) = poll(request) else { return true };
                order += &granted.owner;
                assert!(place.replace(granted).is_none());
                false
            });
        }
        assert_eq!(order, "abcaba");
    }

    #[test]
    fn an_owner_that_holds_nothing_goes_before_one_that_holds_much() {
        let pool = Pool::new(4, 4);
        let (mut greedy, _other) = (take_all(&pool, "greedy"), take_all(&pool, "other"));
        let (mut earlier, mut later) = (queue(&pool, "greedy"), queue(&pool, "healthy"));
        greedy.pop();
        assert!(poll(&mut earlier).is_none());
        assert!(poll(&mut later).is_some());
        assert!(poll(&mut earlier).is_some());
    }

    #[test]
    fn work_that_has_begun_goes_before_new_work() {
        let pool = Pool::new(1, 1);
        let place = pool.try_take("a");
        let (mut other, mut own) = (queue(&pool, "b"), queue(&pool, "c"));
        let mut begun: Request = Box::pin(pool.take_back("c"));
        assert!(poll(&mut begun).is_none());
        drop(place);
        assert!(poll(&mut other).is_none() && poll(&mut own).is_none());
        assert!(poll(&mut begun).is_some());
        assert!(poll(&mut other).is_some());
    }

    #[test]
    fn a_request_that_is_dropped_leaves_nothing_behind() {
        let pool = Pool::new(1, 1);
        let place = pool.try_take("a");
        let (unserved, served, mut last) = (queue(&pool, "b"), queue(&pool, "c"), queue(&pool, "d"));
        drop((unserved, place));
        assert!(poll(&mut last).is_none());
        drop(served);
        assert!(poll(&mut last).is_some());
        let state = pool.0.lock();
        assert_eq!((state.taken, state.holders, state.owners.len(), state.line.len()), (0, 0, 0, 0));
    }
}
