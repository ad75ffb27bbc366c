//! The lines that wait for one output of the log, so that a reader who has stalled holds up no job.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use tracing::Level;

const MAX_BYTES: usize = 16 << 20;
/// A pipe takes this much in one piece, so other writers cannot cut into a line.
const BATCH_BYTES: usize = 4096;
/// How long a process that has no writing thread waits for room.
const DIRECT_PATIENCE: Duration = Duration::from_secs(1);

pub struct Line {
    pub level: Level,
    pub text: String,
}

impl Line {
    fn cost(&self) -> usize {
        self.text.capacity() + size_of::<Entry>()
    }
}

/// Where lines go.
pub trait Output: Send {
    /// False if there was no room within `patience`. Any other failure has nobody to be reported to.
    fn write(&mut self, lines: &[Line], patience: Option<Duration>) -> bool;
}

/// What becomes of a line for which the queue has no room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WhenFull {
    Drop,
    Wait,
}

pub struct Queue {
    output: Mutex<Box<dyn Output>>,
    /// Words the line that stands for so many dropped ones.
    notice: Box<dyn Fn(u64) -> Line + Send + Sync>,
    state: Mutex<State>,
    pushed: Condvar,
    written: Condvar,
}

enum Entry {
    Line(Line),
    /// So many lines were dropped here.
    Gap(u64),
}

#[derive(Default)]
struct State {
    entries: VecDeque<Entry>,
    bytes: usize,
    /// `None` while there is no writing thread.
    when_full: Option<WhenFull>,
    writing_since: Option<Instant>,
}

impl State {
    fn is_idle(&self) -> bool {
        self.entries.is_empty() && self.writing_since.is_none()
    }

    fn is_dropping(&self) -> bool {
        matches!(self.entries.back(), Some(Entry::Gap(_)))
    }

    /// Once full, it stays so until it is half empty. Otherwise a slow reader would get a notice for every line.
    fn is_full(&self) -> bool {
        self.bytes >= if self.is_dropping() { MAX_BYTES / 2 } else { MAX_BYTES }
    }

    fn count_dropped(&mut self) {
        match self.entries.back_mut() {
            Some(Entry::Gap(count)) => *count += 1,
            _ => self.entries.push_back(Entry::Gap(1)),
        }
    }
}

impl Queue {
    /// Until [`Queue::start`], each line is written by whoever logs it. A supervisor must have no thread.
    pub fn new(output: Box<dyn Output>, notice: impl Fn(u64) -> Line + Send + Sync + 'static) -> Self {
        let (state, pushed, written) = Default::default();
        Self { output: Mutex::new(output), notice: Box::new(notice), state, pushed, written }
    }

    /// Leaves the writing to a thread. If there can be none, lines are written as before.
    pub fn start(&'static self, when_full: WhenFull) {
        let mut state = self.state.lock();
        if proxyhost_os::thread::spawn("log", 256 << 10, || self.write_for_ever()).is_ok() {
            state.when_full = Some(when_full);
        }
    }

    pub fn push(&self, mut line: Line) {
        line.text.shrink_to_fit();
        let mut state = self.state.lock();
        match state.when_full {
            None => return self.write_directly(&mut state, line),
            Some(WhenFull::Drop) if state.is_full() => return state.count_dropped(),
            Some(WhenFull::Drop) => {}
            Some(WhenFull::Wait) => self.written.wait_while(&mut state, |state| state.is_full()),
        }
        state.bytes += line.cost();
        state.entries.push_back(Entry::Line(line));
        self.pushed.notify_one();
    }

    pub fn is_idle(&self) -> bool {
        self.state.lock().is_idle()
    }

    /// Waits until all is written, or the output has taken nothing for `patience`, or `deadline` has come.
    pub fn flush(&self, patience: Duration, deadline: Instant) {
        let mut state = self.state.lock();
        while state.when_full.is_some() && !state.is_idle() {
            let stalled = state.writing_since.unwrap_or_else(Instant::now) + patience;
            if self.written.wait_until(&mut state, stalled.min(deadline)).timed_out() {
                return;
            }
        }
    }

