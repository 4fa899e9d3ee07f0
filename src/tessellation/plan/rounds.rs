//! Runs the planner in the background.
//!
//! A *round* takes up what has changed, and plans at once all that is quick, so that it shows together. Each
//! long job gets a thread of its own and reports when it is done, so that it holds up nothing else.

use std::sync::{Arc, Mutex, MutexGuard};

use bevy::{ecs::entity::EntityHashMap, platform::collections::HashSet, prelude::*};

use super::{
    Limits, MeshInstance, Viewer,
    planner::{Answer, Planner},
    seams::Meetings,
    task::{Task, Versioned},
};
use crate::tessellation::slices::{self, Lane, checkpoint};

/// Work on more triangles than this is a long job.
const LONG: u64 = 30_000;
/// Nothing is planned until a camera has moved by this fraction of its distance to the nearest mesh.
const LEEWAY: f32 = 0.01;

/// What has happened since the last round.
pub(in crate::tessellation) struct Round {
    /// It rises from 1.
    pub number: u64,
    /// `None` for entities that are no longer tessellated.
    pub changes: EntityHashMap<Option<Versioned>>,
    pub viewers: Vec<Viewer>,
    pub has_edited_maps: bool,
    pub limits: Limits,
}

/// What the planner has to tell.
#[derive(Clone, Copy, Default)]
pub(in crate::tessellation) struct Report {
    pub triangles: u64,
    pub demand: u64,
    /// The last round that has ended, and the last one whose changes have all been answered.
    pub ended: u64,
    pub settled: u64,
    pub wants_another_round: bool,
    /// How far a viewer may move before another round is needed, in metres.
    pub leeway: f32,
}

#[derive(Default)]
pub(in crate::tessellation) struct SharedPlanner {
    state: Mutex<State>,
    /// The only part that a frame's own threads touch.
    outbox: Mutex<(Report, Vec<Answer>)>,
}

#[derive(Default)]
pub(super) struct State {
    pub planner: Planner,
    /// Changes that wait for a long job on their mesh or map, with their rounds.
    unprepared: EntityHashMap<(Versioned, u64)>,
    /// The addresses of the meshes and maps that those jobs are for.
    preparing: HashSet<usize>,
    limits: Option<Limits>,
    ended: u64,
    leeway: f32,
}

enum RoundJob {
    Prepare(Arc<MeshInstance>),
    Plan(Task),
}

impl SharedPlanner {
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn collect(&self) -> (Report, Vec<Answer>) {
        let mut outbox = self.outbox.lock().unwrap();
        (outbox.0, std::mem::take(&mut outbox.1))
    }

    /// The last round must have ended.
    pub fn start(self: &Arc<Self>, round: Round) {
        let shared = self.clone();
        slices::spawn(Lane::Short, async move || {
            let number = round.number;
            let (short, long) = shared.begin(round).await;
            for job in long {
                let shared = shared.clone();
                slices::spawn(Lane::Long, async move || shared.perform(job).await);
            }
            shared.end(number, short).await;
        });
    }

    /// Runs that round and any more that it needs on this thread, with their long jobs.
    pub async fn settle(&self, mut round: Round) {
        loop {
            let next = Round {
                changes: default(),
                viewers: round.viewers.clone(),
                has_edited_maps: false,
                number: round.number + 1,
                ..round
            };
            let (short, long) = self.begin(round).await;
            for job in long {
                self.perform(job).await;
            }
            self.end(next.number - 1, short).await;
            if !self.outbox.lock().unwrap().0.wants_another_round {
                return;
            }
            round = next;
        }
    }

    /// Returns the quick work as one task, and the long jobs. The lock is never held for long, nor over a checkpoint.
    async fn begin(&self, round: Round) -> (Option<Task>, Vec<RoundJob>) {
        let Round {
            number,
            changes,
            viewers,
            has_edited_maps,
            limits,
        } = round;
        let mut jobs = self.take_changes(changes, number).await;
        let (unlinked, mut meetings) = (
            self.lock().planner.take_unlinked(number),
            Meetings::default(),
        );
        for entity in unlinked {
            self.lock().planner.link(entity, &mut meetings, number);
            checkpoint().await;
        }

        self.lock().planner.match_borders(number);

        let mut to_review: Vec<(Entity, u64)> = Vec::new();
        {
            let State {
                planner,
                limits: known_limits,
                ..
            } = &mut *self.lock();
            *known_limits = Some(limits);
            to_review.extend(
                planner
                    .to_review
                    .iter()
                    .map(|(&entity, &round)| (entity, round)),
            );
            if has_edited_maps || planner.cameras.viewers != viewers {
                planner.cameras.follow(viewers);
                to_review.extend(planner.entries.keys().map(|&entity| (entity, number)));
            }
        }
        for some in to_review.chunks(16) {
            self.lock().review(some);
            checkpoint().await;
        }

        let planner = &mut self.lock().planner;
        planner.refit(planner.budget.coarsening, limits, number);
        let (long, short): (Vec<Task>, Vec<Task>) = planner
            .take_tasks(limits)
            .into_iter()
            .partition(|task| task.cost() > LONG);
        let mut begin = |mut task: Task| {
            planner.begin(&mut task);
            task
        };
        jobs.extend(long.into_iter().map(&mut begin).map(RoundJob::Plan));
        let joined = short.into_iter().reduce(|mut all, task| {
            all.items.extend(task.items);
            all
        });
        (joined.map(begin), jobs)
    }

