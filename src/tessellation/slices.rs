//! Runs long work in the background, or in short slices where there is only one thread, as on the web.
//!
//! Such work is an `async fn` that calls [`checkpoint`] in its long loops. It never waits for anything else.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    future::poll_fn,
    pin::Pin,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use bevy::{
    platform::time::Instant,
    tasks::{self, futures::check_ready},
};

/// Reading the clock takes longer than many a loop's step.
const CHECKPOINTS_PER_READING: u32 = 64;

thread_local! {
    /// While a slice runs: its end, and the checkpoints that it has passed.
    static SLICE: Cell<Option<(Instant, u32)>> = const { Cell::new(None) };
    /// The work that has no thread of its own.
    static QUEUE: RefCell<VecDeque<Pin<Box<dyn Future<Output = ()>>>>> = const { RefCell::new(VecDeque::new()) };
}

/// How long one piece of such work runs before the next has its turn.
const TURN: Duration = Duration::from_millis(1);

/// Short work never queues behind long work.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    Short,
    Long,
}

pub(super) fn spawn(lane: Lane, work: impl AsyncFnOnce() + Send + 'static) {
    tasks::cfg::multi_threaded! {
        if {
            // Bevy compiles pipelines in its own pool, where they would queue behind a long job.
            static POOLS: LazyLock<[tasks::TaskPool; 2]> = LazyLock::new(|| {
                [2, 4].map(|threads| tasks::TaskPoolBuilder::new().num_threads(threads).thread_name("Tessellation".into()).build())
            });
            POOLS[lane as usize].spawn(async move { tasks::block_on(work()) }).detach();
        } else {
            let work = Box::pin(async move { work().await });
            QUEUE.with_borrow_mut(|queue| match lane {
                Lane::Short => queue.push_front(work),
                Lane::Long => queue.push_back(work),
            });
        }
    }
}

/// Runs the work that has no thread of its own for about `slice`.
pub(super) fn advance(slice: Duration) {
    let end = Instant::now() + slice;
    while Instant::now() < end
        && let Some(mut work) = QUEUE.with_borrow_mut(VecDeque::pop_front)
    {
        if run_slice(&mut work, TURN).is_none() {
            QUEUE.with_borrow_mut(|queue| queue.push_back(work));
        }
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

/// Runs steps that are each as long as many checkpoints are apart.
pub(super) async fn run_steps(steps: impl Iterator<Item = ()>) {
    for () in steps {
        for _ in 0..CHECKPOINTS_PER_READING {
            checkpoint().await;
        }
    }
}

/// Maps items in any order, and returns the results in theirs. If that takes long, idle cores help.
pub(super) async fn map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl AsyncFn(&T) -> R + Sync,
) -> Vec<R> {
    let (start, mut results) = (Instant::now(), Vec::with_capacity(items.len()));
    while let Some(item) = items.get(results.len()) {
        let rest = &items[results.len()..];
        let is_worth_it = rest.len() > 1 && SLICE.get().is_none() && start.elapsed() > TURN;
        match if is_worth_it {
            take_spare_cores(rest.len() - 1)
        } else {
            0
        } {
            0 => results.push(work(item).await),
            helpers => results.extend(map_on_threads(rest, helpers, &|item| {
                tasks::block_on(work(item))
            })),
        }
        checkpoint().await;
    }
    results
}

/// The helpers of all jobs together take at most half the cores, so that frames keep the others.
static BUSY_HELPERS: AtomicUsize = AtomicUsize::new(0);

fn take_spare_cores(wanted: usize) -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| tasks::available_parallelism() / 2);
    let taken = |busy: usize| wanted.min(*CORES - busy);
    (BUSY_HELPERS.fetch_update(Relaxed, Relaxed, |busy| Some(busy + taken(busy)))).map_or(0, taken)
}

fn map_on_threads<T: Sync, R: Send>(
    items: &[T],
    helpers: usize,
    work: &(impl Fn(&T) -> R + Sync),
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let work_off = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        indices
            .map_while(|index| Some((index, work(items.get(index)?))))
            .collect::<Vec<_>>()
    };
    let help = || (work_off(), BUSY_HELPERS.fetch_sub(1, Relaxed)).0;
    let mut results = std::thread::scope(|scope| {
        let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(help)).collect();
        let mut results = work_off();
        results.extend(
            helpers
                .into_iter()
                .flat_map(|helper| helper.join().expect("planning does not panic")),
        );
        results
    });
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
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
