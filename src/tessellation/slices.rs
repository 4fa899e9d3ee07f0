//! Runs long work in the background, or in short slices where there is only one thread, as on the web.
//!
//! Such work is an `async fn` that calls [`checkpoint`] in its long loops. It never waits for anything else.

use std::{cell::Cell, future::poll_fn, pin::Pin, task::Poll, time::Duration};

use bevy::{
    platform::time::Instant,
    tasks::{
        futures::check_ready,
        {self},
    },
};

/// Reading the clock takes longer than many a loop's step.
const CHECKPOINTS_PER_READING: u32 = 64;

thread_local! {
    /// While a slice runs: its end, and the checkpoints that it has passed.
    static SLICE: Cell<Option<(Instant, u32)>> = const { Cell::new(None) };
}

/// Work that is under way.
pub(super) struct Job<T>(Pin<Box<dyn Future<Output = T>>>);

impl<T: Send + 'static> Job<T> {
    pub fn start(work: impl AsyncFnOnce() -> T + Send + 'static) -> Self {
        tasks::cfg::multi_threaded! {
            if {
                // Bevy compiles pipelines in its own pool, where they would queue behind a long job.
                static POOL: std::sync::LazyLock<tasks::TaskPool> = std::sync::LazyLock::new(|| {
                    tasks::TaskPoolBuilder::new().num_threads(2).thread_name("Tessellation".into()).build()
                });
                Self(Box::pin(POOL.spawn(async move { tasks::block_on(work()) })))
            } else {
                Self(Box::pin(async move { work().await }))
            }
        }
    }

    /// The result, if it is there. Work that has no thread of its own first runs for about `slice`.
    pub fn advance(&mut self, slice: Duration) -> Option<T> {
        run_slice(&mut self.0, slice)
    }
}

fn run_slice<T>(work: &mut (impl Future<Output = T> + Unpin), slice: Duration) -> Option<T> {
    SLICE.set(Some((Instant::now() + slice, 0)));
    let result = check_ready(work);
    SLICE.set(None);
    result
}

/// Stops here until the next slice, if this one is over.
pub(super) fn checkpoint() -> impl Future<Output = ()> {
    poll_fn(|_| {
        let Some((end, passed)) = SLICE.get() else {
            return Poll::Ready(());
        };
        SLICE.set(Some((end, passed + 1)));
        match (passed + 1) % CHECKPOINTS_PER_READING == 0 && Instant::now() >= end {
            true => Poll::Pending,
            false => Poll::Ready(()),
        }
    })
}

/// `Iterator::collect`, with a checkpoint after each item.
pub(super) async fn collect<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut collected = Vec::with_capacity(items.size_hint().0);
    for item in items {
        collected.push(item);
        checkpoint().await;
    }
    collected
}

/// Runs `work` in the shortest slices. Returns its result and their number.
#[cfg(test)]
pub(super) fn count_slices<T>(work: impl Future<Output = T>) -> (T, usize) {
    let mut work = std::pin::pin!(work);
    let finish = |count| Some((run_slice(&mut work, Duration::ZERO)?, count));
    (1..).find_map(finish).expect("work ends")
}