    fn write_directly(&self, state: &mut State, line: Line) {
        let (lines, patience) = match state.entries.back() {
            Some(Entry::Gap(count)) => (vec![(self.notice)(*count), line], Duration::ZERO),
            _ => (vec![line], DIRECT_PATIENCE),
        };
        if self.output.lock().write(&lines, Some(patience)) {
            state.entries.clear();
        } else {
            state.count_dropped();
        }
    }

    fn write_for_ever(&self) {
        let mut state = self.state.lock();
        loop {
            self.pushed.wait_while(&mut state, |state| state.entries.is_empty());
            let batch = self.take_batch(&mut state);
            state.writing_since = Some(Instant::now());
            MutexGuard::unlocked(&mut state, move || self.output.lock().write(&batch, None));
            state.writing_since = None;
            if state.entries.is_empty() {
                state.entries.shrink_to(64);
            }
            self.written.notify_all();
        }
    }

    fn take_batch(&self, state: &mut State) -> Vec<Line> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(entry) = state.entries.pop_front() {
            let line = match entry {
                Entry::Line(line) if batch.is_empty() || bytes + line.text.len() <= BATCH_BYTES => {
                    state.bytes -= line.cost();
                    line
                }
                Entry::Gap(count) if batch.is_empty() => (self.notice)(count),
                for_next_batch => {
                    state.entries.push_front(for_next_batch);
                    break;
                }
            };
            bytes += line.text.len();
            batch.push(line);
        }
        batch
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    /// Holding its lock stalls it.
    type Reader = Arc<Mutex<Vec<String>>>;

    impl Output for Reader {
        fn write(&mut self, lines: &[Line], patience: Option<Duration>) -> bool {
            let read = if patience.is_some() { self.try_lock() } else { Some(self.lock()) };
            let Some(mut read) = read else { return false };
            read.extend(lines.iter().map(|line| line.text.trim().to_owned()));
            true
        }
    }

    fn queue() -> (&'static Queue, Reader) {
        let reader = Reader::default();
        let notice = |count| Line { level: Level::WARN, text: format!("dropped {count}") };
        (Box::leak(Box::new(Queue::new(Box::new(reader.clone()), notice))), reader)
    }

    fn push(queue: &Queue, numbers: std::ops::Range<usize>, padding: usize) {
        for number in numbers {
            queue.push(Line { level: Level::WARN, text: [number.to_string(), " ".repeat(padding)].concat() });
        }
    }

    fn numbers(count: usize) -> Vec<String> {
        (0..count).map(|number| number.to_string()).collect()
    }

    #[test]
    fn a_burst_arrives_whole_and_in_order() {
        let (queue, reader) = queue();
        queue.start(WhenFull::Drop);
        push(queue, 0..20_000, 10);
        queue.flush(LONG, Instant::now() + LONG);
        assert_eq!(*reader.lock(), numbers(20_000));
    }

    #[test]
    fn a_stalled_reader_later_gets_every_line_or_its_count() {
        let (queue, reader) = queue();
        queue.start(WhenFull::Drop);
        let stall = reader.lock();
        push(queue, 0..2, 0);
        let large = MAX_BYTES / 8;
        for _ in 0..20 {
            queue.push(Line { level: Level::WARN, text: "x".repeat(large) });
        }
        queue.flush(Duration::ZERO, Instant::now() + LONG);
        drop(stall);
        queue.flush(LONG, Instant::now() + LONG);
        push(queue, 2..3, 0);
        queue.flush(LONG, Instant::now() + LONG);
        let read: Vec<_> = reader.lock().iter().map(|line| line[..line.len().min(10)].to_owned()).collect();
        assert_eq!(read, [&["0", "1"][..], &["xxxxxxxxxx"; 8], &["dropped 12", "2"]].concat());
    }

    #[test]
    fn without_a_thread_lines_are_dropped_and_counted_too() {
        let (queue, reader) = queue();
        let stall = reader.lock();
        push(queue, 0..5, 0);
        drop(stall);
        push(queue, 5..7, 0);
        assert_eq!(*reader.lock(), ["dropped 5", "5", "6"]);
    }
}