    async fn take_changes(
        &self,
        changes: EntityHashMap<Option<Versioned>>,
        round: u64,
    ) -> Vec<RoundJob> {
        let mut due: Vec<_> = {
            let state = &mut *self.lock();
            state.planner.expect_rest();
            let waiting = state
                .unprepared
                .iter()
                .filter(|(entity, _)| !changes.contains_key(*entity));
            waiting
                .map(|(&entity, (versioned, round))| (entity, Some(versioned.clone()), *round))
                .collect()
        };
        due.extend(
            changes
                .into_iter()
                .map(|(entity, change)| (entity, change, round)),
        );

        let mut jobs = Vec::new();
        for (entity, change, round) in due {
            if let Some(
                versioned @ Versioned {
                    instance: super::Instance::Mesh(mesh),
                    ..
                },
            ) = &change
            {
                if mesh.preparation_cost() > LONG {
                    let state = &mut *self.lock();
                    state
                        .unprepared
                        .entry(entity)
                        .and_modify(|(old, _)| *old = versioned.clone())
                        .or_insert((versioned.clone(), round));
                    let missing = unprepared_parts(mesh);
                    if missing.iter().all(|part| !state.preparing.contains(part)) {
                        state.preparing.extend(missing);
                        jobs.push(RoundJob::Prepare(mesh.clone()));
                    }
                    continue;
                }
                mesh.prepare().await;
            }
            {
                let state = &mut *self.lock();
                let round = state
                    .unprepared
                    .remove(&entity)
                    .map_or(round, |(_, first)| first);
                state.planner.change(entity, change, round);
            }
            checkpoint().await;
        }
        jobs
    }

    async fn end(&self, round: u64, short: Option<Task>) {
        if let Some(task) = short {
            self.perform(RoundJob::Plan(task)).await;
        }
        let state = &mut *self.lock();
        let Planner {
            entries, cameras, ..
        } = &state.planner;
        let distances = entries.values().filter_map(|entry| {
            entry.request.as_ref().map_or(Some(0.0), |request| {
                request.distance(entry.mesh()?, cameras)
            })
        });
        (state.ended, state.leeway) = (round, LEEWAY * distances.fold(f32::MAX, f32::min));
        self.publish(state, Vec::new());
    }

    async fn perform(&self, job: RoundJob) {
        match job {
            RoundJob::Prepare(mesh) => {
                mesh.prepare().await;
                let state = &mut *self.lock();
                parts(&mesh).for_each(|(part, _)| _ = state.preparing.remove(&part));
            }
            RoundJob::Plan(task) => {
                let finished = task.run().await;
                let state = &mut *self.lock();
                let answers = state
                    .planner
                    .finish(finished, state.limits.expect("a round has begun"));
                self.publish(state, answers);
            }
        }
    }

    fn publish(&self, state: &State, answers: Vec<Answer>) {
        let planner = &state.planner;
        let waiting = (planner.due.values().chain(planner.to_review.values()))
            .chain(state.unprepared.values().map(|(_, round)| round));
        let first_waiting = waiting.min().copied();
        let first_open = planner
            .running
            .iter()
            .map(|&(_, round)| round)
            .chain(first_waiting)
            .min();
        let outbox = &mut *self.outbox.lock().unwrap();
        outbox.1.extend(answers);
        outbox.0 = Report {
            triangles: planner.budget.triangles(),
            demand: planner.budget.demand(),
            ended: state.ended,
            settled: first_open.map_or(state.ended, |round| state.ended.min(round - 1)),
            wants_another_round: first_waiting.is_some() || !planner.moving.is_empty(),
            leeway: state.leeway,
        };
    }
}

impl State {
    fn review(&mut self, to_review: &[(Entity, u64)]) {
        for &(entity, round) in to_review {
            let round = self.planner.to_review.remove(&entity).unwrap_or(round);
            self.planner.review(entity, round);
        }
    }
}

/// The addresses of an instance's mesh and maps, and whether each is prepared.
fn parts(mesh: &MeshInstance) -> impl Iterator<Item = (usize, bool)> {
    let maps = (mesh.maps.iter()).map(|map| {
        (
            Arc::as_ptr(&map.heights) as usize,
            map.heights.was_prepared(),
        )
    });
    maps.chain([(
        Arc::as_ptr(&mesh.source) as usize,
        mesh.source.is_prepared(),
    )])
}

fn unprepared_parts(mesh: &MeshInstance) -> Vec<usize> {
    parts(mesh)
        .filter(|(_, is_prepared)| !is_prepared)
        .map(|(part, _)| part)
        .collect()
}
