//! Work that would hold up a frame: welding meshes, and measuring them and their maps.

use std::sync::{Arc, OnceLock, Weak};

use bevy::{
    platform::collections::HashMap,
    prelude::*,
    tasks::{AsyncComputeTaskPool, Task, TaskPool},
};

/// A result that may be on its way. Dropping it cancels work that has not begun.
pub(super) struct Background<T> {
    result: Arc<OnceLock<T>>,
    _task: Option<Task<()>>,
}

/// How much more work this frame may do itself. The unit is about what one triangle takes.
pub(super) struct Allowance(pub u64);

impl<T: Send + Sync + 'static> Background<T> {
    /// Does small work at once, so that it never queues behind large work.
    pub fn start(
        cost: u64,
        allowance: &mut Allowance,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Self {
        if let Some(left) = allowance.0.checked_sub(cost) {
            allowance.0 = left;
            return Self {
                result: Arc::new(work().into()),
                _task: None,
            };
        }
        let result = Arc::new(OnceLock::new());
        let slot = result.clone();
        let pool = AsyncComputeTaskPool::get_or_init(TaskPool::default);
        Self {
            result,
            _task: Some(pool.spawn(async move { _ = slot.set(work()) })),
        }
    }

    pub fn get(&self) -> Option<&T> {
        self.result.get()
    }
}

impl<T> std::ops::Deref for Background<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.result.get().expect("only finished work is passed on")
    }
}

/// Lets entities share what they have in common, for as long as one of them holds it.
pub(super) struct Shared<T>(HashMap<Vec<u64>, Weak<T>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(default())
    }
}

impl<T> Shared<T> {
    pub fn get(&self, key: &[u64]) -> Option<Arc<T>> {
        self.0.get(key)?.upgrade()
    }

    pub fn insert(&mut self, key: Vec<u64>, value: T) -> Arc<T> {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, value| value.strong_count() > 0);
            let living = self.0.len();
            self.0.reserve(living);
        }
        let value = Arc::new(value);
        self.0.insert(key, Arc::downgrade(&value));
        value
    }

    pub fn get_or_insert_with(&mut self, key: Vec<u64>, make: impl FnOnce() -> T) -> Arc<T> {
        self.get(&key).unwrap_or_else(|| self.insert(key, make()))
    }
}
